// Stands for the part of MATLAB's mex.h that code beside `mexFunction` uses: messages and memory.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef size_t mwSize;
typedef size_t mwIndex;
typedef ptrdiff_t mwSignedIndex;
#define mexPrintf printf
#define mexWarnMsgTxt puts
#define mexWarnMsgIdAndTxt(identifier, ...) ((void)printf(__VA_ARGS__))
#define mexErrMsgTxt(message) (puts(message), exit(EXIT_FAILURE))
#define mexErrMsgIdAndTxt(identifier, ...) (printf(__VA_ARGS__), exit(EXIT_FAILURE))
#define mxMalloc malloc
#define mxCalloc calloc
#define mxRealloc realloc
#define mxFree free
