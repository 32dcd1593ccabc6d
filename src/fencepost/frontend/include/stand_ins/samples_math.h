// Stands for helper_math.h and cutil_math.h of the CUDA samples. Their operations work member by member.
#pragma once
#include <cuda_runtime.h>
#include <math.h>

typedef unsigned int uint;
typedef unsigned short ushort;

#define FP_BOTH inline __host__ __device__
#ifndef __CUDACC__
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
#endif
FP_BOTH float lerp(float a, float b, float t) { return a + t * (b - a); }
FP_BOTH float clamp(float v, float lo, float hi) { return fmaxf(lo, fminf(v, hi)); }
FP_BOTH int clamp(int v, int lo, int hi) { return max(lo, min(v, hi)); }
FP_BOTH uint clamp(uint v, uint lo, uint hi) { return max(lo, min(v, hi)); }
FP_BOTH float fracf(float v) { return v - floorf(v); }

#define FP_EACH2(F, f) F(f, x), F(f, y)
#define FP_EACH3(F, f) FP_EACH2(F, f), F(f, z)
#define FP_EACH4(F, f) FP_EACH3(F, f), F(f, w)
#define FP_MAKE(T, n, F, f) { return make_##T##n(FP_EACH##n(F, f)); }
#define FP_SCALAR(f, m) s
#define FP_CALL1(f, m) f(a.m)
#define FP_CALL2(f, m) f(a.m, b.m)
#define FP_CALL3(f, m) f(a.m, b.m, c.m)
#define FP_INFIX(op, m) a.m op b.m
#define FP_UNARY(T, n, f) FP_BOTH T##n f(T##n a) FP_MAKE(T, n, FP_CALL1, f)
#define FP_BINARY(T, n, f) FP_BOTH T##n f(T##n a, T##n b) FP_MAKE(T, n, FP_CALL2, f)
#define FP_OPERATOR(T, n, op, assign)                                                \
  FP_BOTH T##n operator op(T##n a, T##n b) FP_MAKE(T, n, FP_INFIX, op)               \
  FP_BOTH T##n operator op(T##n a, T s) { return a op make_##T##n(s); }              \
  FP_BOTH T##n operator op(T s, T##n b) { return make_##T##n(s) op b; }              \
  FP_BOTH void operator assign(T##n& a, T##n b) { FP_EACH##n(FP_INFIX, assign); }    \
  FP_BOTH void operator assign(T##n& a, T s) { a assign make_##T##n(s); }
#define FP_SUM2(v) v.x + v.y
#define FP_SUM3(v) FP_SUM2(v) + v.z
#define FP_SUM4(v) FP_SUM3(v) + v.w

#define FP_VECTOR(T, n, Second, Third, least, most)                                             \
  FP_BOTH T##n make_##T##n(T s) FP_MAKE(T, n, FP_SCALAR, )                                      \
  FP_BOTH T##n make_##T##n(Second##n a) FP_MAKE(T, n, FP_CALL1, T)                              \
  FP_BOTH T##n make_##T##n(Third##n a) FP_MAKE(T, n, FP_CALL1, T)                               \
  FP_OPERATOR(T, n, +, +=) FP_OPERATOR(T, n, -, -=) FP_OPERATOR(T, n, *, *=)                    \
  FP_BINARY(T, n, least) FP_BINARY(T, n, most)                                                  \
  FP_BOTH T##n clamp(T##n a, T##n b, T##n c) FP_MAKE(T, n, FP_CALL3, clamp)                     \
  FP_BOTH T##n clamp(T##n a, T lo, T hi) { return clamp(a, make_##T##n(lo), make_##T##n(hi)); } \
  FP_BOTH T dot(T##n a, T##n b) { return a *= b, FP_SUM##n(a); }
// Negation takes what the original takes, so that a program may add its own for constants.
#define FP_VECTORS(n)                                                                           \
  FP_VECTOR(float, n, int, uint, fminf, fmaxf)                                                  \
  FP_VECTOR(int, n, float, uint, min, max)                                                      \
  FP_VECTOR(uint, n, float, int, min, max)                                                      \
  FP_OPERATOR(float, n, /, /=)                                                                  \
  FP_UNARY(float, n, floorf) FP_UNARY(float, n, fracf) FP_UNARY(float, n, fabs)                 \
  FP_UNARY(int, n, abs) FP_BINARY(float, n, fmodf)                                              \
  FP_BOTH float##n operator-(float##n& a) FP_MAKE(float, n, FP_CALL1, -)                        \
  FP_BOTH int##n operator-(int##n& a) FP_MAKE(int, n, FP_CALL1, -)                              \
  FP_BOTH float##n lerp(float##n a, float##n b, float t) { return a + t * (b - a); }            \
  FP_BOTH float length(float##n a) { return sqrtf(dot(a, a)); }                                 \
  FP_BOTH float##n normalize(float##n a) { return a * rsqrtf(dot(a, a)); }
FP_VECTORS(2)
FP_VECTORS(3)
FP_VECTORS(4)

#define FP_RESIZED(T)                                                         \
  FP_BOTH T##2 make_##T##2(T##3 a) FP_MAKE(T, 2, FP_CALL1, )                  \
  FP_BOTH T##3 make_##T##3(T##4 a) FP_MAKE(T, 3, FP_CALL1, )                  \
  FP_BOTH T##3 make_##T##3(T##2 a, T z = 0) { return {a.x, a.y, z}; }         \
  FP_BOTH T##4 make_##T##4(T##3 a, T w = 0) { return {a.x, a.y, a.z, w}; }
FP_RESIZED(float)
FP_RESIZED(int)
FP_RESIZED(uint)

#define FP_SMOOTH(V)                               \
  FP_BOTH V smoothstep(V lo, V hi, V v) {          \
    v = clamp((v - lo) / (hi - lo), 0.f, 1.f);     \
    return v * v * (3.f - 2.f * v);                \
  }
FP_SMOOTH(float)
FP_SMOOTH(float2)
FP_SMOOTH(float3)
FP_SMOOTH(float4)

FP_BOTH float3 cross(float3 a, float3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
FP_BOTH float3 reflect(float3 ray, float3 normal) { return ray - 2.f * normal * dot(normal, ray); }
