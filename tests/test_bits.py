"""Indices that are put together from bits."""

import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st
from proofs import leave_proofs_alone
from variants import assert_both_versions

from fencepost.prover import Context
from fencepost.prover.eliminate import Budget, nonnegative
from fencepost.symex.fields import Fields
from fencepost.terms import Valuation, bitwise, const, div, ge, ite, mod, power, variable

PROGRAM = """#include <stdint.h>
#define SPREAD(x, by, mask) x = (x | x << by) & mask
#define GATHER(x, by, mask) x = (x ^ x >> by) & mask
__global__ void k(int* a, uint64_t* data, int n, int bits) {
  unsigned t = blockIdx.x * blockDim.x + threadIdx.x, x = threadIdx.x, y = blockIdx.x, c = 0;
  %s
}
void run(int n, int bits) {
  if (n < 1 || n > 1000 || bits < 1 || bits > 10) return;
  int* a; uint64_t* data;
  cudaMalloc(&a, (%s) * sizeof(int));
  cudaMalloc(&data, 8);
  cudaMemset(data, 0xff, 8);
  k<<<%s>>>(a, data, n, bits);
}"""
KERNELS = {
    "a Morton code": (
        """auto f = [](unsigned v) { SPREAD(v, 16, 0x030000ff); SPREAD(v, 8, 0x0300f00f); SPREAD(v, 4, 0x030c30c3);
            return SPREAD(v, 2, 0x09249249); };
        a[f(x) | f(y) << 1 | f(x) << 2] = 0;""",
        "(1 << 21) «- 1|»",
        "128, 128",
    ),
    "a Morton code by products": (
        """x = x * 0x00010001u & 0xff0000ffu; x = x * 0x101u & 0x0f00f00fu; x = x * 0x11u & 0xc30c30c3u;
        a[x * 5u & 0x49249249u] = 0;""",
        "0x41249 + «0x8000|0x8001»",
        "1, 128",
    ),
    "a Morton code of any side": (
        """auto f = [](unsigned v) { SPREAD(v, 8, 0x00ff00ff); SPREAD(v, 4, 0x0f0f0f0f); SPREAD(v, 2, 0x33333333);
            return SPREAD(v, 1, 0x55555555); };
        a[f(x) | f(y) << 1] = 0;""",
        "(1 << 2 * bits) «- 1|»",
        "1 << bits, 1 << bits",
    ),
    "a place from a Morton code": (
        """t &= 0x49249249; GATHER(t, 2, 0xc30c30c3); GATHER(t, 4, 0x0f00f00f); GATHER(t, 8, 0xff0000ff);
        a[GATHER(t, 16, 0xffff)] = 0;""",
        "«127|128»",
        "1 << 14, 128",
    ),
    "a Gray code": ("a[x ^ x >> 1] = 0;", "(1 << bits) «- 1|»", "1, 1 << bits"),
    "a swizzle": ("for (int j = x; j < n * «4|8»; j += 64) a[j ^ y % 8] = 0;", "n * «4|8»", "8, 64"),
    "a tiled layout": (
        """int column = blockIdx.y * 64 + x, groups = (bits * 50 + 3) / 4;
        if (column < bits * 50)
          a[(y / 128 * groups + column / 4) * 512 + y % 32 * 16 + y % 128 / 32 * 4 + column % 4] = 0;""",
        "(n + «0|127») / 128 * ((bits * 50 + 3) / 4) * 512",
        "dim3(n, bits), 64",
    ),
    "a butterfly": ("if (!(x & 1 << y)) a[x + (1 << y)] = 0;", "(1 << bits) «- 1|»", "bits, 1 << bits"),
    "a pattern": ("for (int j = 0; j < 8; j++) c |= (x > j * n) << j; a[c] = 0;", "«255|256»", "1, 64"),
    "a signature": ("for (int j = 0; j < bits; j++) if (x >= j) c += 1 << j; a[c] = 0;", "(1 << bits) «- 1|»", "1, 64"),
    "a reversal": (
        "for (int j = 0; j < bits; j++) if (x & 1 << j) c |= 1 << bits - «0|1» - j; a[c] = 0;",
        "1 << bits",
        "1, 1 << bits",
    ),
    "a reversed counter": (
        """for (int i = 1, j = 0; i < 1 << bits; i++) {
            int bit = (1 << bits) >> 1; for (; j & bit; bit >>= 1) j ^= bit; j ^= bit; a[j] = 0; }""",
        "(1 << bits) «- 1|»",
        "1, 1",
    ),
    "a shift register": (
        "c = x + 1; for (int j = 0; j < n; j++) c = c >> 1 ^ -(c & 1) & 0xb4; a[c] = 0;",
        "«180|256»",
        "1, 1",
    ),
    "a Galois field": (
        "c = 1; for (int j = 0; j < n; j++) { a[c] = 0; c <<= 1; if (c & 256) c ^= 0x11d; }",
        "«255|256»",
        "1, 1",
    ),
    "a checksum by table": (
        "for (int j = 0; j < n; j++) { a[c] = 0; c = ((uint8_t*)data)[c % 8]; }",
        "«255|256»",
        "1, 1",
    ),
    "a k-mer": ("for (int j = 0; j < bits; j++) c = c << 2 | x & 3; a[c] = 0;", "(1 << 2 * bits) «- 1|»", "1, 4"),
    "set bits": ("for (unsigned w = *data; w; w &= w - 1) a[c++] = __ffs(w);", "«31|32»", "1, 1"),
    "set bits by place": ("for (auto w = *data; w; w ^= 1ull << __ffsll(w) - 1) a[c++] = 0;", "«63|64»", "1, 1"),
    "set bits by a mask": ("for (unsigned w = *data & 0x5555; w; w -= w & -w) c++; a[c] = 0;", "«8|9»", "1, 1"),
    "set bits that were counted": (
        """unsigned w = *data; if (__popc(w) > n «+ 1|») return;
        while (w) { int b = __ffs(w) - 1; w &= ~(1u << b); a[c++] = b; }""",
        "n",
        "1, 1",
    ),
    "a count of some bits": ("a[__popc(*data & 0x55555555)] = 0;", "«16|17»", "1, 1"),
    "a minimum": ("int i = x, e = n - «0|1»; a[e ^ (i ^ e) & -(i < e)] = 0;", "n", "1, 64"),
    "a swap": ("c = y; x ^= c; c ^= x; x ^= c; a[«c|x»] = 0;", "n", "n, 64"),
    "a distance": ("int d = x - n / 2, s = d >> 31; if (x < n) a[(d ^ s) - s] = 0;", "n / 2 «|+ 1»", "1, 64"),
    "a clamp": ("int d = x - 3; if (x < n + 3) a[d & «|~»(d >> 31)] = 0;", "n", "1, 64"),
    "a zigzag": ("int d = (int)x % n - (int)y % n; a[d * 2 ^ d >> 31] = 0;", "2 * n - «2|1»", "64, 64"),
    "a divisor": ("int p = x + 1, q = n; while (q) { int r = p % q; p = q; q = r; } a[p - «0|1»] = 0;", "n", "1, 64"),
}
OTHER_LOOPS = {
    "a bit that comes back": "for (unsigned w = *data; w; w &= w - 1) { a[c++] = 0; if (c == 5) w = -1; }",
    "some rounds that keep it": "for (unsigned w = *data; w;) { a[c++] = 0; if (c != 5) w &= w - 1; }",
    "rounds after the last bit": "for (unsigned w = *data; c < 33 + n; w &= w - 1) a[c++] = w;",
    "another number's bit": "for (unsigned w = *data, v = 0; w; w ^= v & -v, v += 1) a[c++] = 0;",
}


