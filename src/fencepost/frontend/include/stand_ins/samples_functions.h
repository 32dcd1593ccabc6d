// Stands for helper_functions.h, helper_timer.h and helper_image.h of the CUDA samples.
#pragma once
#include <assert.h>
#include <stand_ins/samples_string.h>

#include <algorithm>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <vector>

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

struct StopWatchInterface {
  void start() {}
  void stop() {}
  void reset() {}
  float getTime() { return __fp_unknown_real(); }
  float getAverageTime() { return getTime(); }
};
inline bool sdkCreateTimer(StopWatchInterface** timer) { return (*timer = new StopWatchInterface); }
inline bool sdkDeleteTimer(StopWatchInterface** timer) { return delete *timer, *timer = nullptr, true; }
inline bool sdkStartTimer(StopWatchInterface**) { return true; }
inline bool sdkStopTimer(StopWatchInterface**) { return true; }
inline bool sdkResetTimer(StopWatchInterface**) { return true; }
inline float sdkGetTimerValue(StopWatchInterface**) { return __fp_unknown_real(); }
inline float sdkGetAverageTimerValue(StopWatchInterface**) { return __fp_unknown_real(); }

template <class T> bool sdkLoadPGM(const char* name, T** data, unsigned* w, unsigned* h) {
  return __fp_samples::load(name, data, w, h, 1, true);
}
template <class T> bool sdkLoadPPM4(const char* name, T** data, unsigned* w, unsigned* h) {
  return __fp_samples::load(name, data, w, h, 4, false);
}
inline bool sdkLoadPPM4ub(const char* name, unsigned char** data, unsigned* w, unsigned* h) { return sdkLoadPPM4(name, data, w, h); }
template <class T> bool sdkSavePGM(const char*, T* data, unsigned w, unsigned h) { return __fp_samples::save(data, w, h, 1); }
inline bool sdkSavePPM4ub(const char*, unsigned char* data, unsigned w, unsigned h) { return __fp_samples::save(data, w, h, 4); }
template <class T, class S>
bool sdkWriteFile(const char*, const T* data, unsigned count, S epsilon, bool is_verbose, bool appends = false) {
  return __fp_samples::save(data, count, 1, 1);
}

template <class T, class S> bool compareData(const T* a, const T* b, unsigned count, S epsilon, float threshold) {
  return __fp_samples::compare(a, b, count);
}
inline bool sdkCompareL2fe(const float* a, const float* b, unsigned count, float epsilon) { return __fp_samples::compare(a, b, count); }
