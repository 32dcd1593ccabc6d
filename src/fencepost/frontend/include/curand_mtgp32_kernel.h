// Included by the CUDA wrapper of clang. Stands in, last on the path, where cuRAND is not installed.
