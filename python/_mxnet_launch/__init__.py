"""`mxnet-launch`. It lies outside `mxnet`, whose import makes a server of a process in that role."""
