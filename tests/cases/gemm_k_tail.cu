// Tiled GEMM with a register block. The last tile of K is loaded from B without a guard.
#include <cuda_runtime.h>

template <int BM, int BN, int BK, int TM>
__global__ void gemm(int M, int N, int K, const float* A, const float* B, float* C) {
  __shared__ float As[BM * BK], Bs[BK * BN];
  const int col = threadIdx.x % BN, row = threadIdx.x / BN;
  const int aCol = threadIdx.x % BK, aRow = threadIdx.x / BK;
  A += (size_t)blockIdx.y * BM * K;
  B += blockIdx.x * BN;
  float acc[TM] = {0};
  for (int k = 0; k < K; k += BK) {
    As[aRow * BK + aCol] = blockIdx.y * BM + aRow < M && k + aCol < K ? A[aRow * K + aCol] : 0.f;
#ifdef FIXED
    const bool inside = blockIdx.x * BN + col < N && k + row < K;
#else
    const bool inside = blockIdx.x * BN + col < N;
#endif
    Bs[row * BN + col] = inside ? B[row * N + col] : 0.f;  // FAULT
    __syncthreads();
    A += BK;
    B += BK * N;
    for (int d = 0; d < BK; ++d)
      for (int r = 0; r < TM; ++r) acc[r] += As[(row * TM + r) * BK + d] * Bs[d * BN + col];
    __syncthreads();
  }
  for (int r = 0; r < TM; ++r) {
    const int y = blockIdx.y * BM + row * TM + r, x = blockIdx.x * BN + col;
    if (y < M && x < N) C[(size_t)y * N + x] = acc[r];
  }
}

extern "C" int run(int M, int N, int K) {
  if (M < 1 || N < 1 || K < 1 || M > 65536 || N > 65536 || K > 65536) return 1;
  float *A, *B, *C;
  cudaMalloc(&A, sizeof(float) * M * K);
  cudaMalloc(&B, sizeof(float) * K * N);
  cudaMalloc(&C, sizeof(float) * M * N);
  gemm<64, 64, 8, 8><<<dim3((N + 63) / 64, (M + 63) / 64), 512>>>(M, N, K, A, B, C);
  return 0;
}
