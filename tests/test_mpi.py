"""Programs that run as several processes, with MPI and NCCL. Neither is installed."""

import math

import pytest
from proofs import leave_proofs_alone
from variants import OVERRUN, assert_both_versions, outcome, versions

from fencepost.models.ranks import longest_side

PROGRAM = """#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#define ALL MPI_COMM_WORLD
#define INTS(n) ((int*)calloc(n, sizeof(int)))
int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv); MPI_Comm_rank(ALL, &rank); MPI_Comm_size(ALL, &size);
  if (argc != 2 || atoi(argv[1]) < 1 || atoi(argv[1]) > 1000 || size > 64) return 1;
  int n = atoi(argv[1]), next = (rank + 1) %% size, last = (rank + size - 1) %% size;
  %s
  MPI_Finalize();
}"""
BUFFERS = {
    "a ring": """MPI_Request r[2]; MPI_Irecv(INTS(n), n, MPI_INT, last, 0, ALL, r);
        MPI_Isend(INTS(n), n, «MPI_DOUBLE|MPI_INT», next, 0, ALL, r + 1); MPI_Waitall(2, r, MPI_STATUSES_IGNORE);""",
    "requests": """MPI_Request r[«1|2»] = {MPI_REQUEST_NULL«|, MPI_REQUEST_NULL»};
        MPI_Waitall(2, r, MPI_STATUSES_IGNORE);""",
    "no neighbour": """int* a = INTS(n + (rank > 0));
        MPI_Sendrecv(INTS(1), 1, MPI_INT, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 0,
                     a + n, 1, MPI_INT, rank ? rank - 1 : «0|MPI_PROC_NULL», 0, ALL, MPI_STATUS_IGNORE);""",
    "a scatter": """int each = (n + size - 1) / size, *all = rank ? NULL : INTS(«n|each * size»);
        MPI_Scatter(all, each, MPI_INT, INTS(each), each, MPI_INT, 0, ALL);""",
    "a gather": "MPI_Gather(INTS(n), n, MPI_INT, INTS(«n|n * size»), n, MPI_INT, size - 1, ALL);",
    "a gather in place": "MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, INTS(«n|n * size»), n, MPI_INT, ALL);",
    "all to all": "MPI_Alltoall(INTS(«n|n * size»), n, MPI_INT, INTS(n * size), n, MPI_INT, ALL);",
    "a reduction": "MPI_Reduce(INTS(n), INTS(rank == «0|size - 1» ? n : 1), n, MPI_INT, MPI_SUM, size - 1, ALL);",
    "uneven parts": """int *counts = INTS(size), *starts = INTS(size);
        for (int i = 0; i < size; i++) counts[i] = n / size + (i «<=|<» n % size);
        starts[0] = 0; for (int i = 1; i < size; i++) starts[i] = starts[i - 1] + counts[i - 1];
        MPI_Gatherv(INTS(n + 1), counts[rank], MPI_INT, INTS(n), counts, starts, MPI_INT, 0, ALL);""",
    "a column": """MPI_Datatype t; MPI_Type_vector(n, 1, 7, MPI_INT, &t); MPI_Type_commit(&t);
        MPI_Bcast(INTS(7 * n) + «7|6», 1, t, 0, ALL);""",
    "a face": """int sides[] = {n, 5}, parts[] = {n, 2}, starts[] = {0, 3}; MPI_Datatype t;
        MPI_Type_create_subarray(2, sides, parts, starts, MPI_ORDER_C, MPI_INT, &t); MPI_Type_commit(&t);
        MPI_Bcast(INTS(5 * n «- 1|»), 1, t, 0, ALL);""",
    "a place in a grid": """int sides[2] = {0}, wraps[2] = {0}, at[2]; MPI_Comm grid; MPI_Dims_create(size, 2, sides);
        MPI_Cart_create(ALL, 2, sides, wraps, 0, &grid); MPI_Cart_coords(grid, rank, 2, at);
        INTS(sides[«1|0»])[at[0]] = 1;""",
    "a table of ranks": "int seen[«16|64»]; seen[rank] = 1;",
    "a rank on its machine": """MPI_Comm near; int own;
        MPI_Comm_split_type(ALL, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &near);
        MPI_Comm_rank(near, &own); INTS(size «- 1|»)[own] = 1;""",
    "a name": "char name[«16|80»]; int length; MPI_Get_processor_name(name, &length);",
    "a sum on one rank": """int total; MPI_Allreduce(&n, &total, 1, MPI_INT, MPI_SUM, ALL);
        if (total >= 0 && total «<=|<» 4) INTS(4)[total] = 1;""",
}
# What a rank knows only from rank 0.
HEARD = {
    "a number": """int m; if (!rank) m = n / 2 + 1; MPI_Bcast(&m, 1, MPI_INT, 0, ALL);
        if (rank) INTS(m)[«m|n / 2»] = 1;""",
    "a number from a file": """int m = 0;
        if (!rank && (scanf("%d", &m) != 1 || m < 1 || m > 99)) MPI_Abort(ALL, 1);
        MPI_Bcast(&m, 1, MPI_INT, 0, ALL); if (rank) INTS(«99|100»)[m] = 1;""",
    "a struct": """struct { int w, h; } s = {0, 0}; if (!rank) s.w = n, s.h = 2 * n;
        MPI_Bcast(&s, sizeof s, MPI_BYTE, 0, ALL); if (rank) INTS(s.«w|h»)[n] = 1;""",
    "one of two": """int m = 0; if (!rank) m = n > 5 ? 3 : 7; MPI_Bcast(&m, 1, MPI_INT, 0, ALL);
        if (rank) INTS(«7|8»)[m] = 1;""",
    "a test": """if (!rank && n % size «> 1|») MPI_Abort(ALL, 1);
        MPI_Barrier(ALL); if (rank) INTS(n)[(n + size - 1) / size * size - 1] = 1;""",
}
# Each overruns on some rank but 0.
UNHEARD = {
    "another root": "int m = rank; MPI_Bcast(&m, 1, MPI_INT, size - 1, ALL); if (rank) INTS(1)[m] = 1;",
    "a root's own call, first": """int m = 0; if (!rank) { m = 5; MPI_Bcast(&m, 1, MPI_INT, 0, ALL); }
        else { MPI_Bcast(&m, 1, MPI_INT, 0, ALL); INTS(1)[m] = 1; }""",
    "a root's own call, on some inputs": """int m = 0, k = 5;
        if (rank || n > 5) { MPI_Bcast(&m, 1, MPI_INT, 0, ALL); if (rank) INTS(1)[m] = 1; }
        if (!rank && n <= 5) MPI_Bcast(&k, 1, MPI_INT, 0, ALL);""",
    "the upper half": """int m = 0;
        if (rank >= size / 2) { MPI_Bcast(&m, 1, MPI_INT, 0, ALL); if (rank) INTS(1)[m] = 1; }
        if (rank < size / 2) { m = 5; MPI_Bcast(&m, 1, MPI_INT, 0, ALL); }""",
    "a root's call in a loop": """int m = 0;
        if (rank || n > 900) { MPI_Bcast(&m, 1, MPI_INT, 0, ALL); INTS(1)[m] = 1; }
        if (!rank && n <= 900) for (int i = 0; i < (n + 899) / 900; i++) MPI_Bcast(&n, 1, MPI_INT, 0, ALL);""",
    "a later round": """for (int i = 0; i < n; i++) {
          int m = rank ? 0 : i; MPI_Bcast(&m, 1, MPI_INT, 0, ALL); if (rank) INTS(500)[m] = 1; }""",
    "a test with no wait": """if (!rank && n > 5) MPI_Abort(ALL, 1);
        MPI_Bcast(&next, 0, MPI_INT, 0, ALL); if (rank) INTS(6)[n] = 1;""",
    "a file of its own": """int m; char name[9]; sprintf(name, "%d", rank);
        if (fscanf(fopen(name, "r"), "%d", &m) != 1 || (!rank && m > 5)) MPI_Abort(ALL, 1);
        MPI_Barrier(ALL); if (rank) INTS(6)[m] = 1;""",
    "a random number": """int m = rand(); if (!rank && m > 5) MPI_Abort(ALL, 1);
        MPI_Barrier(ALL); if (rank) INTS(6)[m] = 1;""",
    "a part of the ranks": """MPI_Comm odd; int m = rank; MPI_Comm_split(ALL, rank % 2, 0, &odd);
        MPI_Bcast(&m, 1, MPI_INT, 0, odd); INTS(1)[m] = 1;""",
}
# MPICH and Open MPI give these values.
VALUES = """#include <mpi.h>
#include <stdlib.h>
#define IS(a, b) if ((a) != (b)) abort();
#define SHAPE(t, bytes, from, step) MPI_Type_size(t, &size); MPI_Type_get_extent(t, &lower, &extent); \\
  IS(size, bytes) IS(lower, from) IS(extent, step)
int main(int argc, char** argv) {
  MPI_Datatype t, u; MPI_Aint lower, extent; int size, rank, from, to;
  MPI_Init(&argc, &argv);
  SHAPE(MPI_DOUBLE_INT, 12, 0, 16) SHAPE(MPI_C_DOUBLE_COMPLEX, 16, 0, 16) SHAPE(MPI_LONG_DOUBLE, 16, 0, 16)
  MPI_Type_vector(3, 2, 5, MPI_FLOAT, &t); SHAPE(t, 24, 0, 48)
  MPI_Type_contiguous(2, t, &u); SHAPE(u, 48, 0, 96)
  MPI_Type_create_resized(t, 0, 4, &u); SHAPE(u, 24, 0, 4)
  MPI_Type_vector(0, 2, 5, MPI_FLOAT, &t); SHAPE(t, 0, 0, 0)
  int runs[] = {1, 3}; MPI_Aint places[] = {8, 16}; MPI_Datatype items[] = {MPI_DOUBLE, MPI_CHAR};
  MPI_Type_create_struct(2, runs, places, items, &t); SHAPE(t, 11, 8, 16)
  items[0] = MPI_C_FLOAT_COMPLEX; MPI_Type_create_struct(2, runs, places, items, &t); SHAPE(t, 11, 8, 12)
  int whole[] = {4, 6}, part[] = {2, 3}, first[] = {1, 2};
  MPI_Type_create_subarray(2, whole, part, first, MPI_ORDER_FORTRAN, MPI_SHORT, &t); SHAPE(t, 12, 0, 48)
  int cube[] = {0, 0, 0}, slab[] = {0, 3, 0};
  MPI_Dims_create(12, 3, cube); IS(cube[0], 3) IS(cube[1], 2) IS(cube[2], 2)
  MPI_Dims_create(30, 3, slab); IS(slab[0], 5) IS(slab[2], 2)
  int sides[] = {2, 3}, wraps[] = {0, 1}, keeps[] = {0, 1}, at[2]; MPI_Comm grid, row;
  MPI_Cart_create(MPI_COMM_WORLD, 2, sides, wraps, 0, &grid); MPI_Comm_rank(grid, &rank);
  MPI_Cart_coords(grid, 5, 2, at); IS(at[0], 1) IS(at[1], 2)
  at[1] = -1; MPI_Cart_rank(grid, at, &to); IS(to, 5)
  MPI_Cart_shift(grid, 0, 1, &from, &to); IS(to, rank < 3 ? rank + 3 : MPI_PROC_NULL)
  MPI_Cart_shift(grid, 1, 1, &from, &to); IS(from, rank % 3 ? rank - 1 : rank + 2)
  MPI_Cart_sub(grid, keeps, &row); MPI_Comm_rank(row, &to); IS(to, rank % 3)
  MPI_Finalize();
}"""
NCCL = """#include <nccl.h>
void run(int n, int rank, int ranks) {
  if (n < 1 || n > 1000 || ranks < 1 || ranks > 8) return;
  ncclUniqueId id; ncclComm_t comm; ncclGetUniqueId(&id); ncclCommInitRank(&comm, ranks, id, rank);
  float *one, *all; cudaMalloc(&one, 4 * n); ncclMemAlloc((void**)&all, 4 * n * ranks);
  ncclGroupStart(); %s ncclGroupEnd(); ncclCommDestroy(comm);
}"""
OPERATIONS = [
    "ncclAllReduce(one, one, «4 * n|n», ncclFloat, ncclSum, comm, 0);",
    "ncclAllGather(one, all, «n * ranks|n», ncclInt, comm, 0);",
    "ncclReduceScatter(«one|all», one, n, ncclFloat, ncclSum, comm, 0);",
    "ncclBroadcast(one + (rank ? n : 0), one, 2 * n, ncclHalf, «ranks - 1|0», comm, 0);",
    "ncclReduce(one, one + (rank ? n : 0), n, ncclFloat, ncclMax, «ranks - 1|0», comm, 0);",
    "ncclSend(all + rank * n, n, «ncclDouble|ncclFloat», 0, comm, 0);",
    "ncclRecv(all + («rank + 1|rank») * n, n, ncclFloat, 0, comm, 0);",
]


