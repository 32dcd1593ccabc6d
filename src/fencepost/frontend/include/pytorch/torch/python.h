#pragma once
#ifdef FENCEPOST_WHOLE_PYBIND
#include_next <torch/python.h>
#else
#include <torch/extension.h>
#endif
