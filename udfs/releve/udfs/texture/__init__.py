"""The array steps and compiled kernels behind `descriptors`."""
