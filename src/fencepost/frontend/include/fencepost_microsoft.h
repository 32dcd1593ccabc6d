/* The parts of Microsoft's C library that programs from Visual Studio use most. A buffer that is told to be too small
   ends the program, as it does there, except that a formatted text is cut short. */
#pragma once
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef int errno_t;
#define _MAX_PATH 260
#define _countof(array) (sizeof(array) / sizeof *(array))
#define _stricmp strcasecmp
#define _strdup strdup
#define _aligned_free free
#define _aligned_malloc(bytes, align) memalign(align, bytes)
#define printf_s printf
#define fprintf_s fprintf

/* A word is read with the size of its buffer, which the plain functions do not take. */
#ifdef __cplusplus
extern "C"
#endif
void __fp_scan_with_sizes(void);
#define FP_NUMBERS(form) \
  (__builtin_strchr(form, 's') || __builtin_strchr(form, 'c') || __builtin_strchr(form, '[') ? __fp_scan_with_sizes(), 0 :
#define scanf_s(form, ...) FP_NUMBERS(form) scanf(form, __VA_ARGS__))
#define fscanf_s(file, form, ...) FP_NUMBERS(form) fscanf(file, form, __VA_ARGS__))
#define sscanf_s(text, form, ...) FP_NUMBERS(form) sscanf(text, form, __VA_ARGS__))

static inline errno_t fopen_s(FILE** file, const char* name, const char* mode) { return !(*file = fopen(name, mode)); }

static inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t bytes) {
  if (bytes > room) abort();
  return memcpy(to, from, bytes), 0;
}

static inline errno_t strcpy_s(char* to, size_t room, const char* from) {
  if (strlen(from) >= room) abort();
  return strcpy(to, from), 0;
}

static inline errno_t strcat_s(char* to, size_t room, const char* from) {
  if (strlen(to) + strlen(from) >= room) abort();
  return strcat(to, from), 0;
}

#ifdef __cplusplus
template <size_t N> errno_t strcpy_s(char (&to)[N], const char* from) { return strcpy_s(to, N, from); }
template <size_t N> errno_t strcat_s(char (&to)[N], const char* from) { return strcat_s(to, N, from); }
template <class... Parts> int sprintf_s(char* to, size_t room, const char* form, Parts... parts) { return snprintf(to, room, form, parts...); }
template <size_t N, class... Parts> int sprintf_s(char (&to)[N], const char* form, Parts... parts) { return snprintf(to, N, form, parts...); }
#else
#define sprintf_s snprintf
#endif
