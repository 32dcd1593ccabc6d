#pragma once
#include <ATen/cuda/DeviceUtils.cuh>

template <class T>
__host__ __device__ T THCCeilDiv(T a, T b) {
  return (a + b - 1) / b;
}

template <class T>
__host__ __device__ T THCRoundUp(T a, T b) {
  return THCCeilDiv(a, b) * b;
}
