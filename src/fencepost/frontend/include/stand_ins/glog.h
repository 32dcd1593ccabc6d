// Stands for glog. A check that fails ends the program, and a message is worked out but goes nowhere.
#pragma once
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "../../library/contract.h"

namespace google {
using LogSeverity = int;
const int GLOG_INFO = 0, GLOG_WARNING = 1, GLOG_ERROR = 2, GLOG_FATAL = 3, INFO = 0, WARNING = 1, ERROR = 2, FATAL = 3;
#ifdef NDEBUG
const int GLOG_DFATAL = GLOG_ERROR;
#else
const int GLOG_DFATAL = GLOG_FATAL;
#endif

template <class T> void show(const T& part, std::true_type) { std::cerr << +part; }
template <class T> void show(const T& part, std::false_type) { __fp_read(&part, 1); }

template <bool ends> struct Message {
  template <class T> const Message& operator<<(const T& part) const { return show(part, std::integral_constant<bool, std::is_arithmetic<T>::value || std::is_pointer<T>::value>()), *this; }
  const Message& operator<<(std::ostream& (*)(std::ostream&)) const { return *this; }
};
struct Sent {
  void operator&(const Message<false>&) const {}
  [[noreturn]] void operator&(const Message<true>&) const { abort(); }
};
template <class T> T not_null(T&& pointer) {
  if (pointer == nullptr) abort();
  return static_cast<T&&>(pointer);
}

inline void InitGoogleLogging(const char*) {}
inline void ShutdownGoogleLogging() {}
inline void InstallFailureSignalHandler() {}
inline void SetStderrLogging(int) {}
inline void SetLogDestination(int, const char*) {}
inline void FlushLogFiles(int) {}
inline void LogToStderr() {}
}  // namespace google

__attribute__((weak)) bool FLAGS_logtostderr, FLAGS_alsologtostderr, FLAGS_colorlogtostderr;
__attribute__((weak)) int FLAGS_v, FLAGS_minloglevel, FLAGS_stderrthreshold, FLAGS_logbufsecs;

#define FP_LOG(level, when) !(when) ? (void)0 : ::google::Sent() & ::google::Message<level == ::google::GLOG_FATAL>()
// Flags and the environment decide whether some are made. A replay leaves those out.
#define FP_SOMETIMES (__fp_example(0) != 0)
#define LOG(level) FP_LOG(::google::GLOG_##level, true)
#define PLOG(level) FP_LOG(::google::GLOG_##level, true)
#define LOG_IF(level, when) FP_LOG(::google::GLOG_##level, when)
#define FP_LOG_SOME(level) FP_LOG(level, level == ::google::GLOG_FATAL || FP_SOMETIMES)
#define LOG_EVERY_N(level, n) FP_LOG_SOME(::google::GLOG_##level)
#define LOG_FIRST_N(level, n) FP_LOG_SOME(::google::GLOG_##level)
#define VLOG_IS_ON(level) FP_SOMETIMES
#define VLOG(level) FP_LOG(0, FP_SOMETIMES)
#define VLOG_IF(level, when) FP_LOG(0, (when) && FP_SOMETIMES)

#define CHECK(holds) FP_LOG(::google::GLOG_FATAL, !(holds))
#define PCHECK(holds) CHECK(holds)
#define CHECK_EQ(a, b) CHECK((a) == (b))
#define CHECK_NE(a, b) CHECK((a) != (b))
#define CHECK_LE(a, b) CHECK((a) <= (b))
#define CHECK_LT(a, b) CHECK((a) < (b))
#define CHECK_GE(a, b) CHECK((a) >= (b))
#define CHECK_GT(a, b) CHECK((a) > (b))
#define CHECK_NEAR(a, b, margin) CHECK((a) <= (b) + (margin) && (a) >= (b) - (margin))
#define CHECK_NOTNULL(pointer) ::google::not_null(pointer)

#if defined(NDEBUG) && !defined(DCHECK_ALWAYS_ON)
#define DCHECK_IS_ON() 0
#define DCHECK_NOTNULL(pointer) (pointer)
#else
#define DCHECK_IS_ON() 1
#define DCHECK_NOTNULL(pointer) CHECK_NOTNULL(pointer)
#endif
#define DLOG(level) FP_LOG(::google::GLOG_##level, DCHECK_IS_ON())
#define DLOG_IF(level, when) FP_LOG(::google::GLOG_##level, DCHECK_IS_ON() && (when))
#define DVLOG(level) VLOG_IF(level, DCHECK_IS_ON())
#define DCHECK(holds) CHECK(!DCHECK_IS_ON() || (holds))
#define DCHECK_EQ(a, b) DCHECK((a) == (b))
#define DCHECK_NE(a, b) DCHECK((a) != (b))
#define DCHECK_LE(a, b) DCHECK((a) <= (b))
#define DCHECK_LT(a, b) DCHECK((a) < (b))
#define DCHECK_GE(a, b) DCHECK((a) >= (b))
#define DCHECK_GT(a, b) DCHECK((a) > (b))
