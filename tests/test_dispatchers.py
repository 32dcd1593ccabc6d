"""Calls of a slow dispatcher, which are put off and checked together. Here every dispatcher counts as slow."""

import pytest
from proofs import leave_proofs_alone
from variants import assert_both_versions, outcome, versions

from fencepost.symex import preconditions
from fencepost.symex.pace import Pace

PROGRAM = """
__constant__ int limit; __device__ int mark;
template <int B> __global__ void pass(int* in, int* out, int n) {
  __shared__ int tile[B];
  int i = blockIdx.x * B + threadIdx.x;
  tile[threadIdx.x] = 0;
  %s
}
#define CASE(B) case B: pass<B><<<blocks, threads>>>(in, out, n); break;
void launch(int n, int blocks, int threads, int* in, int* out) {
  %s
  switch (threads) { CASE(1) CASE(2) CASE(4) CASE(8) CASE(16) CASE(32) CASE(64) CASE(128) }
}
void run(int n, int t, int m) {
  if (n < 1 || n > 1000 || t < 1) return;
  int *a, *b, blocks = (n - 1) / t + 1;
  cudaMalloc(&a, 4 * n); cudaMalloc(&b, 4 * n);
  launch(n, blocks, t, a, b);
  %s
}
"""
COPY = "if (i < n) out[i] = in[i];"
AGAIN = "launch(n, blocks, t, a, b);"
CASES = {
    "a short buffer at one call": (COPY, "", "launch(n, blocks, t, a, b + «1|0»);"),
    "a buffer that is halved": (COPY, "", "launch(«n|n / 2», blocks, t, a + n / 2, b);"),
    "a grid that one call rounds up": (
        "if (!threadIdx.x) out[blockIdx.x] = 0;",
        "",
        "launch(n, blocks + «1|0», t, a, b);",
    ),
    "a place before the pointer": ("out[«-1|0»] = 0;", "", AGAIN),
    "one buffer twice": (
        "in[0] = 0; out[0] = 5000; tile[in[0]] = 0;",
        "",
        AGAIN + "launch(n, blocks, t, a, «a|b»); launch(n, blocks, t, a, «a|b»);",
    ),
    "constant memory that changes": (
        "out[limit] = 0;",
        "",
        "int k = n - «0|1»; cudaMemcpyToSymbol(limit, &k, 4);" + AGAIN,
    ),
    "an index that a call leaves in a buffer": (
        "out[0] = n;",
        "",
        "int k = 0; cudaMemcpy(b, &k, 4, cudaMemcpyHostToDevice);"
        + AGAIN
        + "cudaMemcpy(&k, b, 4, cudaMemcpyDeviceToHost); if (k >= 0 «|&& k < n») cudaMemset(a + k, 0, 4);",
    ),
    "an index that a call leaves in a variable": (
        "mark = n - «0|1»;",
        "",
        AGAIN + "if (t == 1) { int k; cudaMemcpyFromSymbol(&k, mark, 4); cudaMemset(a + k, 0, 4); }",
    ),
    "a call in a loop": (COPY, "", "for (int r = 0; r < m; r++) launch(«r|r % n», blocks, t, a, b);"),
    "a test that only some calls pass": ("out[n / 2 + «n % 2|0»] = 0;", "if (n > 500) exit(1);", AGAIN),
}
OTHER_KINDS = {
    "use-after-free": (COPY, "", "«cudaFree(b);|»" + AGAIN + AGAIN),
    "null-pointer": (COPY, "", "launch(n, blocks, t, «nullptr|a», b); launch(n, blocks, t, «nullptr|a», b);"),
    "misaligned": (
        "if (n > 3) *(int2*)out = make_int2(0, 0);",
        "",
        "if (n > 9) launch(n - 2, blocks, t, a, b + «1|2»);",
    ),
    "integer-overflow of an argument": (COPY, "", "if (m < «70000|9999») launch(n, m * m / 9999 + 1, 1, a, b);"),
    "integer-overflow in an earlier round": (
        COPY,
        "",
        "for (int r = 0, k = 1; r < m; r++, k = «k * 65536 + 1|k % 9 + 1») if (k > 0) launch(n, k, 1, a, b);",
    ),
    "invalid-launch": (COPY, "", "launch(n, blocks «- 1|», t, a, b);"),
    "integer-overflow": (
        "int k = in[0]; if (k >= 0 && k < n) out[k] = 0;",
        "",
        "int k = «m * m|m»; cudaMemcpy(a, &k, 4, cudaMemcpyHostToDevice);" + AGAIN,
    ),
}


