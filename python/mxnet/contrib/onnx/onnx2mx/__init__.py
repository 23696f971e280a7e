"""Import from ONNX. The converters, which are slow to import, are in `mxnet._onnx.importer`."""
