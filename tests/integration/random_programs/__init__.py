"""Random graphs of operators, run in each of MXNet's ways and compared with PyTorch in float64."""