@pytest.mark.parametrize("name", KERNELS)
def test_an_index(checked, name):
    assert_both_versions(checked, PROGRAM % KERNELS[name])


@pytest.mark.parametrize("name", OTHER_LOOPS)
def test_a_loop_with_more_rounds_than_bits(checked, monkeypatch, name):
    leave_proofs_alone(monkeypatch.setattr)
    assert checked(PROGRAM % (OTHER_LOOPS[name], "32", "1, 1")).verdict == "unknown"


_OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    **{op: lambda a, b, op=op: bitwise(op, a, b) for op in ("and", "or", "xor")},
    "choose": lambda a, b: ite(ge(a, b), a * 4, b),
}
_WITH_CONSTANTS = {
    "shl": lambda a, n: a * (1 << n % 9),
    "shr": lambda a, n: div(a, 1 << n % 5),
    "low": lambda a, n: mod(a, 1 << n % 9),
    "times": operator.mul,
    "mask": lambda a, n: bitwise("and", a, const(n)),
    "power": lambda a, n: power(a + n % 3),
}
trees = st.recursive(
    st.sampled_from("xyz") | st.integers(-4, 20),
    lambda inner: (
        st.tuples(st.sampled_from(list(_OPERATIONS)), inner, inner)
        | st.tuples(st.sampled_from(list(_WITH_CONSTANTS)), inner, st.integers(0, 300))
    ),
    max_leaves=5,
)


def terms_of(*given_trees):
    """The terms, and all values of their variables."""
    names = {"x": variable("x", 0, 11), "y": variable("y", 0, 3), "z": variable("z", -2, 1)}

    def term(tree):
        if not isinstance(tree, tuple):
            return names[tree] if isinstance(tree, str) else const(tree)
        op, a, b = tree
        return _OPERATIONS[op](term(a), term(b)) if op in _OPERATIONS else _WITH_CONSTANTS[op](term(a), b)

    x, y, z = (p.top for p in names.values())
    points = [Valuation({x: a, y: b, z: c}) for a in range(12) for b in range(4) for c in range(-2, 2)]
    return *map(term, given_trees), points


@given(trees, trees, st.integers(0, 4095))
def test_fields_keep_their_values(first, second, mask):
    p, q, points = terms_of(first, second)
    fields = Fields(Context())
    possible, masked, union = fields.possible(p), fields.masked(p, mask, 32), fields.union(p, q, 32)
    for at in points:
        assert at.poly(p) & ~possible == 0
        assert masked is None or at.poly(masked) == at.poly(p) & mask
        assert union is None or at.poly(union) == at.poly(p) | at.poly(q) == at.poly(p) ^ at.poly(q)


@given(trees, trees, st.sampled_from("xyz"), st.sampled_from(["or", "xor", "power"]), st.integers(-2, 2))
def test_no_false_bound_follows_from_powers_or_high_bits(first, second, name, op, factor):
    a, b, e, points = terms_of(first, second, name)
    for top in (power(e), power(e + b), e * 4):
        p = top + (power(a) if op == "power" else bitwise(op, a, b)) * factor
        assert not nonnegative(Context(), p - min(at.poly(p) for at in points) - 1, Budget(200))
