"""Checks that are short of time. The clock is taken out: each test says which part is slow."""

import itertools
import math
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from proofs import leave_proofs_alone
from variants import assert_both_versions, versions

from fencepost.config import Options
from fencepost.ir.nodes import short_title
from fencepost.pipeline import check
from fencepost.symex import integers, omissions
from fencepost.symex.operations import HANDLERS
from fencepost.symex.pace import Pace, Part
from fencepost.symex.run import Run
from fencepost.witness.confirm import Confirmer, Verdict

KERNELS = """
__global__ void slow(int* sizes) { sizes[0] = 1000; }
__global__ void later(float* p, int n) { if (threadIdx.x < n) p[threadIdx.x] = 1; }
struct Job { int n; float* p; };
int peek(const Job* job) { return job->n; }
void grow(Job* job) { job->n += 1; }
void drop(const Job* job) { cudaFree(job->p); }
void run(int n, int m) {
  if (n > 1000) return;
  Job job = {n};
  cudaMalloc(&job.p, n * sizeof(float));
  %s
  later<<<1, 1024>>>(job.p, job.n);
}
"""


@pytest.fixture
def haste(monkeypatch):
    monkeypatch.setattr(Pace, "hasty_from", property(lambda pace: -math.inf, lambda pace, moment: None), raising=False)
    monkeypatch.setattr(Pace, "prod", lambda pace, now: None)


@pytest.fixture
def slow_host(monkeypatch):
    """Every call and loop that launches nothing is left out."""
    monkeypatch.setattr(
        omissions,
        "_attempt",
        lambda run, key, blocks, explore, *_: (
            explore() if omissions.remainder.may_launch(run.program, blocks) else None
        ),
    )
    real = omissions.call
    monkeypatch.setattr(
        omissions,
        "call",
        lambda run, function, calls, invoke: (
            real(run, function, calls, invoke) if function.place and function.place.in_user_code else invoke(calls)
        ),
    )


@pytest.fixture
def slow_kernel(monkeypatch):
    @contextmanager
    def kernel(pace, function):
        yield -math.inf if short_title(function.title) == "slow" else pace.deadline

    monkeypatch.setattr(Pace, "kernel", kernel)


def test_a_fault_after_a_slow_kernel_is_found(checked, slow_kernel):
    report = checked(KERNELS % "int* sizes; cudaMalloc(&sizes, 4); slow<<<1, 1>>>(sizes); job.n++;")
    assert [finding.line for finding in report.findings] == [3]
    assert [u.reason.partition(",")[0] for u in report.unknown] == ["time ran out in `slow`"]
    assert report.unfinished == ["slow"] and not report.final
    assert (report.device_settled, report.device_accesses) == (1, 2)


def test_a_slow_kernel_may_have_written_its_buffers(checked, slow_kernel):
    body = "int* sizes; cudaMallocManaged(&sizes, 4); *sizes = n; slow<<<1, 1>>>(sizes); job.n = *sizes;"
    assert list(checked(KERNELS % body).marks.items())[-1][1] != "proved"
    assert checked(KERNELS % body.replace("job.n = *sizes;", "")).device_settled == 1


@pytest.mark.parametrize(
    ("body", "is_proved"),
    [
        ("peek(&job);", True),
        ("int own[8]; for (int i = 0; i < m; i++) own[i & 7] = job.n;", True),
        ("grow(&job);", False),
        ("drop(&job);", False),
        ("for (int i = 0; i < m; i++) job.n++;", False),
        ("int k = n; for (int i = 0; i < m; i++) k++; job.n = k;", False),
    ],
)
def test_a_slow_part_of_the_host_may_have_done_all_that_it_could(checked, slow_host, body, is_proved):
    report = checked(KERNELS % body)
    (found,) = (state for place, state in report.marks.items() if place.line == 3)
    assert (found == "proved") == is_proved
    assert report.verdict != "safe" and report.unfinished == []
    assert any(u.reason.startswith("time ran out in") for u in report.unknown)


