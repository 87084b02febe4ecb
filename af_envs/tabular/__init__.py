"""Finite worlds, whose kernels and optimal values are known exactly."""
