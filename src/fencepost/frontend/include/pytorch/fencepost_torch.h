// Precompiled in front of each file that uses PyTorch. The types are PyTorch's own; `models/torch` has the functions.
#pragma once
#ifdef __CUDA__
#include "../fencepost_nvcc.h"
#endif

#define C10_CUDA_NO_CMAKE_CONFIGURE_FILE
#include <c10/util/Exception.h>

// A failed check throws. Its message is not built, because that is slow to compile and to follow.
extern "C" [[noreturn]] void __fp_torch_throw();
#define FENCEPOST_REQUIRE(cond) \
  if (!(cond)) {                \
    ::__fp_torch_throw();       \
  }
#undef TORCH_CHECK
#undef TORCH_CHECK_WITH_MSG
#undef TORCH_INTERNAL_ASSERT
#undef C10_THROW_ERROR
#undef TORCH_WARN
#undef TORCH_WARN_ONCE
#define TORCH_CHECK(cond, ...) FENCEPOST_REQUIRE(cond)
#define TORCH_CHECK_WITH_MSG(error, cond, ...) FENCEPOST_REQUIRE(cond)
#define TORCH_INTERNAL_ASSERT(cond, ...) FENCEPOST_REQUIRE(cond)
#define C10_THROW_ERROR(error, message) ::__fp_torch_throw()
#define TORCH_WARN(...) ((void)0);
#define TORCH_WARN_ONCE(...) ((void)0);

#include <ATen/AccumulateType.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/util/Logging.h>
#include <torch/types.h>

#include <iostream>

struct __fp_discarded_log {
  template <class T>
  const __fp_discarded_log& operator<<(const T&) const {
    return *this;
  }
};
#undef TORCH_CHECK_OP
#undef FATAL_IF
#define FATAL_IF(cond) (cond) ? __fp_discarded_log() : (::__fp_torch_throw(), __fp_discarded_log())
#define TORCH_CHECK_OP(a, b, op) FATAL_IF((a)op(b))

#include "fencepost_bindings.h"
#include "fencepost_torch_checks.h"
#include "fencepost_torch_indexing.h"
#include "fencepost_torch_removed.h"

#ifdef FENCEPOST_WHOLE_TORCH
#include <torch/all.h>
#endif