def test_the_innermost_slow_part_that_launches_nothing_is_rushed_and_then_given_up():
    pace = Pace((now := time.monotonic()) + 100, kernels=1)
    outer, inner, fresh = (omissions.Part(now + start, lambda: False, key=start) for start in (0, 1, 49))
    pace.parts = [outer, inner, fresh]
    pace.prod(now + 20)
    assert not pace.is_rushed(now + 20)
    pace.prod(now + 45)
    pace.parts[1] = inner = inner._replace(start=now + 2)  # in a later pass
    assert pace.is_rushed(now + 45)
    with pytest.raises(omissions.TooSlow) as slow:
        pace.prod(now + 50)
    assert slow.value.part is inner
    pace.parts = [outer._replace(launches=lambda: True)]
    assert not pace.is_rushed(now + 50)
    pace.prod(now + 90)


def test_a_file_that_keeps_being_slow_is_given_up_where_it_is_entered():
    pace = Pace((now := time.monotonic()) + 100, kernels=1)
    pace.parts = [omissions.Part(now, lambda: False, file) for file in ("own.cpp", "parser.h", None)]
    pace.slow_files["parser.h"] = 2
    pace.prod(now + 1)
    pace.slow_files["parser.h"] = 3
    with pytest.raises(omissions.TooSlow) as slow:
        pace.prod(now + 1)
    assert slow.value.part is pace.parts[1]


@pytest.mark.parametrize("rushed_from", [math.inf, -math.inf])
@pytest.mark.parametrize(
    "case", sorted((Path(__file__).parent / "cases").glob("*.c*"))[::6], ids=lambda case: case.stem
)
def test_haste_proves_no_faulty_case_and_refutes_no_repair(case, haste, rushed_from, monkeypatch):
    monkeypatch.setattr(Pace, "rushed_from", property(lambda _: rushed_from, lambda *_: None), raising=False)
    faulty, fixed = (
        check(Options(files=(case,), entry="run", defines=defines, cache=False, timeout=8))
        for defines in ((), ("FIXED",))
    )
    assert faulty.verdict != "safe" and fixed.verdict != "fault"


def test_haste_still_settles_plain_code_but_its_report_is_not_stored(checked, haste):
    faulty, fixed = map(checked, versions(KERNELS % "«job.n++;|»"))
    assert (faulty.verdict, fixed.verdict) == ("fault", "safe")
    assert not faulty.final


def test_what_follows_a_recursion_with_no_summary_is_checked(checked):
    report = checked(
        """
        int depth(const int* p, int n) { int own = *p; return n ? depth(&own, n - 1) + 1 : 0; }
        __global__ void fill(float* p) { p[threadIdx.x] = 1; }
        void run(int n) {
          float* p; int one = 1;
          cudaMalloc(&p, 32 * sizeof(float));
          depth(&one, n);
          fill<<<1, 32>>>(p);
        }
        """
    )
    assert [unknown.reason.partition(" (")[0] for unknown in report.unknown] == ["recursion with no small bound"]
    assert (report.device_settled, report.device_accesses) == (1, 1)


def test_in_haste_a_kernel_that_launches_itself_is_finished(checked, haste):
    report = checked("""
        __global__ void split(float* a, int depth) {
          a[threadIdx.x] = 0;
          if (depth < 20) split<<<1, 4>>>(a, depth + 1);
        }
        void run() { float* a; cudaMalloc(&a, 16); split<<<1, 4>>>(a, 0); }""")
    assert (report.verdict, report.unfinished) == ("safe", [])


def test_the_rounds_of_a_hash_keep_only_their_width(checked):
    rounds = "a = (a ^ b) + ((a >> 7) | (b << 25)); b = (a & b) ^ (b >> 3) ^ (a << 9);" * 40
    source = f"""
        void run(unsigned a, unsigned b) {{ char table[«255|256»]; {rounds} a |= 255; table[(a ^ b ^ b) & 255] = 1; }}
    """
    faulty, fixed = (checked(version, "a.c") for version in versions(source))
    assert faulty.verdict != "safe" and fixed.verdict == "safe"


def test_haste_summarises_a_loop_whose_buffers_stay_in_their_round(checked, haste, explored):
    body = "for (int i = 1; i < 40; i++) { float* p; cudaMalloc(&p, 4 * i); later<<<1, 64>>>(p, i); cudaFree(p); }"
    assert checked(KERNELS % body).verdict == "safe"
    assert 0 < explored() < 10


def test_a_loop_that_launches_through_a_pointer_is_not_given_up(checked, slow_host):
    report = checked("""
        __global__ void fill(float* p) { p[threadIdx.x] = 1; }
        void start(float* p) { fill<<<1, 33>>>(p); }
        void (*starts[])(float*) = {start};
        void run(int n) { float* p; cudaMalloc(&p, 128); for (int i = 0; i < n; i++) starts[0](p); }
        """)
    assert [finding.line for finding in report.findings] == [2]


