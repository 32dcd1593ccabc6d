// As much of pybind11 as a list of functions needs. A file that needs more is compiled again with the real one.
#pragma once
#ifdef FENCEPOST_WHOLE_PYBIND
#include_next <pybind11/pybind11.h>
#undef PYBIND11_MODULE
#else
namespace pybind11 {
struct arg {
  explicit arg(const char* = nullptr);
  template <class T>
  arg& operator=(const T&) { return *this; }
  arg& noconvert(bool = true);
  arg& none(bool = true);
};
struct none {};
struct kw_only {};
struct gil_scoped_release {};
struct gil_scoped_acquire {};
template <class...> struct call_guard {};
template <class...> struct init {};
enum class return_value_policy { automatic, take_ownership, copy, move, reference, reference_internal };

template <class... Params>
struct __fp_overload {
  template <class Result>
  auto operator()(Result (*function)(Params...)) const { return function; }
};
template <class... Params>
constexpr __fp_overload<Params...> overload_cast{};

#define FENCEPOST_IGNORED(Self, method) \
  template <class... Args>              \
  Self& method(const Args&...) { return *this; }

struct module_ {
  FENCEPOST_IGNORED(module_, def)
  FENCEPOST_IGNORED(module_, def_submodule)
  arg doc();
  arg attr(const char*);
};
using module = module_;

template <class, class...>
class class_ {
 public:
  template <class... Args>
  class_(const Args&...) {}
  FENCEPOST_IGNORED(class_, def)
  FENCEPOST_IGNORED(class_, def_static)
  FENCEPOST_IGNORED(class_, def_readwrite)
  FENCEPOST_IGNORED(class_, def_readonly)
  FENCEPOST_IGNORED(class_, def_property)
  FENCEPOST_IGNORED(class_, def_property_readonly)
  FENCEPOST_IGNORED(class_, value)
  FENCEPOST_IGNORED(class_, export_values)
};
template <class T>
using enum_ = class_<T>;

namespace literals {
arg operator""_a(const char*, size_t);
}
}  // namespace pybind11
namespace py = pybind11;
#endif

#define PYBIND11_MODULE(name, m, ...) FENCEPOST_BINDINGS(::pybind11::module_, m)
