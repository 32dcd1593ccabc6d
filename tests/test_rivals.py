"""Which fault is told where one place has several."""

import pytest

import fencepost

ON_DEVICE = """__global__ void k(float* out, int r) {{
      {body}
    }}
    void run(int r) {{ float* out; cudaMalloc(&out, 4); k<<<1, 256>>>(out, r); }}"""
ON_HOST = "#include <stdlib.h>\n#include <string.h>\nvoid run(int w, int h) {{ {body} }}"


@pytest.mark.parametrize(
    ("source", "witness"),
    [
        (ON_DEVICE.format(body="__shared__ float t[264]; t[threadIdx.x + 2 * r] = 1;"), {"r": 5}),
        (ON_HOST.format(body="int* t = (int*)malloc(32); t[7 + w] = 1;"), {"w": 1, "h": 0}),
        (ON_HOST.format(body="char* p = (char*)malloc(4); memset(p, 0, w * h);"), {"w": 2, "h": 3}),
        (ON_HOST.format(body="char* p = (char*)malloc(w * h); if (w && h) p[w * h] = 0;"), {"w": 1, "h": 1}),
    ],
)
def test_an_overflow_that_needs_no_more_memory_hides_no_plain_fault(source, witness):
    (finding,) = fencepost.check_source(source, language="cuda").findings
    assert (finding.kind, finding.cause_detail, finding.group) == ("out-of-bounds", "", "ordinary")
    assert sorted(finding.witness.values()) == sorted(witness.values())


def test_an_overflow_on_an_earlier_line_is_told_after_the_plain_fault():
    body = "float w[49]; int n = (2 * r + 1) * (2 * r + 1);\n for (int i = 0; i < n; i++) w[i] = i; out[0] = w[0];"
    plain, overflow = fencepost.check_source(ON_DEVICE.format(body=body), language="cuda").findings
    assert (plain.kind, plain.witness, plain.condition) == ("out-of-bounds", {"r": 4}, ("r >= 4",))
    assert (overflow.kind, overflow.witness) == ("integer-overflow", {"r": 23170})
    assert overflow.condition == ("r >= 23170",)


def test_of_two_entries_the_one_with_ordinary_numbers_is_told():
    source = """__global__ void k(float* out, int r) { __shared__ float t[264]; t[threadIdx.x + r] = 1; }
        void a(int r) { float* out; cudaMalloc(&out, 4); if (r > (1 << 30)) k<<<1, 256>>>(out, r); }
        void b(int r) { float* out; cudaMalloc(&out, 400); if (r < 1000) k<<<1, 256>>>(out, r); }"""
    (finding,) = fencepost.check_source(source, language="cuda").findings
    assert (finding.entry, finding.witness) == ("b", {"r": 9})


def test_the_least_of_a_few_failing_sizes_is_told():
    source = """__global__ void rim(float* cells, int rings) {
          int r = blockIdx.x * 64 + threadIdx.x + 1;
          if (r <= rings) cells[3 * r * (r + 1)] = r;
        }
        int main(int argc, char** argv) {
          int rings = 8; float* cells;
          for (int i = 1; i + 1 < argc; ++i) if (!strcmp(argv[i], "--rings")) rings = atoi(argv[++i]);
          if (rings < 1 || rings > 2000) return 1;
          cudaMalloc(&cells, (3 * rings * (rings + 1) + 31) / 32 * 32 * sizeof(float));
          rim<<<(rings + 63) / 64, 64>>>(cells, rings);
        }"""
    (finding,) = fencepost.check_source(source, language="cuda").findings
    assert finding.command == ("--rings", "31")