def test_merged_paths_each_keep_their_limit_of_shared_memory(checked, haste):
    source = """
        __global__ void k() {}
        void run(int n) {
          if (n > 90000) return;
          if (n > «50000|40000») cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, n);
          k<<<1, 1, n>>>();
        }"""
    assert_both_versions(checked, source, "invalid-launch")


def test_a_loop_on_constants_gives_its_exact_result(checked, haste):
    source = """
        void run() {
          int size = 2016, bit; char table[«1024|1025»];
          for (bit = 31; bit >= 0; bit--) if (size & (1u << bit)) break;
          table[1u << bit] = 0;
        }"""
    assert_both_versions(checked, source)


def test_one_witness_is_tried_on_the_launches_that_follow(checked, monkeypatch):
    """The first search is the only one that there is time for."""
    real, asked = Confirmer.settle, []
    monkeypatch.setattr(
        Confirmer, "settle", lambda *args: Verdict(doubt="late") if asked.append(1) or asked[1:] else real(*args)
    )
    kernels = "".join(f"__global__ void k{n}(float* p) {{ p[threadIdx.x] = 1; }}\n" for n in range(16))
    guarded = "__global__ void rare(float* p, int n) { if (n == 77) p[n] = 1; }\n"
    launches = "".join(f"k{n}<<<1, 8>>>(p);" for n in range(16))
    report = checked(
        f"{kernels}{guarded}void run(int n) {{ float* p; cudaMalloc(&p, 4L * n); {launches} rare<<<1, 1>>>(p, n); }}"
    )
    assert [finding.line for finding in report.findings] == list(range(1, 17))
    assert [unknown.place.line for unknown in report.unknown] == [17]


def test_in_haste_a_loop_expects_its_kernel_to_write_what_the_devices_variables_lead_to(checked, haste, explored):
    report = checked("""
        __constant__ int* counts;
        __global__ void count() { counts[threadIdx.x]++; }
        void run(int n) {
          int* p; cudaMalloc(&p, 128); cudaMemset(p, 0, 128); cudaMemcpyToSymbol(counts, &p, sizeof p);
          for (int i = 0; i < n; i++) count<<<1, 32>>>();
        }""")
    assert (report.verdict, explored()) == ("safe", 1)


def test_a_function_that_was_too_slow_twice_is_not_tried_again(checked, monkeypatch):
    real = omissions._attempt

    def slow_at_first(run, key, *rest):
        if len(run.left_out) < 2 and getattr(key[1], "title", "").startswith("peek"):
            run.left_out.add(key)
        return real(run, key, *rest)

    monkeypatch.setattr(omissions, "_attempt", slow_at_first)
    report = checked(KERNELS % "peek(&job);\npeek(&job);\npeek(&job);")
    assert [u.reason.partition(",")[0] for u in report.unknown] == ["time ran out in `peek`"] * 3
    assert report.device_settled == 1


def test_a_fault_that_only_follows_from_a_failed_read_is_not_reported(checked):
    report = checked("""
        __global__ void k(const int* at, float* p, int i) {
          int one = at[i];
          p[100 / (one * one % 7 + 1) / 100 * 9] = 0;
        }
        void run(int n) {
          int* at; float* p; cudaMalloc(&at, 4L * n); cudaMalloc(&p, 4);
          int* ones = new int[n]; for (int i = 0; i < n; i++) ones[i] = 1;
          cudaMemcpy(at, ones, 4L * n, cudaMemcpyHostToDevice);
          k<<<1, 1>>>(at, p, 0);
        }""")
    assert [finding.line for finding in report.findings] == [3]


def test_a_narrowed_word_of_a_buffer_may_go_into_a_hash(checked):
    source = """
        __constant__ unsigned table[«255|256»];
        __global__ void number(unsigned short* words) { words[blockIdx.x] = blockIdx.x; }
        __global__ void mix(const unsigned short* words, unsigned* out) {
          unsigned a = words[0] + 0x6a09e667u, b = words[1] + 0xbb67ae85u;
          #define ROUND a ^= (b << 5) | (b >> 27); b ^= (a << 13) | (a >> 19); a += b;
          ROUND ROUND ROUND ROUND ROUND ROUND
          out[0] = table[(a ^ b) >> 24 | (threadIdx.x ? 255 : 0)];
        }
        void run() {
          unsigned short* words; unsigned* out;
          cudaMalloc(&words, 2 * 70000); cudaMalloc(&out, 4);
          number<<<70000, 1>>>(words);
          mix<<<1, 2>>>(words, out);
        }"""
    assert checked(versions(source)[1]).verdict == "safe"
    assert checked(versions(source)[0], timeout=3).verdict != "safe"


