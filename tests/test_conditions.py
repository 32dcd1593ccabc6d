"""Conditions, guards and maps against enumeration."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fencepost
from fencepost.results import without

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
