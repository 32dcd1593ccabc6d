"""Symbolic execution from a host entry into the kernels. It proves what it can and hands on the rest."""
