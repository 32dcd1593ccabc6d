"""A check that is cut short counts the accesses of the kernels that it has not finished, and proves none of them."""

import json

import pytest

from fencepost import findings
from fencepost.prover import OutOfTime
from fencepost.render import json as json_report
from fencepost.render import text

SOURCE = """
__global__ void early(float* p, int n) { if (threadIdx.x < n) p[threadIdx.x] = 1; }
__device__ void set(float& own) { own = 1; }
__global__ void late(float* p, int n) { float own[2]; set(own[0]); if (threadIdx.x < n) p[threadIdx.x] += own[0]; }
void finish(float* p, int n) { late<<<1, 32>>>(p, n); }
void run(int n) {
  float* p;
  auto pointer = late;
  cudaMalloc(&p, n * sizeof(float));
  %s
}
"""
EARLY, CUT = "early<<<1, 32>>>(p, n);", "((void (*)())p)();"


@pytest.mark.parametrize(
    ("body", "unfinished", "counts"),
    [
        (f"{EARLY} finish(p, n); {CUT}", [], (2, 2)),
        (f"{EARLY} {CUT} finish(p, n);", ["late"], (1, 2)),
        (f"{EARLY} {CUT} {EARLY}", ["early"], (0, 1)),
        (f"for (int i = 0; i < n; i++) {{ {EARLY} {CUT} }}", ["early"], (0, 1)),
        (f"{CUT} pointer<<<1, 32>>>(p, n);", ["late"], (0, 1)),
    ],
)
def test_what_may_run_after_a_cut_is_not_proved(checked, body, unfinished, counts):
    report = checked(SOURCE % body)
    assert report.verdict == "unknown"
    assert json.loads(json_report.render(report))["unfinished_kernels"] == unfinished
    assert (report.device_settled, report.device_accesses) == counts
    assert ("before the last launch of" in text.render(report)) == bool(unfinished)


@pytest.mark.parametrize(("others", "unfinished"), [("", []), ("kept = start;", ["fill"])])
def test_what_follows_a_call_through_an_unknown_pointer_is_checked(checked, others, unfinished):
    report = checked(f"""
        __global__ void fill(float* p) {{ p[threadIdx.x] = 1; }}
        static void start(float* p) {{ fill<<<1, 32>>>(p); }}
        static void (*kept)(float*);
        void (*plugin())();
        void run() {{ float* p; {others} plugin()(); cudaMalloc(&p, 128); start(p); }}
        """)
    assert [unknown.reason for unknown in report.unknown] == ["the function that this pointer calls is not known"]
    assert (report.unfinished, report.device_settled) == (unfinished, 1 - len(unfinished))


def test_a_kernel_that_a_kernel_launches_through_an_unknown_pointer_is_not_finished(checked):
    report = checked("""
        __global__ void child(float* p) { p[threadIdx.x] = 1; }
        typedef void (*Kernel)(float*);
        __global__ void parent(float* p) {
          Kernel* table = (Kernel*)p;
          table[threadIdx.x] = child; __syncthreads(); table[1]<<<1, 8>>>(p);
        }
        void run() { float* p; cudaMalloc(&p, 128); parent<<<1, 2>>>(p); }
        """)
    assert (report.verdict, report.unfinished) == ("unknown", ["child"])


def test_a_count_that_is_cut_short_loses_no_finding(checked, monkeypatch):
    def too_slow(*_):
        raise OutOfTime

    monkeypatch.setattr(findings, "access_places", too_slow)
    report = checked(SOURCE % f"early<<<1, 32>>>(p, n + 1); {CUT} finish(p, n);")
    assert (len(report.findings), report.unfinished) == (1, ["early", "late"])
    assert any("were counted" in unknown.reason for unknown in report.unknown)