def test_in_haste_a_flag_that_the_kernel_sets_is_not_taken_for_constant(checked, haste):
    source = """
        __global__ void k(int* flag, int* out) { if (threadIdx.x == 0) *flag = «4|3»; __syncthreads(); out[*flag] = 0; }
        void run() {
          int *flag, *out, zero = 0;
          cudaMalloc(&flag, 4); cudaMalloc(&out, 16);
          cudaMemcpy(flag, &zero, 4, cudaMemcpyHostToDevice);
          k<<<1, 2>>>(flag, out);
        }"""
    assert checked(versions(source)[0]).verdict != "safe"


def test_a_store_among_many_cells_changes_those_that_it_may_hit(checked):
    cells = "".join(f"s.at[{n}] = {n % 4};" for n in range(40))
    source = f"""
        void run(int n, int m) {{
          struct {{ int at[40]; }} s; char few[4];
          {cells}
          if (m > 20 || n >= m || n < 10) return;
          s.at[n] = 4;
          few[s.at[9]] = few[s.at[«19|20»]] = 0;
        }}"""
    assert_both_versions(checked, source, name="a.c")


def test_a_place_that_keeps_failing_hides_neither_its_proofs_nor_other_faults(checked, monkeypatch):
    monkeypatch.setattr("fencepost.symex.run._CROWD", -1)
    monkeypatch.setattr("fencepost.symex.run._STUBBORN", 0)
    source = """
        void run(int w, int h, int x, int y) {
          if (w > 999 || h > 999 || x >= w || y «>|>=» h) return;
          char p[w * h + 1];
          p[y * w + x] = 0;
        }"""
    assert_both_versions(checked, source, name="a.c")


def test_in_haste_a_throw_is_kept_apart_from_a_return(checked, haste):
    source = """
        #include <stdexcept>
        __global__ void clear(float* p, int n) { if (threadIdx.x «<=|<» n) p[threadIdx.x] = 0; }
        void verify(int n) { if (n < 1 || n > 99) throw std::runtime_error("size"); }
        void run(int n) {
          try {
            verify(n);
            float* p;
            cudaMalloc(&p, 4 * n);
            clear<<<1, 128>>>(p, n);
          } catch (std::exception&) {}
        }"""
    assert_both_versions(checked, source)


def test_a_use_of_a_reported_overflow_is_not_left_open(checked, monkeypatch):
    real = Confirmer.settle
    monkeypatch.setattr(
        Confirmer, "settle", lambda own, *args: Verdict(doubt="no time") if own.sighted else real(own, *args)
    )
    report = checked("""
        __global__ void k(char* p, long at) { p[at] = 0; }
        void run(int rows, int pitch, int way) {
          char* p; cudaMalloc(&p, 1L * rows * pitch + 1);
          int end = rows * pitch;
          if (way == 1) k<<<1, 1>>>(p, end);
          else cudaMemset(p, 0, end);
        }""")
    assert ([finding.cause.line for finding in report.findings], report.unknown) == ([5], [])


def test_a_slow_part_of_a_deep_run_loses_only_what_it_writes(checked, monkeypatch):
    def prod(run):
        if run.deep and run.frames and run.frames[-1][0].title.startswith("tally"):
            raise omissions.TooSlow(run.pace.parts[-1])

    monkeypatch.setattr(Run, "keep_pace", prod)
    source = """
        struct Mesh { int n; int* next; int* counts; };
        __global__ void walk(const int* next, float* p, int n) { if (threadIdx.x < n) p[next[threadIdx.x]] = 0; }
        void tally(Mesh* m) { m->counts = new int[m->n]; for (int i = 0; i < m->n; i++) m->counts[i] = i; }
        void run(int n) {
          if (n > 1000 || !n) return;
          Mesh m = {n}; float* p;
          cudaMallocManaged(&m.next, 4 * n); cudaMalloc(&p, 4 * n);
          for (int i = 0; i < n; i++) m.next[i] = «i + 1|(i + 1) % n»;
          tally(&m);
          walk<<<1, 1024>>>(m.next, p, m.n);
        }"""
    assert_both_versions(checked, source)


