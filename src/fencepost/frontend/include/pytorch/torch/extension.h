// Few extensions need more of this header than tensors and bindings. The others are compiled again with all of it.
#pragma once
#ifdef FENCEPOST_WHOLE_PYBIND
#include_next <torch/extension.h>
#else
#include <pybind11/pybind11.h>
#include <torch/all.h>
#endif
