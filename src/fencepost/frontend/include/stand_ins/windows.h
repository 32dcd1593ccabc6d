/* Stands for the headers of Windows that console programs include: types, clocks, keys, and the headers of a bitmap. */
#pragma once
#include <ctype.h>
#include <fencepost_microsoft.h>
#include <stdint.h>
#include <time.h>

typedef int BOOL, INT, LONG;
typedef unsigned char BYTE, UCHAR;
typedef unsigned short WORD, USHORT;
typedef unsigned DWORD, UINT, ULONG;
typedef long long LONGLONG, INT64;
typedef unsigned long long ULONGLONG, UINT64;
typedef char CHAR, TCHAR, _TCHAR;
typedef float FLOAT;
typedef union { struct { DWORD LowPart; LONG HighPart; }; LONGLONG QuadPart; } LARGE_INTEGER;

#pragma pack(push, 2)
typedef struct tagBITMAPFILEHEADER { WORD bfType; DWORD bfSize; WORD bfReserved1, bfReserved2; DWORD bfOffBits; } BITMAPFILEHEADER;
#pragma pack(pop)
typedef struct tagBITMAPINFOHEADER {
  DWORD biSize;
  LONG biWidth, biHeight;
  WORD biPlanes, biBitCount;
  DWORD biCompression, biSizeImage;
  LONG biXPelsPerMeter, biYPelsPerMeter;
  DWORD biClrUsed, biClrImportant;
} BITMAPINFOHEADER;
typedef struct tagRGBQUAD { BYTE rgbBlue, rgbGreen, rgbRed, rgbReserved; } RGBQUAD;

#ifndef TRUE
#define TRUE 1
#define FALSE 0
#endif
#define BI_RGB 0
#define MAX_PATH 260
#define WINAPI
#define _tmain main
#define _T(text) text
#define ZeroMemory(to, bytes) memset(to, 0, bytes)
#define CopyMemory memcpy
#define _getch getchar
#define getch getchar
#define _kbhit() (getchar() > 0)

static inline BOOL QueryPerformanceCounter(LARGE_INTEGER* now) { return now->QuadPart = clock(), 1; }
static inline BOOL QueryPerformanceFrequency(LARGE_INTEGER* rate) { return rate->QuadPart = CLOCKS_PER_SEC, 1; }
static inline DWORD GetTickCount(void) { return clock() & 0xffffffff; }
static inline ULONGLONG GetTickCount64(void) { return clock(); }
static inline DWORD timeGetTime(void) { return GetTickCount(); }
static inline void Sleep(DWORD milliseconds) {}
