"""Records a program's launches on a GPU, and reads such traces. It needs none of the analysis toolchain."""
