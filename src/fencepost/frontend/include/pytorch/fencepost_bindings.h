// Bindings only name the entries: those functions whose addresses appear in a function called `__fp_bindings...`.
// They never run, so the registration code, which is slow to compile, is left out.
#pragma once

struct __fp_library {
  template <class... Args>
  __fp_library& def(const Args&...) { return *this; }
  template <class... Args>
  __fp_library& impl(const Args&...) { return *this; }
  template <class... Args>
  __fp_library& set_python_module(const Args&...) { return *this; }
  template <class... Args>
  __fp_library& impl_abstract_pystub(const Args&...) { return *this; }
  __fp_library& def(const char*, std::initializer_list<at::Tag>);
  operator torch::Library&();
};

#define FENCEPOST_BINDINGS(Registry, name) \
  __attribute__((used)) static void C10_CONCATENATE(__fp_bindings, __COUNTER__)(Registry & name)

#undef TORCH_LIBRARY
#undef TORCH_LIBRARY_FRAGMENT
#undef TORCH_LIBRARY_IMPL
#undef TORCH_FN
#define TORCH_LIBRARY(space, m) FENCEPOST_BINDINGS(__fp_library, m)
#define TORCH_LIBRARY_FRAGMENT(space, m) FENCEPOST_BINDINGS(__fp_library, m)
#define TORCH_LIBRARY_IMPL(space, key, m) FENCEPOST_BINDINGS(__fp_library, m)
#define TORCH_FN(...) (__VA_ARGS__)