@pytest.fixture
def job(checked):
    return lambda source, name="job.c", **options: checked(source, name, "main", **options)


@pytest.mark.parametrize("body", [*BUFFERS.values(), *HEARD.values()], ids=[*BUFFERS, *HEARD])
def test_faults_are_found_and_repairs_proved(job, body):
    assert_both_versions(job, PROGRAM % body)


@pytest.mark.parametrize("body", [*HEARD.values(), *UNHEARD.values()], ids=[*HEARD, *UNHEARD])
def test_a_rank_assumes_no_more_than_rank_0_has_told_it(job, body, monkeypatch):
    leave_proofs_alone(monkeypatch.setattr)
    assert job(versions(PROGRAM % body)[0]).verdict == "unknown"


@pytest.mark.parametrize(
    "ending", ["MPI_Abort(ALL, 1);", "exit(1);", "{ MPI_Finalize(); return 0; } MPI_Barrier(ALL);"]
)
def test_no_witness_is_an_input_that_rank_0_refuses(job, ending):
    test = f'char text[9]; sprintf(text, "%d", n);if (!rank && (int)(n * 0.1f * n) > 2) {ending}'
    assert not job(PROGRAM % f"{test} if (rank) INTS(6)[n] = 1;").findings


OPTIONS = """#include <mpi.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char** argv) {
  int rank, m = 9; char t[6];
  MPI_Init(&argc, &argv); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 1; i + 1 < argc; i++) if (%s !strcmp(argv[i], "-m")) m = atoi(argv[++i]) %s;
  if (m < 0 || (!rank && m > 5)) MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Barrier(MPI_COMM_WORLD); t[m] = 1;
}"""


