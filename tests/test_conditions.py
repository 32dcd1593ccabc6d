"""Conditions, guards and maps against enumeration."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fencepost
from fencepost.results import without
from fencepost.symex.obligations import Obligation, Surplus, in_full
from fencepost.terms import TRUE

CASES = Path(__file__).with_name("cases")
BLOCKS = CASES / "block_matching_unsigned_column.cu"
# A length, an index, and the same test in Python.
FAULTS = [
    ("a + 1", "(a + 7) / 8 * 8", lambda a, b: a % 8 != 0),
    ("41", "a", lambda a, b: a > 40),
    ("a * b + 1", "a + b", lambda a, b: a + b > a * b),
    ("4", "a % 16 == 5 ? 4 : 0", lambda a, b: a % 16 == 5),
    ("b + 1", "a / 3", lambda a, b: a // 3 > b),
    ("9", "a * a % 11", lambda a, b: a * a % 11 >= 9),
]


def program(length, index, guard=""):
    return f"""#include <stdlib.h>
        int run(int a, int b) {{ {guard}
          if (a > 120 || b > 5) return 1;
          char* p = malloc({length});
          p[{index}] = 1;
          return 0;
        }}"""


def sizes(ranges):
    return [n for lo, hi in ranges for n in range(lo, hi + 1)]


@pytest.mark.parametrize(("length", "index", "faults"), FAULTS)
def test_a_map_is_exact(command, length, index, faults):
    Path("a.c").write_text(program(length, index))
    status, out, _ = command("map", "a.c", "--over", "a=0..130", "--over", "b=0..3", "--format", "json")
    chart = json.loads(out)
    found = {(a, b) for across, (b, _) in chart["faulting"] for a in sizes([across])}
    assert (status, chart["unknown"]) == (1, [])
    assert found == {(a, b) for a in range(121) for b in range(4) if faults(a, b)}


@pytest.mark.parametrize(("length", "index", "faults"), FAULTS[:5])
def test_a_guard_makes_the_entry_safe(length, index, faults):
    (finding,) = fencepost.check_source(program(length, index), language="c").findings
    assert finding.condition and finding.guard
    assert fencepost.check_source(program(length, index, finding.guard), language="c").verdict == "safe"


LAUNCH = """__global__ void k(float* p) {{ p[0] = 1; }}
    void run(int a, int b, int c) {{ {guard}
      if (c > 4000) return;
      float* p; cudaMalloc(&p, 4);
      k<<<{shape}>>>(p);
    }}"""


@pytest.mark.parametrize(
    ("shape", "condition"),
    [
        ("dim3(c, a, b), 32", "(a >= 65536 || b >= 65536)"),
        ("dim3((c + 15) / 16, (a + 15L) / 16, b), 32", "(a > 1048560 || b >= 65536)"),
        ("c, dim3(a, b)", "a * b > 1024"),
        ("c, a, 4L * b", "(a > 1024 || b > 12288)"),
        ("dim3(c, a), 32", "a >= 65536"),
    ],
)
def test_a_launch_is_told_each_limit_that_it_can_pass(shape, condition):
    (finding,) = fencepost.check_source(LAUNCH.format(shape=shape, guard=""), language="cuda").findings
    assert finding.condition == (condition,)
    guarded = fencepost.check_source(LAUNCH.format(shape=shape, guard=finding.guard), language="cuda")
    assert guarded.verdict == "safe" and guarded.kernels


TREE = """__global__ void k(float* out) {{
      extern __shared__ float s[];
      int t = threadIdx.x;
      for (int d = 1; d < blockDim.x; d *= 2) {{ if (t % (2 * d) == 0) s[t] += s[t + d]; __syncthreads(); }}
      out[0] = s[0];
    }}
    void run(int n) {{ {guard}
      if (n < 1 || n > 1024) return;
      float* p; cudaMalloc(&p, 4);
      k<<<1, n, 4 * n>>>(p);
    }}"""
TILED = """__global__ void k(float* p, int w, int h) {{
      int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
      BODY
    }}
    void run(int w, int h) {{ {guard}
      if (w < 1 || h < 1 || w > 8192 || h > 8192) return;
      float* p; cudaMalloc(&p, 4L * w * h);
      k<<<GRID, dim3(32, 8)>>>(p, w, h);
    }}"""


def tiled(body, grid="dim3((w + 31) / 32, (h + 7) / 8)"):
    return TILED.replace("BODY", body).replace("GRID", grid)


@pytest.mark.parametrize(
    ("source", "condition"),
    [
        (TREE, "n is not a power of 2"),
        (tiled("p[y * w + x] = 0;"), "(h % 8 != 0 || w % 32 != 0)"),
        (tiled("if (x < w && y < h) p[x * w + y] = 0;"), "w > h"),
        (tiled("if (4 * x < w && y < h) p[y * w + 4 * x + 3] = 0;"), "w % 4 != 0"),
        (tiled("if (x < w && y < h) p[y * w + x] = 0;", "w / 32"), "w < 32"),
        (tiled("if (!y && x <= w * h) p[x] = 0;", "(w * h + 31) / 32"), "w * h % 32 != 0"),
    ],
    ids=["tree", "no guard", "transposed", "four at a time", "rounded down", "flat"],
)
def test_common_slips_get_their_exact_condition(source, condition):
    (finding,) = fencepost.check_source(source.format(guard=""), language="cuda").findings
    assert finding.condition == (condition,)
    guarded = fencepost.check_source(source.format(guard=finding.guard), language="cuda")
    assert guarded.kernels and not guarded.findings


def test_a_map_covers_every_round_of_an_unrolled_loop(command):
    Path("a.cu").write_text(TREE.format(guard=""))
    chart = json.loads(command("map", "a.cu", "--over", "n=1..300", "--format", "json")[1])
    assert (sizes(chart["faulting"]), chart["unknown"]) == ([n for n in range(1, 301) if n & (n - 1)], [])


@pytest.mark.parametrize("most", [2, 3, 40, 41, 42])
def test_a_site_stands_for_all_that_it_has_met_or_for_none(most):
    first, *others = [Obligation("out-of-bounds", (), str(n), TRUE, None) for n in range(most)]
    marker = first._replace(goal=None, surplus=Surplus(first))
    for other in others:
        marker.surplus.add(other)
    assert in_full([marker]) == ([first, *others] if most <= 40 else [marker])


def test_too_much_shared_memory_has_its_own_advice(command):
    Path("a.cu").write_text(LAUNCH.format(shape="1, 1, 4L * b", guard=""))
    assert "cudaFuncSetAttribute" in command("check", "a.cu")[1]


@pytest.mark.parametrize(
    ("body", "condition"),
    [
        ("t[a - b] = 1;", ("(b > a || a >= b + 8)",)),
        ("if (a < 9) t[7 + a] = 1;", ("a > 0", "a <= 8")),
        ("if (a > 0 && b < 3) t[7L + a] = 1;", ("a > 0", "b <= 2")),
    ],
)
def test_either_end_and_an_option_that_is_set(body, condition):
    source = f"#include <stdlib.h>\nvoid run(int a, int b) {{ int* t = malloc(32); {body} }}"
    (finding,) = fencepost.check_source(source, language="c").findings
    assert finding.condition == condition


def test_no_guard_is_offered_while_a_place_is_undecided():
    source = "int run(int n, int* p) { int a[8] = {0}; return a[n] + p[0]; }"
    (finding,) = fencepost.check_source(source, language="c").findings
    assert (finding.condition, finding.guard) == (("n >= 8",), None)


def test_a_periodic_fault(command):
    (finding,) = fencepost.check(BLOCKS).findings
    assert finding.condition == ("width % 96 is 6 or 7",)
    assert finding.replay == "the host and the guilty thread"  # its struct parameter outlasts the barrier
    _, out, _ = command("map", BLOCKS, "--over", "width=8..400", "--assume", "height == 8", "--format", "json")
    assert json.loads(out)["faulting"] == [[102, 103], [198, 199], [294, 295], [390, 391]]
    assert "8 faulting: 102-103, 198-199" in command("map", BLOCKS, "--over", "width=8..400")[1]


def test_a_threshold_with_the_other_size_pinned(command):
    case = CASES / "swiglu_quant_token_stride.cu"
    (finding,) = fencepost.check(case, assume="hidden == 16384").findings
    assert (finding.witness["tokens"], finding.condition) == (65537, ("tokens > 65536",))
    _, out, _ = command("map", case, "--over", "tokens=1..3000000", "--assume", "hidden == 16384", "--format", "json")
    assert json.loads(out)["faulting"] == [[65537, 2**21]]


def test_a_long_range_whose_guilty_thread_moves(command):
    Path("a.cu").write_text("""
        __global__ void k(float* p, int n) { int i = blockIdx.x * 64 + threadIdx.x; if (i <= n) p[i] = 0; }
        void run(int n) { float* p; cudaMalloc(&p, 4L * n); k<<<n / 64 + 1, 64>>>(p, n); }""")
    chart = json.loads(command("map", "a.cu", "--over", "n=1..1000000000", "--format", "json")[1])
    assert (chart["faulting"], chart["unknown"]) == ([[1, 10**9]], [])


def test_sizes_that_reach_unsupported_code_are_unknown(command):
    Path("a.c").write_text('void run(int n) { if (n > 5 && n < 9) __asm__ volatile("rep stosb" ::: "memory"); }')
    status, out, _ = command("map", "a.c", "--over", "n=0..20", "--format", "json")
    assert (status, json.loads(out)["unknown"], json.loads(out)["safe"]) == (3, [[6, 8]], [[0, 5], [9, 20]])


def test_a_map_of_an_input_of_a_harness(command):
    Path("a.c").write_text('#include <fencepost.h>\nvoid run(void) { int a[9]; a[fencepost_any("i", 2, 12)] = 0; }')
    assert json.loads(command("map", "a.c", "--over", "i=0..20", "--format", "json")[1])["faulting"] == [[9, 12]]


@pytest.mark.parametrize(
    ("over", "message"),
    [(["c=1..2"], "not an input"), (["a=1..2", "a=1..2"], "two different"), (["a=1..2", "b=0..5000"], "limited to")],
)
def test_bad_axes(command, over, message):
    Path("a.c").write_text(program("1", "0"))
    status, _, err = command("map", "a.c", *(f"--over={axis}" for axis in over))
    assert status == 2 and message in err


@given(st.lists(st.integers(0, 40), unique=True), st.lists(st.tuples(st.integers(0, 40), st.integers(0, 9))))
def test_ranges_subtract_as_sets(ends, holes):
    ranges, holes = list(zip(sorted(ends)[::2], sorted(ends)[1::2], strict=False)), [(a, a + n) for a, n in holes]
    assert sizes(without(ranges, holes)) == sorted(set(sizes(ranges)) - set(sizes(holes)))


@pytest.mark.parametrize("flags", [["--over=a=50..50"], ["--over=a=0..99", "--assume=a == 50"]])
def test_a_map_of_one_size(command, flags):
    Path("a.c").write_text(program("41", "a"))
    assert json.loads(command("map", "a.c", *flags, "--format", "json")[1])["faulting"] == [[50, 50]]


def test_a_guard_for_tensors_does_not_refuse_all_that_have_elements():
    source = """#include <torch/extension.h>
        __global__ void k(const float* x, float* y, int d) {
          float row[64]; int i = blockIdx.x;
          for (int j = 0; j < d; j++)
            row[j] = x[(long)i * d + j];
          y[i] = row[0];
        }
        void run(torch::Tensor x) {
          TORCH_CHECK(x.is_contiguous() && x.is_cuda() && x.dim() == 3);
          auto y = torch::empty({x.size(0)}, x.options());
          k<<<x.size(0), 1>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.size(1) * x.size(2));
        }"""
    _, finding = fencepost.check_source(source, language="cuda").findings
    assert finding.condition == ("(x.size(0) >= 2147483648 || x.size(1) * x.size(2) >= 2147483648)",)


@pytest.mark.parametrize(
    ("index", "shape", "condition", "guard"),
    [
        (
            "w * h * (d - 1) + w * (h - 1) + blockIdx.x * blockDim.x + threadIdx.x",
            "(w + t - 1) / t, t",
            "w % t != 0",
            "if (t > 0 && w % t != 0) return;",
        ),
        (
            "((blockIdx.z * 4 + threadIdx.z) * h + blockIdx.y * 8 + threadIdx.y) * w + blockIdx.x * 8 + threadIdx.x",
            "dim3((w + 7) / 8, (h + 7) / 8, (d + 3) / 4), dim3(8, 8, 4)",
            "(w % 8 != 0 || h % 8 != 0 || d % 4 != 0)",
            "if (w % 8 != 0 || h % 8 != 0 || d % 4 != 0) return;",
        ),
    ],
    ids=["a block of any size", "three dimensions"],
)
def test_a_grid_that_is_rounded_up(index, shape, condition, guard):
    source = f"""__global__ void k(float* p, int w, int h, int d) {{ p[{index}] = 0; }}
        void run(int w, int h, int d, int t) {{
          if (w < 1 || h < 1 || d < 1 || t < 1 || w > 512 || h > 512 || d > 512 || t > 1024) return;
          float* p; cudaMalloc(&p, 4L * w * h * d);
          k<<<{shape}>>>(p, w, h, d);
        }}"""
    (finding,) = fencepost.check_source(source, language="cuda").findings
    assert (finding.condition, finding.guard) == ((condition,), guard)


def test_a_guard_names_each_test_once():
    source = tiled("if (x < w && y < h + 7) p[y * w + x] = 0;\n if (y < h) p[y * w + x] = 1;").format(guard="")
    assert {finding.guard for finding in fencepost.check_source(source, language="cuda").findings} == {
        "if (h % 8 != 0 || w % 32 != 0) return;"
    }


def test_an_option_that_is_looked_up_is_named_and_the_others_are_left_out():
    source = """#include <algorithm>
        #include <sstream>
        int number(char** begin, char** end, const std::string& name, int value) {
          char** at = std::find(begin, end, name);
          if (at != end && ++at != end) std::istringstream(*at) >> value;
          return value;
        }
        __global__ void k(float* p) { p[blockIdx.x * 64 + threadIdx.x] = 0; }
        int main(int argc, char** argv) {
          int rounds = number(argv, argv + argc, "-rounds", 10), n = number(argv, argv + argc, "-n", 1024);
          if (std::find(argv, argv + argc, std::string("-v")) != argv + argc) printf("%d rounds", rounds);
          if (n < 1 || n > 100000) return 1;
          float* p; cudaMalloc(&p, n * 4); k<<<(n + 63) / 64, 64>>>(p);
        }"""
    (finding,) = fencepost.check_source(source, language="cuda").findings
    assert (finding.command, finding.condition) == (("-n", "1"), ("argv[-n] % 64 != 0",))
