// Prints the microseconds for each launch of a 5x5 blur: launches SIDE COUNT
#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void blur(const float* in, float* out, int side) {
  const int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  if (x >= side || y >= side) return;
  float sum = 0;
  for (int j = -2; j <= 2; ++j)
    for (int i = -2; i <= 2; ++i) sum += in[min(max(y + j, 0), side - 1) * side + min(max(x + i, 0), side - 1)];
  out[y * side + x] = sum / 25;
}

int main(int argc, char** argv) {
  const int side = atoi(argv[1]), count = atoi(argv[2]);
  float *in, *out;
  cudaMalloc(&in, sizeof(float) * side * side);
  cudaMalloc(&out, sizeof(float) * side * side);
  std::chrono::duration<double, std::micro> taken;
  for (int launches : {count / 10 + 1, count}) {  // the first round warms up
    const auto start = std::chrono::steady_clock::now();
    for (int n = 0; n < launches; ++n) blur<<<dim3((side + 15) / 16, (side + 15) / 16), dim3(16, 16)>>>(in, out, side);
    if (cudaDeviceSynchronize()) return 1;
    taken = std::chrono::steady_clock::now() - start;
  }
  printf("%f\n", taken.count() / count);
}
