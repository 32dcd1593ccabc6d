#pragma once
#ifdef FENCEPOST_WHOLE_TORCH
#include_next <torch/serialize/tensor.h>
#else
#include <torch/all.h>
#endif