@pytest.mark.parametrize(("slow_index", "lines"), [("0", []), ("next[0]", [2])])
def test_a_deep_run_that_leaves_out_a_kernel_still_proves_the_rest(checked, monkeypatch, slow_index, lines):
    real = omissions.kernel

    def kernel(run, host, function, *rest):
        run.left_out.update([function] * (run.deep and function.title.startswith("slow")))
        return real(run, host, function, *rest)

    monkeypatch.setattr(omissions, "kernel", kernel)
    source = f"""
        __global__ void slow(const int* next, float* p) {{ p[{slow_index}] = 0; }}
        __global__ void walk(const int* next, float* p, int n) {{ if (threadIdx.x < n) p[next[threadIdx.x]] = 0; }}
        void run(int n) {{
          if (n > 1000 || !n) return;
          int* next; float* p;
          cudaMallocManaged(&next, 4 * n); cudaMalloc(&p, 4 * n);
          for (int i = 0; i < n; i++) next[i] = (i + 1) % n;
          walk<<<1, 1024>>>(next, p, n);
          slow<<<1, 1>>>(next, p);
        }}"""
    assert [unknown.place.line for unknown in checked(source).unknown] == lines


def test_a_nest_with_bounds_in_an_array_runs_its_body_a_few_times(checked, monkeypatch, tmp_path):
    (tally := tmp_path / "tally").touch()
    real = integers.divide

    def counted(*args):
        tally.write_text(tally.read_text() + "|")
        return real(*args)

    monkeypatch.setitem(HANDLERS, "sdiv", (counted, HANDLERS["sdiv"][1]))
    loops = "".join(f"for (int i{n} = 0; i{n} < sizes[{n}]; i{n}++)" for n in range(5))
    source = f"void run(int n) {{ int sizes[] = {{n, n, n, n, n}}; float a[2]; {loops} a[i4 / 7 % 2] = 0; }}"
    assert checked(source, "nest.cpp").verdict == "safe"
    assert len(tally.read_text()) < 3**4


@pytest.mark.parametrize(("affords", "launches"), [(True, 3), (False, 2)])
def test_paths_are_merged_once_one_has_been_slow_in_a_loop(checked, explored, monkeypatch, affords, launches):
    monkeypatch.setattr(Pace, "affords", lambda pace, seconds: affords)
    source = """
        __global__ void fill(float* p, int n) { if (threadIdx.x < n) p[threadIdx.x] = 0; }
        void run(int mode, int steps) {
          float* p; cudaMalloc(&p, 4 * «23|24»);
          int n = 8;
          if (mode == 1) n = 16; else if (mode == 2) n = 24;
          for (int i = 0; i < steps; i++) fill<<<1, 32>>>(p, n);
        }"""
    faulty, fixed = versions(source)
    assert (checked(fixed).verdict, explored()) == ("safe", launches)
    assert checked(faulty).verdict == "fault"


def test_paths_are_merged_once_a_later_one_has_been_slow_in_a_loop(checked, monkeypatch):
    answers = itertools.cycle([True, False])
    monkeypatch.setattr(Pace, "affords", lambda pace, seconds: next(answers))
    source = """
        void run(int mode, int steps) {
          int a[«31|32»], n = 3;
          if (mode == 1) n = 7; else if (mode == 2) n = 15; else if (mode == 3) n = 31;
          for (int i = 0; i < steps; i++) { a[n] = 0; n = i % 8; }
        }"""
    assert [checked(text, "a.c").verdict for text in versions(source)] == ["fault", "safe"]


def test_under_one_deadline_the_entry_with_fewer_launches_goes_first(checked, monkeypatch, tmp_path):
    (tally := tmp_path / "tally").touch()
    real = omissions.kernel

    def noted(run, host, function, *rest):
        tally.write_text(tally.read_text() + short_title(function.title))
        return real(run, host, function, *rest)

    monkeypatch.setattr(omissions, "kernel", noted)
    source = """
        __global__ void a() {}
        __global__ void b() {}
        __global__ void c() {}
        void heavy() { a<<<1, 1>>>(); b<<<1, 1>>>(); }
        void light() { c<<<1, 1>>>(); }"""
    report = checked(source, entry=None, timeout=60, jobs=1)
    assert (tally.read_text(), report.entries) == ("cab", ["heavy", "light"])


