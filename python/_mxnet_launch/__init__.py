"""`mxnet-launch`. It lies outside `mxnet`, whose import would start a server in its node."""
