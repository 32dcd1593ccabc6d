"""Libraries inside kernels. Each row is the body of a kernel with 2 blocks of 64 threads; `out` holds 1,024 bytes."""

import pytest
from variants import OVERRUN, assert_both_versions

GROUPS = "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>\nnamespace cg = cooperative_groups;"
WMMA = "#include <mma.h>\nusing namespace nvcuda::wmma;"
CURAND = """#include <curand_kernel.h>
    static_assert(sizeof(curandState) == 48 && offsetof(curandState, boxmuller_flag) == 24);
    static_assert(sizeof(curandStateMRG32k3a) == 48 && offsetof(curandStateMRG32k3a, boxmuller_flag) == 24);
    static_assert(sizeof(curandStatePhilox4_32_10) == 64 && offsetof(curandStatePhilox4_32_10, boxmuller_flag) == 44);
"""
ROWS = {
    "tile": (
        GROUPS,
        "auto w = cg::tiled_partition<16>(cg::this_thread_block()); w.sync();"
        "out[w.thread_rank() + «241|240»] = w.shfl_down(t, 1);",
    ),
    "tile rank": (
        GROUPS,
        "__shared__ float s[«1|2»]; auto w = cg::tiled_partition<32>(cg::this_thread_block());"
        "s[w.meta_group_rank()] = cg::reduce(w, 1.f, cg::plus<float>()); out[t] = cg::reduce(w, t, cg::plus<int>());",
    ),
    "coalesced": (
        GROUPS,
        "auto g = cg::coalesced_threads(); out[t + «200|0»] = 0; out[g.thread_rank()] = g.shfl(t, 0);",
    ),
    "grid rank": (GROUPS, "out[cg::this_grid().thread_rank() + «129|128»] = 0;"),
    "group copy": (
        GROUPS + "\n#include <cooperative_groups/memcpy_async.h>",
        "__shared__ int s[«99|100»]; auto b = cg::this_thread_block(); cg::memcpy_async(b, s, out, 400); cg::wait(b);",
    ),
    "pipeline": (
        "#include <cuda_pipeline.h>",
        "__shared__ int s[64]; __pipeline_memcpy_async(s + t, out + t * «5|4», 4); __pipeline_commit();"
        "__pipeline_wait_prior(0);",
    ),
    "a block's pipeline": (
        GROUPS + "\n#include <cuda/pipeline>",
        "__shared__ int s[2][64]; __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;"
        "auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state);"
        "for (int i = 0; i < 4; i++) { pipe.producer_acquire();"
        "cuda::memcpy_async(&s[i % 2][t], out + 64 * i + t + «1|0», 4, pipe);"
        "pipe.producer_commit(); pipe.consumer_wait(); pipe.consumer_release(); }",
    ),
    "after a wait at a barrier object": (
        "#include <cuda/barrier>",
        "__shared__ cuda::barrier<cuda::thread_scope_block> bar; if (t == 0) init(&bar, 64); __syncthreads();"
        "bar.arrive_and_wait(); out[t + «193|192»] = 0;",
    ),
    "wmma load": (WMMA, "fragment<matrix_a, 32, 8, 16, half, row_major> a; load_matrix_sync(a, (half*)out, «24|16»);"),
    "wmma store": (
        WMMA,
        "fragment<matrix_a, 16, 16, 16, half, row_major> a; fragment<matrix_b, 16, 16, 16, half, col_major> b;"
        "fragment<accumulator, 16, 16, 16, float> c; fill_fragment(c, 0.f); mma_sync(c, a, b, c);"
        "store_matrix_sync((float*)out + «8|0», c, 16, mem_row_major);",
    ),
    "curand states": (
        CURAND,
        "curandState* s = (curandState*)out + t % «22|21»; curand_init(1, t, 0, s); out[0] = curand_normal(s);",
    ),
    "curand word": (
        CURAND,
        "curandStatePhilox4_32_10 s; curand_init(1, t, 0, &s); out[0] = curand_uniform4(&s).x;"
        "out[curand(&s) % «257|256»] = 0;",
    ),
    "curand reaches 1": (
        CURAND,
        "curandState s; curand_init(1, t, 0, &s); out[(int)(curand_uniform(&s) * «256|255»)] = 0;",
    ),
    "block reduce": (
        "#include <cub/block/block_reduce.cuh>",
        "using R = cub::BlockReduce<float, 64>; __shared__ R::TempStorage s; float sum = R(s).Sum(1.f);"
        "if (t == 0) out[blockIdx.x + «255|254»] = sum;",
    ),
    "block scan": (
        "#include <cub/block/block_scan.cuh>",
        "using S = cub::BlockScan<int, 64>; __shared__ S::TempStorage s; int v; S(s).ExclusiveSum(t, v);"
        "out[t + «193|192»] = v;",
    ),
    "block load": (
        "#include <cub/block/block_load.cuh>",
        "using L = cub::BlockLoad<int, 64, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>; __shared__ L::TempStorage s;"
        "int v[4]; L(s).Load(out + 56, v, «201|200», 0);",
    ),
    "warp reduce": (
        "#include <cub/warp/warp_reduce.cuh>",
        "using R = cub::WarpReduce<int>; __shared__ R::TempStorage s[2]; out[t + «193|192»] = R(s[t / 32]).Sum(t);",
    ),
}


@pytest.mark.parametrize("name", ROWS)
def test_kernel(checked, name):
    prelude, body = ROWS[name]
    source = f"""{prelude}
        __global__ void k(int* out) {{ const int t = threadIdx.x; {body} }}
        void run() {{ int* out; cudaMalloc(&out, 1024); k<<<2, 64>>>(out); }}
    """
    assert_both_versions(checked, source, OVERRUN)


def test_a_grid_barrier_needs_a_cooperative_launch(checked):
    source = f"""{GROUPS}
        __global__ void k() {{ cg::this_grid().sync(); }}
        void run() {{ «cudaLaunchKernel|cudaLaunchCooperativeKernel»((void*)k, 2, 64, nullptr, 0, 0); }}
    """
    assert_both_versions(checked, source, "assertion")


def test_a_replay_does_not_run_one_block_past_a_grid_barrier(checked):
    source = f"""{GROUPS}
        __global__ void k(int* p) {{ p[blockIdx.x] = 0; cg::this_grid().sync(); p[p[1]] = 0; }}
        void run() {{
            int* p;
            void* arguments[] = {{&p}};
            cudaMalloc(&p, 8);
            cudaMemset(p, 1, 8);
            cudaLaunchCooperativeKernel(k, 2, 1, arguments);
        }}
    """
    assert checked(source).findings == []
