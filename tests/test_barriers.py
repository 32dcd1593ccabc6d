"""Indices that pass through shared memory, where branches and loops decide which barrier was the last."""

import pytest
from proofs import leave_proofs_alone
from variants import assert_both_versions, versions

PROGRAM = """
#define SYNC __syncthreads();
#define GOOD s[x] = 0;
#define BAD s[x] = «9|1»;
#define USE p[s[63 - x]] = 0;
#define ROUNDS for (int r = 0; r < k; r++)
__global__ void kernel(char* p, int k) {{ __shared__ int s[64]; const int x = threadIdx.x; {} }}
void run(int k) {{ if (k < 1 || k > 999) return; char* p; cudaMalloc(&p, 2); kernel<<<1, 64>>>(p, k); }}
"""
BODIES = {
    "at the end of a round": "GOOD ROUNDS { SYNC USE SYNC BAD }",
    "at the end of an inner round": "ROUNDS { GOOD for (int q = 0; q < k; q++) { SYNC USE SYNC BAD } SYNC }",
    "in a branch": "GOOD SYNC GOOD if (k > 5) { SYNC BAD SYNC } SYNC USE",
    "in the first of two branches": "GOOD SYNC GOOD if (k > 5) { SYNC BAD SYNC } else SYNC USE",
    "in the second of two branches": "GOOD SYNC GOOD if (k > 5) SYNC else { SYNC BAD SYNC } USE",
    "in a loop that may not run": "GOOD for (int r = 3; r < k; r++) { SYNC BAD SYNC } SYNC USE",
    "after each round's first write": "ROUNDS { GOOD SYNC BAD SYNC } SYNC USE",
    "before a write that the last round lacks": "GOOD ROUNDS { SYNC BAD SYNC if (r < k - 1) GOOD } SYNC USE",
    "before a break": "GOOD ROUNDS { SYNC BAD SYNC if (r == k - 1) break; GOOD } SYNC USE",
    "before a write after the loop": "ROUNDS { SYNC s[x] = 9; SYNC } «|GOOD» SYNC USE",
}


@pytest.mark.parametrize("name", BODIES)
def test_an_older_write_does_not_hide_a_later_one(checked, name):
    assert_both_versions(checked, PROGRAM.format(BODIES[name]))


def test_nor_does_it_where_the_history_is_lost(checked):
    faulty, _ = versions(PROGRAM.format("GOOD if (k > 5) { SYNC BAD SYNC } SYNC USE"))
    assert checked(faulty).verdict == "fault"


def test_a_read_at_the_end_of_a_round_races_with_the_next(checked, monkeypatch):
    leave_proofs_alone(monkeypatch.setattr)
    texts = versions(PROGRAM.format("ROUNDS { s[x] = r; SYNC p[r - s[63 - x]] = 0; «|SYNC» }"))
    assert [checked(text).verdict for text in texts] == ["unknown", "safe"]


REPLACED = {
    "at once": "s[x] = 9; «|GOOD»",
    "on one way": "s[x] = 9; «if (k > 5)|» GOOD",
    "on the same way": "GOOD if (k > 5) { s[x] = 9; «if (k > 6)|» GOOD }",
    "unless the thread leaves": "s[x] = 9; «if (x == k) return;|» GOOD",
    "in each round": "GOOD ROUNDS { s[x] = 9; «if (r == 5) break;|» GOOD }",
    "by the other way of a round": "GOOD ROUNDS { if (r % 2) BAD else GOOD }",
    "by an addition": "s[x] = 9; «atomicAdd(&s[x], 0);|GOOD»",
}


@pytest.mark.parametrize("name", REPLACED)
def test_a_write_that_its_thread_replaces_before_the_barrier(checked, monkeypatch, name):
    leave_proofs_alone(monkeypatch.setattr)
    texts = versions(PROGRAM.format(f"{REPLACED[name]} SYNC USE"))
    assert [checked(text).verdict for text in texts] == ["unknown", "safe"]


def test_an_object_with_virtual_functions_in_shared_memory(checked):
    source = """
        #include <new>
        struct Shape { __device__ Shape() {} __device__ virtual int corners() = 0; };
        struct Square : Shape { __device__ int corners() override { return 4; } };
        __global__ void kernel(char* p) {
          __shared__ __align__(8) char room[sizeof(Square)];
          if (threadIdx.x == 0) new (room) Square;
          __syncthreads();
          p[((Shape*)room)->corners()] = 0;
        }
        void run() { char* p; cudaMalloc(&p, «4|5»); kernel<<<1, 64>>>(p); }"""
    assert_both_versions(checked, source)


OWN_WRITE = {
    "a start that every thread stores": "start = «blockIdx.x + 1|blockIdx.x»; {} p[start] = 0;",
    "one that only some store": "if (x < «63|64») start = blockIdx.x; {} p[start] = 0;",
    "one that a round changes": "start = 0; for (int r = 3; r < k; r++) {{ SYNC start = «2|1»; SYNC }} p[start] = 0;",
    "one that another thread changes": "start = 0; if (x == 5) start = «2|1»; {} p[start] = 0;",
}


@pytest.mark.parametrize("name", OWN_WRITE)
def test_a_threads_own_write_lasts_through_a_loop_that_may_meet_no_barrier(checked, monkeypatch, name):
    leave_proofs_alone(monkeypatch.setattr)
    body = "__shared__ int start;" + OWN_WRITE[name].format("for (int r = 3; r < k; r++) { SYNC p[start] = 1; SYNC }")
    texts = versions(PROGRAM.format(body).replace("<<<1,", "<<<2,"))
    assert [checked(text).verdict for text in texts] == ["unknown", "safe"]


def test_a_loops_end_in_shared_memory_bounds_it_in_a_repeated_launch(checked):
    source = """
    __global__ void kernel(char* p, int rows) {
      __shared__ int step, end;
      step = 64, end = blockIdx.x + (rows - 1) * 64;
      for (int at = blockIdx.x; at <= end; at += step) { __syncthreads(); p[at] = 0; __syncthreads(); }
    }
    void run(int rows, int repeats) {
      if (rows < 1 || rows > 999) return;
      char* p; cudaMalloc(&p, rows * 64);
      for (int n = 0; n < repeats; n++) kernel<<<«65|64», 32>>>(p, rows);
    }"""
    assert_both_versions(checked, source)