@pytest.mark.parametrize(
    ("test", "term", "verdict"), [("", "", "safe"), ("!rank &&", "", "unknown"), ("", "+ rank", "unknown")]
)
def test_an_option_is_common_only_if_all_ranks_read_it_alike(job, monkeypatch, test, term, verdict):
    leave_proofs_alone(monkeypatch.setattr)
    assert job(OPTIONS % (test, term)).verdict == verdict


def test_what_another_rank_sends_is_no_witness(job):
    body = """int m = 0; if (rank == 1) MPI_Send(&m, 1, MPI_INT, 0, 0, ALL);
        if (!rank && size > 1) { MPI_Recv(&m, 1, MPI_INT, 1, 0, ALL, MPI_STATUS_IGNORE); INTS(1)[m] = 1; }"""
    assert job(PROGRAM % body).verdict == "unknown"


def test_a_witness_has_few_ranks_and_is_a_command(command, tmp_path):
    source = """#include <mpi.h>
        #include <stdlib.h>
        __global__ void clear(float* x, int n) { int i = blockIdx.x * 256 + threadIdx.x; if (i < n) x[i] = 0; }
        int main(int argc, char** argv) {
          int rank, size, n = argc > 1 ? atoi(argv[1]) : 0; float* x; MPI_Init(&argc, &argv);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank); MPI_Comm_size(MPI_COMM_WORLD, &size);
          if (n < size || n > 1 << 20) return 1;
          int own = rank == size - 1 ? n - n / size * rank : n / size;
          cudaMalloc(&x, n / size * 4); clear<<<(own + 255) / 256, 256>>>(x, own);
        }"""
    (tmp_path / "a.cu").write_text(source)
    status, report, _ = command("check", "a.cu", "--reproducer", "out")
    assert status == 1 and "mpiexec -n 2 ./program 3 with MPI.rank=1" in report and "argv[1] % MPI.size != 0" in report
    (reproducer,) = (path.read_text() for path in (tmp_path / "out").iterdir())
    assert "-ccbin mpicxx" in reproducer and "mpiexec -n 2 compute-sanitizer" in reproducer
    assert "Not set here" not in reproducer
    assert command("check", "a.cu", "--assume", "MPI.size == 1")[0] == 0
    assert "mpiexec -n 4 ./program 5 with MPI.rank=3" in command("check", "a.cu", "--assume", "MPI.size == 4")[1]


