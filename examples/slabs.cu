// Each rank clears its slab of a grid. The last one also takes the cells that are left over.
#include <mpi.h>
#include <stdlib.h>

__global__ void clear(float* slab, int cells) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < cells) slab[i] = 0;
}

int main(int argc, char** argv) {
  int rank, ranks, cells = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (rank == 0) {
    cells = argc > 1 ? atoi(argv[1]) : 0;
    if (cells < ranks || cells > 1 << 30) MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Bcast(&cells, 1, MPI_INT, 0, MPI_COMM_WORLD);

  int each = cells / ranks;
  int own = rank == ranks - 1 ? cells - each * rank : each;
  float* slab;
#ifdef FIXED
  cudaMalloc(&slab, own * sizeof(float));
#else
  cudaMalloc(&slab, each * sizeof(float));
#endif
  clear<<<(own + 255) / 256, 256>>>(slab, own);
  cudaFree(slab);
  MPI_Finalize();
}
