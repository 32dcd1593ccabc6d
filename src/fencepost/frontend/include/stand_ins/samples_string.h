// Stands for helper_string.h of the CUDA samples.
#pragma once
#include <stand_ins/samples_host.h>

#include <fstream>
#include <string>

#ifndef EXIT_WAIVED
#define EXIT_WAIVED 2
#endif
#define STRCASECMP strcasecmp
#define STRNCASECMP strncasecmp
#define SSCANF sscanf
#define SPRINTF sprintf
#define STRCPY(to, room, from) strcpy(to, from)
#define FOPEN(file, name, mode) (file = fopen(name, mode))
#define FOPEN_FAIL(file) (!(file))

inline bool checkCmdLineFlag(int argc, const char** argv, const char* name) {
  return __fp_samples::has_flag(argc, argv, name);
}
inline int getCmdLineArgumentInt(int argc, const char** argv, const char* name) {
  return __fp_samples::integer<false>(argc, argv, name);
}
inline float getCmdLineArgumentFloat(int argc, const char** argv, const char* name) {
  return __fp_samples::real(__fp_samples::last<false>(argc, argv, name));
}
// As the original, it skips the `=` even where there is none, and so the end of the word.
inline bool getCmdLineArgumentString(int argc, const char** argv, const char* name, char** value) {
  const char* rest = __fp_samples::last<false>(argc, argv, name);
  return (*value = rest ? const_cast<char*>(rest + 1) : nullptr);
}
inline char* sdkFindFilePath(const char* name, const char* program) { return strdup(name); }
