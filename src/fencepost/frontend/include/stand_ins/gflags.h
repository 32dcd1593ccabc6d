// Stands for gflags.
#pragma once
#include <stand_ins/options.h>

#define GFLAGS_GFLAGS_H_
#define GFLAGS_NAMESPACE google

namespace google {
namespace fp = __fp_options;
using int32 = int32_t;
using uint32 = uint32_t;
using int64 = int64_t;
using uint64 = uint64_t;

struct Flag : fp::Option {
  using Option::Option;
  virtual void read() = 0;
};

inline fp::Option* flags() {
  static fp::Option* root;
  return root ? root : root = new fp::Option("", fp::LONG_FIRST);
}

template <class T> struct Registered : Flag {
  T& to;
  Registered(const char* name, T& to) : Flag(name, fp::LONG_FIRST), to(to) {
    fp::describe<T>(*this, fp::SEVERAL);
    if (std::is_same<T, bool>::value) takes = fp::TRUTH;
    flags()->add(this);
  }
  void read() override { fp::read(*this, to); }
};

// The arguments that are left over are not known.
inline uint32 ParseCommandLineFlags(int* argc, char*** argv, bool remove) {
  __fp_parse_options(flags(), *argc, *argv);
  flags()->for_each<Flag>([](Flag& flag) { flag.read(); });
  long long first = __fp_example(remove ? 1 : *argc), left = remove ? __fp_example(1) : *argc;
  fp::demand(1 <= first & first <= left & left <= *argc);
  char** rest = new char*[left + 1];
  __fp_write(rest, left * sizeof(char*));
  rest[0] = **argv;
  *argc = left, *argv = rest;
  return first;
}
inline uint32 ParseCommandLineNonHelpFlags(int* argc, char*** argv, bool remove) {
  return ParseCommandLineFlags(argc, argv, remove);
}
inline void SetUsageMessage(fp::Text) {}
inline void SetVersionString(fp::Text) {}
inline void ShowUsageWithFlags(const char*) {}
inline void ShowUsageWithFlagsRestrict(const char*, const char*) {}
inline void HandleCommandLineHelpFlags() {}
inline void ShutDownCommandLineFlags() {}
}  // namespace google
namespace gflags {
using namespace google;
}

#define FP_DECLARE_FLAG(type, name) \
  namespace __fp_flags {            \
  extern type FLAGS_##name;         \
  }                                 \
  using __fp_flags::FLAGS_##name
#define FP_DEFINE_FLAG(type, name, value)                                  \
  namespace __fp_flags {                                                   \
  type FLAGS_##name = value;                                               \
  static ::google::Registered<type> registered_##name(#name, FLAGS_##name); \
  }                                                                        \
  using __fp_flags::FLAGS_##name

#define DECLARE_bool(name) FP_DECLARE_FLAG(bool, name)
#define DEFINE_bool(name, value, help) FP_DEFINE_FLAG(bool, name, value)
#define DECLARE_int32(name) FP_DECLARE_FLAG(int32_t, name)
#define DEFINE_int32(name, value, help) FP_DEFINE_FLAG(int32_t, name, value)
#define DECLARE_uint32(name) FP_DECLARE_FLAG(uint32_t, name)
#define DEFINE_uint32(name, value, help) FP_DEFINE_FLAG(uint32_t, name, value)
#define DECLARE_int64(name) FP_DECLARE_FLAG(int64_t, name)
#define DEFINE_int64(name, value, help) FP_DEFINE_FLAG(int64_t, name, value)
#define DECLARE_uint64(name) FP_DECLARE_FLAG(uint64_t, name)
#define DEFINE_uint64(name, value, help) FP_DEFINE_FLAG(uint64_t, name, value)
#define DECLARE_double(name) FP_DECLARE_FLAG(double, name)
#define DEFINE_double(name, value, help) FP_DEFINE_FLAG(double, name, value)
#define DECLARE_string(name) FP_DECLARE_FLAG(::std::string, name)
#define DEFINE_string(name, value, help) FP_DEFINE_FLAG(::std::string, name, value)
