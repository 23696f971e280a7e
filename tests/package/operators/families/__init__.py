"""One module of rows for each family of operators. The table leaves out those named `_*`."""
