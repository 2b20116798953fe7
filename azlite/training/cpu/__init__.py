"""Fitting the built-in network on the CPU, in kernels and on every worker."""
