"""The program as the analyses see it: typed SSA with byte offsets, free of LLVM detail."""
