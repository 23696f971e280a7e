"""What ties the Python package to the libraries of the conda packages. Added by mxnet-feedstock."""
