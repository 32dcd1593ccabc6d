// 3-D max and average pooling over 2x2x2 windows, forward and backward, on a batch with strides.
// The fault: batch and channels are folded into one dimension that steps by the channel stride. That is right for a
// dense batch of several channels. With one channel the batch counts as dense whatever that stride is.
#include <cuda_runtime.h>
#include <math.h>
#include <stdlib.h>

struct Volumes {
  int batch, channels, side;
  size_t batch_stride, channel_stride;  // in floats; each volume is dense

  bool is_dense() const { return channels == 1 || batch_stride == channels * channel_stride; }
  size_t extent() const {
    return (batch - 1) * batch_stride + (channels - 1) * channel_stride + (size_t)side * side * side;
  }
  __device__ size_t start(int image, int channel) const {
#ifdef FIXED
    return image * batch_stride + channel * channel_stride;
#else
    return ((size_t)image * channels + channel) * channel_stride;
#endif
  }
};

// One thread has one window. Backward, it hands the window's gradient to the largest cell, or evenly to all.
template <bool kMax, bool kBackward>
__global__ void pool(Volumes v, const float* in, float* pooled, float* in_gradient) {
  const int half = v.side / 2, window = blockIdx.x * blockDim.x + threadIdx.x;
  if (window >= half * half * half) return;
  const int x = window % half * 2, y = window / half % half * 2, z = window / half / half * 2;
  const size_t corner = v.start(blockIdx.z, blockIdx.y) + ((size_t)z * v.side + y) * v.side + x;
  const size_t at = ((size_t)blockIdx.z * v.channels + blockIdx.y) * half * half * half + window;
  auto cell = [&](int n) { return corner + ((size_t)(n / 4) * v.side + n / 2 % 2) * v.side + n % 2; };
  float largest = -INFINITY, sum = 0;
  int winner = 0;
  for (int n = 0; n < 8; ++n) {
    const float value = in[cell(n)];
    if (value > largest) largest = value, winner = n;
    sum += value;
  }
  if (!kBackward) pooled[at] = kMax ? largest : sum / 8;
  for (int n = 0; kBackward && n < 8; ++n) in_gradient[cell(n)] = !kMax ? pooled[at] / 8 : n == winner ? pooled[at] : 0;
}

// `gradient` has the dense shape of `result`, and `input_gradient` has the layout of `input`.
extern "C" void pool3d(const float* input, float* result, const float* gradient, float* input_gradient, Volumes v,
                       int is_max) {
  const int half = v.side / 2, windows = half * half * half;
  const size_t in_bytes = sizeof(float) * v.extent(), out_bytes = sizeof(float) * v.batch * v.channels * windows;
  const dim3 grid((windows + 127) / 128, v.channels, v.batch);
  float *in, *in_gradient, *pooled;
  cudaMalloc(&in, in_bytes);
  cudaMalloc(&in_gradient, in_bytes);
  cudaMalloc(&pooled, out_bytes);
  cudaMemcpy(in, input, in_bytes, cudaMemcpyHostToDevice);
  if (is_max) pool<true, false><<<grid, 128>>>(v, in, pooled, nullptr);
  else pool<false, false><<<grid, 128>>>(v, in, pooled, nullptr);
  cudaMemcpy(result, pooled, out_bytes, cudaMemcpyDeviceToHost);

  cudaMemcpy(pooled, gradient, out_bytes, cudaMemcpyHostToDevice);
  cudaMemset(in_gradient, 0, in_bytes);
  if (is_max) pool<true, true><<<grid, 128>>>(v, in, pooled, in_gradient);
  else pool<false, true><<<grid, 128>>>(v, in, pooled, in_gradient);
  cudaMemcpy(input_gradient, in_gradient, in_bytes, cudaMemcpyDeviceToHost);
  cudaFree(in), cudaFree(in_gradient), cudaFree(pooled);
}

void run(int batch, int channels, int side, int batch_stride, int channel_stride, bool is_max) {
  if (batch < 1 || batch > 4096 || channels < 1 || channels > 4096 || side < 2 || side > 512) return;
  const Volumes v = {batch, channels, side, (size_t)batch_stride, (size_t)channel_stride};
  if (!v.is_dense() || batch_stride < side * side * side) return;
  const size_t pooled = (size_t)batch * channels * (side / 2) * (side / 2) * (side / 2);
  float *input = (float*)calloc(v.extent(), sizeof(float)), *input_gradient = (float*)calloc(v.extent(), sizeof(float));
  float *result = (float*)calloc(pooled, sizeof(float)), *gradient = (float*)calloc(pooled, sizeof(float));
  pool3d(input, result, gradient, input_gradient, v, is_max);
  free(input), free(input_gradient), free(result), free(gradient);
}
