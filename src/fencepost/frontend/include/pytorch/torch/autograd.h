#pragma once
#ifdef FENCEPOST_WHOLE_TORCH
#include_next <torch/autograd.h>
#else
#include <torch/all.h>
#endif