@pytest.fixture(autouse=True)
def slow_dispatchers(monkeypatch):
    monkeypatch.setattr(Pace, "puts_off", lambda pace, dispatcher: True)


@pytest.fixture
def no_time_for_each(monkeypatch):
    monkeypatch.setattr(preconditions, "_check_alone", lambda *_: False)


@pytest.mark.parametrize("parts", CASES.values(), ids=CASES)
def test_faults_are_found_and_repairs_proved(checked, parts):
    assert_both_versions(checked, PROGRAM % parts)


@pytest.mark.parametrize(("kind", "parts"), OTHER_KINDS.items(), ids=OTHER_KINDS)
def test_faults_of_other_kinds(checked, kind, parts):
    assert_both_versions(checked, PROGRAM % parts, kind.split()[0])


@pytest.mark.parametrize("parts", [*CASES.values(), *OTHER_KINDS.values()], ids=[*CASES, *OTHER_KINDS])
def test_the_shared_check_alone_proves_no_faulty_program(checked, monkeypatch, no_time_for_each, parts):
    leave_proofs_alone(monkeypatch.setattr)
    assert checked(versions(PROGRAM % parts)[0]).verdict == "unknown"


def test_each_kernel_is_run_once_for_all_calls(checked, explored):
    later = "for (int k = n; k > 1; k = (k + 1) / 2) launch(k, (k - 1) / t + 1, t, b, a);" + AGAIN
    report = checked(PROGRAM % (COPY, "", later))
    assert (report.verdict, explored(), len(report.kernels)) == ("safe", 8, 8)
    assert (report.device_accesses, report.device_settled) == (3, 3)
    assert not report.final


def test_what_one_call_spoils_is_all_that_stays_open(checked, monkeypatch, no_time_for_each):
    leave_proofs_alone(monkeypatch.setattr)
    report = checked(PROGRAM % (COPY, "", "launch(n, blocks, t, a, b + 1);"))
    assert outcome(report) == [
        "the access may leave its object; time ran out before each call of `launch` was checked alone; raise --timeout"
    ]
    assert (report.device_accesses, report.device_settled) == (3, 2)


def test_a_call_that_is_never_checked_leaves_its_kernels_unfinished(checked, no_time_for_each):
    report = checked(PROGRAM % (COPY, "", ""))
    assert outcome(report) == ["time ran out in `launch`, which was not checked to its end; raise --timeout"]
    assert (len(report.unfinished), report.device_settled) == (8, 0)


def test_an_argument_may_wrap_if_it_is_no_size(checked):
    assert checked(PROGRAM % ("out[0] = n > 5;", "", "launch(m * m, blocks, t, a, b);")).verdict == "safe"


@pytest.mark.parametrize("effect", ["cudaFree(in);", "static int calls; n += calls++;", "cudaMalloc(&out, 1);"])
def test_a_function_that_does_more_than_launch_is_not_put_off(checked, no_time_for_each, effect):
    assert checked(PROGRAM % (COPY, effect, AGAIN)).verdict == "fault"


def test_nor_is_one_whose_kernels_reach_a_variable_through_a_table(checked, no_time_for_each):
    source = "__device__ int hidden; __device__ int* const table[] = {&hidden, &hidden};" + PROGRAM % (
        "out[*table[n % 2]] = 0;",
        "",
        "cudaMemcpyToSymbol(hidden, &n, 4);" + AGAIN,
    )
    assert checked(source).verdict == "fault"


def test_the_shared_check_rules_out_no_place_before_a_pointer_into_a_buffer(checked, monkeypatch):
    leave_proofs_alone(monkeypatch.setattr)
    monkeypatch.setattr("fencepost.findings.Ledger._may_need_contents", lambda *_: False)
    body = "out[i - 1] = 0; tile[i < 2 ? i - «1|i» : 0] = 0;"
    calls = "if (n > 300) { launch(n, 200, 1, a, b + 1); launch(n, 200, 1, a, b + 3); }"
    source = (PROGRAM % (body, "", calls)).replace(AGAIN, "")
    assert [checked(text).verdict for text in versions(source)] == ["unknown", "safe"]


def test_the_host_inherits_an_overflow_that_a_kernel_of_the_shared_check_stores(checked, monkeypatch, no_time_for_each):
    leave_proofs_alone(monkeypatch.setattr)
    use = "int k; cudaMemcpy(&k, b, 4, cudaMemcpyDeviceToHost); if (k >= 0 && k < n) cudaMemset(a + k, 0, 4);"
    source = PROGRAM % ("out[0] = n * n * n «* n|»;", "", AGAIN + use)
    assert [checked(text).verdict for text in versions(source)] == ["unknown", "safe"]
