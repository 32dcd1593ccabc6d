#pragma once
#include <pybind11/pybind11.h>
#ifdef FENCEPOST_WHOLE_PYBIND
#include_next <pybind11/stl.h>
#endif
