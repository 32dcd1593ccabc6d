"""From source files to the IR. The only package that knows clang and LLVM."""
