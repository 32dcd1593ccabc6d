// Tensors are in the precompiled header. Modules and optimisers are compiled only for a file that needs them.
#pragma once
#ifdef FENCEPOST_WHOLE_TORCH
#include_next <torch/all.h>
#else
#include <torch/cuda.h>
#include <torch/version.h>

#include <ATen/Parallel.h>

#include "../fencepost_autograd.h"

namespace torch {
using NoGradGuard = at::NoGradGuard;
}
#endif
