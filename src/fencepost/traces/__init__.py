"""Checks the calls of a trace against the source of their kernels."""