def test_in_haste_a_librarys_short_recursion_is_followed(checked, haste):
    report = checked("""
        #include <memory>
        struct Outer { std::shared_ptr<int> inner = std::make_shared<int>(); };
        __global__ void fill(char* p) { *p = 0; }
        void run() { std::make_shared<Outer>(); char* p; cudaMalloc(&p, 1); fill<<<1, 1>>>(p); }""")
    assert report.verdict == "safe"


@pytest.mark.parametrize(("launches", "is_hasty"), [(False, False), (True, True)])
def test_a_slow_reference_does_not_hurry_the_launches_after_it(launches, is_hasty):
    pace = Pace((now := time.monotonic()) + 1e6, kernels=1)
    pace.hasty_from = now - 1
    pace.parts.append(part := Part(now - 1e6, lambda: launches))
    pace.leave(part)
    assert (pace.hasty_from < now) == is_hasty


def test_a_quick_part_that_has_often_run_gives_the_host_no_more_time():
    pace = Pace((now := time.monotonic()) + 1e6, kernels=1)
    pace.hasty_from, pace.spent_on["helper"] = now - 1, 1e6
    pace.parts.append(part := Part(now - 1e6, lambda: False, key="helper"))
    pace.leave(part)
    assert pace.hasty_from < now


def test_a_loop_whose_divisor_may_be_1_is_not_unrolled_for_long(checked, explored):
    source = """
        __global__ void k(char* p, int n) { if (threadIdx.x < n) p[threadIdx.x] = 0; }
        int fold(char* p, int s, int t) { for (; s > 1; s = (s - 1) / t + 1) k<<<1, 64>>>(p, s); return s; }
        void run(int n, int t) { if (n < 1 || t < 1) return; char* p; cudaMalloc(&p, n); fold(p, n, t); }"""
    assert (checked(source).verdict, explored() < 9) == ("safe", True)


def test_in_haste_a_launch_from_itself_on_a_pointer_that_was_tested_for_null(checked, haste):
    source = """
        __device__ char* slot(char* pool, int* taken) { int n = atomicAdd(taken, 1);
          return n > 9 ? nullptr : pool + (n & 7); }
        __global__ void k(char* own, char* pool, int* taken, int depth) {
          *own = 0;
          char* next = slot(pool, taken);
          if (depth > 0 && next != nullptr) k<<<1, 2>>>(next, pool, taken, depth - 1);
        }
        void run(int depth) {
          char* pool; int* taken;
          cudaMalloc(&pool, «5|8»), cudaMalloc(&taken, 4), cudaMemset(taken, 0, 4);
          k<<<1, 2>>>(pool, pool, taken, depth);
        }"""
    assert_both_versions(checked, source)


@pytest.fixture
def deep_haste(monkeypatch):
    leave_proofs_alone(monkeypatch.setattr)
    monkeypatch.setattr(Run, "keep_pace", lambda run: setattr(run.root, "hasty", run.deep))


def test_a_hasty_deep_run_loses_nothing_that_needed_no_proof(checked, deep_haste):
    source = """
        __global__ void k(char* p, const int* at) {
          unsigned sum = 0;
          for (unsigned step = 64; step; step >>= 1) p[sum += step] = 0;
          p[*at] = 0;
        }
        __global__ void set(int* at) { at[threadIdx.x] = «128|127»; }
        void run() { char* p; int* at; cudaMalloc(&p, 128); cudaMalloc(&at, 8);
          set<<<1, 2>>>(at); k<<<1, 2>>>(p, at); }"""
    assert [[u.place.line for u in checked(text).unknown] for text in versions(source)] == [[5], []]


def test_a_hasty_deep_run_is_not_granted_a_call_that_stands_for_deeper_ones(checked, deep_haste):
    source = """
        void down(char* p, const int* at, int n, int depth) {
          p[depth == 3 ? *at : n * 8 / (n + 1)] = 0;
          if (depth < 3) down(p, at, n, depth + 1);
        }
        void run(int n) {
          if (n < 1 || n > 999) return;
          char p[9]; int* at = new int[n];
          for (int i = 0; i < n; i++) at[i] = 9;
          down(p, at + n / 2, n, 0);
        }"""
    assert checked(source, "program.cpp").verdict == "unknown"