def test_types_and_grids_have_the_values_of_the_library(job):
    options = {"assume": ("MPI.size == 6",), "enable": frozenset({"rejection"})}
    assert outcome(job(VALUES, **options)) == []
    assert outcome(job(VALUES.replace("IS(to, rank % 3)", "IS(to, 0)"), **options)) == ["rejection"]


def test_a_grid_is_known_only_where_implementations_agree():
    assert [longest_side(n, 2) for n in (1, 2, 7, 12, 36, 72)] == [1, 2, 7, 4, 6, None]
    for ranks in range(1, 200):
        least = min(side for side in range(math.isqrt(ranks - 1) + 1, ranks + 1) if ranks % side == 0)
        assert longest_side(ranks, 2) in (least, None)


def test_an_installed_header_is_replaced(job, tmp_path):
    (tmp_path / "mpi").mkdir()
    declared = "typedef int MPI_Comm; enum { MPI_COMM_WORLD, MPI_RARE }; int MPI_Comm_rank(MPI_Comm, int*);"
    (tmp_path / "mpi" / "mpi.h").write_text(f"#define MPI_INCLUDED\n{declared}\n")
    source = "#include <mpi.h>\nint main(void) { int r; char t[4]; MPI_Comm_rank(MPI_COMM_WORLD, &r); %s t[r] = 0; }"
    options = {"include_dirs": (tmp_path / "mpi",)}
    assert outcome(job(source % "", **options)) == [OVERRUN]
    assert "`MPI_Comm_rank` has no model" in outcome(job(source % "r += MPI_RARE;", **options))


def test_a_parameter_is_not_taken_for_the_rank(checked):
    source = """#include <mpi.h>
        void run(int mpi_rank, int mpi_size) {
          char t[4]; MPI_Comm_size(MPI_COMM_WORLD, &mpi_size);
          if (mpi_size == 1 && mpi_rank < «5|4») t[mpi_rank] = 0;
        }"""
    assert assert_both_versions(checked, source, name="a.c").findings[0].witness["mpi_rank"] == 4


def test_a_call_with_no_contract_is_unknown(job):
    report = job(PROGRAM % "MPI_Win window; MPI_Win_create(INTS(1), 8, 4, MPI_INFO_NULL, ALL, &window);")
    assert outcome(report) == ["`MPI_Win_create` has no model"]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_nccl(checked, operation):
    assert_both_versions(checked, NCCL % operation, name="a.cpp")


def test_nccl_takes_no_host_memory(checked):
    assert_both_versions(checked, NCCL % "float own; ncclSend(«&own|one», 1, ncclFloat, 0, comm, 0);", "wrong-space")
