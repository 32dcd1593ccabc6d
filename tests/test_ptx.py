"""Inline PTX. Each row is the body of a kernel of 64 threads, where `out` holds 64 integers."""

import pytest
from variants import OVERRUN, assert_both_versions, outcome

SHARED = "__shared__ __align__(16) int s[64]; unsigned a = __cvta_generic_to_shared(s);"
ACCESSES = [
    ('asm volatile("st.global.u32 [%0+«4|0»], 1;" :: "l"(out + t));', OVERRUN),
    ('asm("ld.global.nc.L2::128B.u32 %0, [%1];" : "=r"(v) : "l"(out + t«+1|»));', OVERRUN),
    ('int w; asm("ld.v2.u32 {%0, %1}, [%2];" : "=r"(v), "=r"(w) : "l"(out + t % 32 * «1|2»));', "misaligned"),
    ('asm("st.global.v4.b32 [%0], {%1, %1, %1, %1};" :: "l"(out + t % «17|16» * 4), "r"(t));', OVERRUN),
    ('asm("{ .reg .pred p; setp.«le|lt».s32 p, %1, 32; @p st.u32 [%0], 0; }" :: "l"(out + 2 * t), "r"(t));', OVERRUN),
    ('asm("red.global.add.v2.f32 [%0], {%1, %1};" :: "l"(out + t % «33|32» * 2), "f"(1.f));', OVERRUN),
    (
        'float x, y; asm("atom.add.v2.f32 {%0, %1}, [%2], {%3, %3};" : "=f"(x), "=f"(y)'
        ': "l"(out + t % 32 * «1|2»), "f"(1.f));',
        "misaligned",
    ),
    ('asm("red.global.add.u32 [%0], 1;" :: "l"(out + t«+1|»));', OVERRUN),
    ('asm("atom.cas.b32 %0, [%1], 0, 1;" : "=r"(v) : "l"(out + t«+1|»));', OVERRUN),
    (SHARED + 'asm("st.shared.u32 [%0], %1;" :: "r"(a + t * «8|4»), "r"(t));', OVERRUN),
    (SHARED + 'asm("st.shared.u32 [%0], %1;" :: "r"(a + t * 4), "r"(t«+1|»)); out[s[t]] = 0;', OVERRUN),
    (
        '__shared__ int s[«63|64»]; asm("{ .reg .u64 w; cvta.to.shared.u64 w, %1; cvt.u32.u64 %0, w; }" : "=r"(v)'
        ': "l"(s + t)); asm("ld.shared.u32 %0, [%0];" : "+r"(v));',
        OVERRUN,
    ),
    (
        SHARED
        + 'if (t < «17|16») asm("cp.async.cg.shared.global [%0], [%1], %2;" :: "r"(a + t * 16), "l"(out), "n"(16));'
        'asm("cp.async.commit_group; cp.async.wait_group 0;");',
        OVERRUN,
    ),
    (
        SHARED + 'asm("cp.async.ca.shared.global [%0], [%1], 4, %2;" :: "r"(a + t * 4), "l"(out + 2 * t),'
        '"r"(t < «33|32» ? 4 : 0));',
        OVERRUN,
    ),
    (
        SHARED + 'int w; asm("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(v), "=r"(w)'
        ': "r"(a + t % 32 * 16 + «16|0»));',
        OVERRUN,
    ),
    ('asm("bfe.u32 %0, %1, 2, «7|6»;" : "=r"(v) : "r"(n)); out[v] = 0;', OVERRUN),
    ("out[__funnelshift_r(n, 0x80000000u, 24) % «65|64»] = 0;", OVERRUN),
    ('asm("mov.u32 %0, %%laneid;" : "=r"(v)); out[v + «33|32»] = 0;', OVERRUN),
    ('asm("shfl.sync.bfly.b32 %0, %1, 1, 31, -1;" : "=r"(v) : "r"(t«+1|»)); out[v] = 0;', OVERRUN),
    (
        'asm("{ .reg .pred p; .reg .b32 r; shfl.sync.down.b32 r|p, %1, 1, 31, -1; selp.s32 %0, 1, «1|0», p; }"'
        ': "=r"(v) : "r"(t)); out[t + v] = 0;',
        OVERRUN,
    ),
]
# An instruction on %1 = 29 and %2 = -3, and the result that the PTX ISA gives.
ARITHMETIC = {
    "add.s32 %0, %1, %2": 26,
    "mad.lo.s32 %0, %1, %2, 100": 13,
    "mul.hi.u32 %0, %1, %2": 28,
    "mul.hi.s32 %0, %1, %2": -1,
    "div.s32 %0, %1, %2": -9,
    "rem.u32 %0, %1, 010": 5,
    "shr.s32 %0, %2, 1": -2,
    "shr.u32 %0, %2, 28": 15,
    "min.u32 %0, %1, %2": 29,
    "min.s32 %0, %1, %2": -3,
    "bfind.u32 %0, %1": 4,
    "shf.l.wrap.b32 %0, %2, %1, 36": 479,
    "shf.l.clamp.b32 %0, %1, %2, 36": 29,
    "shf.l.wrap.b32 %0, %1, %2, 32": -3,
    "shf.r.wrap.b32 %0, %1, %2, 30": -12,
    "shf.r.clamp.b32 %0, %1, %2, 33": -3,
    "popc.b32 %0, %2": 31,
    "not.b32 %0, %2": 2,
    "cvt.u32.u8 %0, %2": 253,
    "cvt.s32.s8 %0, %2": -3,
    "mov.u32 %0, %%lanemask_ge": -1,
    ".reg .s64 w; mul.wide.s32 w, %1, %2; mov.b64 {_, %0}, w": -1,
    ".reg .pred p; setp.lo.u32 p, %2, %1; mov.s32 %0, 1; @!p mov.s32 %0, 2": 2,
}
NOT_FOLLOWED = [
    ('asm("prmt.b32 %0, %1, %1, 0x4440;" : "=r"(v) : "r"(t)); out[v] = 0;', "may leave"),
    ('asm("L: st.u32 [%0], 0; bra L;" :: "l"(out));', "inline assembly"),
    ('asm("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 16;" :: "l"(out), "r"(0));', "inline assembly"),
    ('asm("st.shared.u32 [%0], 0;" :: "l"(out));', "another space"),
    ('asm("add.s32 %0;" : "=r"(v));', "inline assembly"),
]


def program(body, threads=64):
    return f"""
        __global__ void k(int* out, int n) {{ int t = threadIdx.x, v; {body} }}
        void run(int n) {{ int* out; cudaMalloc(&out, 256); k<<<1, {threads}>>>(out, n); }}
    """


@pytest.mark.parametrize(("body", "kind"), ACCESSES, ids=range(len(ACCESSES)))
def test_access(checked, body, kind):
    assert_both_versions(checked, program(body), kind)


@pytest.mark.parametrize("text", ARITHMETIC)
def test_arithmetic_is_exact(checked, text):
    body = f'asm("{{ {text}; }}" : "=r"(v) : "r"(29), "r"(-3)); if (v «==|!=» {ARITHMETIC[text]}) out[64] = 0;'
    assert_both_versions(checked, program(body, threads=1))


@pytest.mark.parametrize(("body", "reason"), NOT_FOLLOWED, ids=range(len(NOT_FOLLOWED)))
def test_the_rest_is_unknown(checked, body, reason):
    report = checked(program(body))
    assert report.verdict == "unknown" and reason in outcome(report)[0]
