// Spellings that PyTorch has removed, and that extensions still use.
#pragma once

#ifndef AT_CHECK
#define AT_CHECK TORCH_CHECK
#endif

// AT_DISPATCH_...(x.type(), ...). A template, so that it yields to the overload of a PyTorch that still has one.
namespace detail {
template <class = void>
at::ScalarType scalar_type(const at::DeprecatedTypeProperties& type) {
  return type.scalarType();
}
}  // namespace detail

namespace at {
using IntList = IntArrayRef;
}
