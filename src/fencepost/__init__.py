"""Find the input sizes on which CUDA, C and C++ kernels touch illegal memory, or prove that there are none."""

__version__ = "0.1.0"
