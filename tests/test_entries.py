import pytest

from fencepost.prover import OutOfTime
from fencepost.symex.run import Run

LAUNCHERS = """
    __global__ void k(int* p) { p[threadIdx.x] = 0; }
    static void inner(int* p) { k<<<1, 4>>>(p); }
    void first() { int* p; cudaMalloc(&p, 16); inner(p); }
    namespace ns { void second() { int* p; cudaMalloc(&p, 16); inner(p); } }
    int unrelated(int n) { return n; }
"""


@pytest.mark.parametrize(
    ("source", "entry", "expected"),
    [
        (LAUNCHERS + "int main() { first(); }", None, ["main"]),
        (LAUNCHERS, None, ["first", "ns::second"]),
        (LAUNCHERS, "second", ["ns::second"]),
        ("static int f() { return 1; } int g() { return f(); } int h() { return 2; }", None, ["g", "h"]),
    ],
    ids=["main", "launchers", "named", "external"],
)
def test_choice_of_entries(checked, source, entry, expected):
    report = checked(source, entry=entry)
    assert (report.entries, report.verdict) == (expected, "safe")


GATHER = "void run(const int* table, float* x, int n) { for (int i = 0; i < n; ++i) x[table[i]] = 0; }"


@pytest.mark.parametrize(
    ("assume", "verdict", "hint"),
    [
        ((), "unknown", "len(table)"),
        (("len(table) >= n", "len(x) == 10"), "unknown", "each(table)"),
        (("len(table) >= n", "len(x) == 10", "each(table) >= 0 && each(table) < len(x)"), "safe", None),
        (("len(table) >= n", "len(x) == 10", "each(table) >= 0 && each(table) <= 10"), "fault", None),
        (("len(table) >= n - 1", "len(x) == 10", "each(table) == 0"), "fault", None),
    ],
)
def test_pointer_parameters(checked, assume, verdict, hint):
    report = checked(GATHER, "a.c", assume=assume)
    assert report.verdict == verdict
    assert hint is None or any(hint in unknown.reason for unknown in report.unknown)


def test_command_line_numbers_are_inputs(checked):
    source = """
        #include <stdlib.h>
        int main(int argc, char** argv) { int a[100]; if (argc != 2) return 1; a[atoi(argv[1]) / 2] = 0; }
    """
    (finding,) = checked(source, "a.c", entry=None).findings
    assert finding.witness == {"argc": 2, "argv[1]": 200}


def test_timeout_keeps_what_was_found(checked, monkeypatch):
    def tick(run):
        if run.hard and run.instr.place and run.instr.place.line > 2:
            raise OutOfTime

    monkeypatch.setattr(Run, "tick", tick)
    report = checked("int run(int n, int m) { int a[4];\n a[n] = 0;\n return a[m]; }", "a.c")
    assert [f.place.line for f in report.findings] == [2]
    assert "time ran out" in report.unknown[0].reason


def test_negative_inputs_on_request(checked):
    source = "void run(int n) { int a[4]; if (n < 4) a[n] = 0; }"
    assert checked(source, "a.c").verdict == "safe"
    assert checked(source, "a.c", allow_negative=True).findings[0].witness["n"] < 0


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("empty-input", "k<<<n, 1>>>();"),
        ("empty-input", "volatile int x = 8 / n;"),
        ("rejection", "if (n == 7) abort();"),
    ],
)
def test_optional_kinds(checked, kind, body):
    source = f"__global__ void k() {{}}\nvoid run(int n) {{ {body} }}"
    assert checked(source).verdict == "safe"
    assert [f.kind for f in checked(source, enable=frozenset([kind])).findings] == [kind]


def test_memory_limit_bounds_the_inputs(checked):
    source = "#include <stdlib.h>\nvoid run(long n) { char* p = malloc(n + 1ul); p[(int)n] = 0; }"
    assert checked(source, "a.c").findings[0].witness == {"n": 2**31}
    assert checked(source, "a.c", max_memory=2**30).verdict == "safe"
