"""Arithmetic that drops bits on purpose is no overflow, and its result is still checked against bounds."""

import pytest
from variants import assert_both_versions, outcome, versions

BYTES = {
    "rotation": "(h << 5 | h >> 27) >> 20 >> 4",
    "rotation by a variable": "(h << r | h >> (32 - r)) >> 20 >> 4",
    "rotation in memory": "(*p >> 27 | *p << 5) >> 20 >> 4",
    "byte swap": "(h << 24 | (h << 8 & 0xff0000) | (h >> 8 & 0xff00) | h >> 24) >> 20 >> 4",
    "byte swap of a short": "(unsigned short)(s << 8 | s >> 8) >> 8",
    "field": "(h << 12 >> 20) >> 4",
    "signed field": "128 + ((int)n << 24 >> 24)",
    "top of a random number": "(n * 69069u + 1) >> 24",
    "state of a generator": "(n * 214013u + 2531011u) >> 16 >> 8",
    "first of the bytes": "(n >> 8 & 0) + (unsigned char)n",
    "second byte": "(unsigned char)(n >> 8)",
    "short checksum": "(unsigned short)(s << 8 ^ n) >> 8",
}


@pytest.mark.parametrize("name", BYTES)
def test_an_idiom_is_no_overflow(checked, name):
    source = f"""
        void run(unsigned n, unsigned short s) {{
          char table[«128|256»];
          unsigned h = n + 0x7fffffffu, r = 5, *p = &h;
          table[{BYTES[name]}] = 0;
        }}"""
    assert_both_versions(checked, source, name="a.c")


@pytest.mark.parametrize(
    "index", ["n << 8 | 1", "n << 4 >> 2", "n * 3 >> 16", "(n * n >> 24) + 1", "n + 0xffffff >> 24"]
)
def test_arithmetic_that_looks_like_one_is_still_followed(checked, index):
    source = f"""
        #include <stdlib.h>
        void run(unsigned n) {{ if (n < «0xffffffff|1000») free(malloc({index})); }}"""
    faulty, fixed = (checked(version, "a.c") for version in versions(source))
    assert (outcome(faulty), outcome(fixed)) == (["integer-overflow"], [])


def test_a_replay_adds_no_overflow_where_the_check_has_ruled_it_out(checked):
    source = """
        int outside(void);
        void run(void) {
          char table[1 << 16], few[4];
          unsigned h = 0x12345;
          h = h << 5 | h >> 27;
          table[(h + (h << 15)) >> 16] = 0;
          few[outside() & 7] = 0;
        }"""
    assert not checked(source, "a.c").findings


def test_smeared_bits_give_a_size_that_is_large_enough(checked):
    source = """
        #include <stdlib.h>
        void run(unsigned n) {
          if (n < 1 || n > 1 << 20) return;
          unsigned v = n - 1;
          v |= v >> 1; v |= v >> 2; v |= v >> 4; v |= v >> 8; v |= v >> 16;
          ((char*)malloc(v «|+ 1»))[n - 1] = 0;
        }"""
    assert_both_versions(checked, source, name="a.c")


def test_the_top_of_a_word_from_elsewhere_is_a_size_or_a_code_by_its_use(checked):
    source = """
        #include <stdlib.h>
        char table[256];
        void use(unsigned word) { «free(malloc(1 + (word >> 24)))|table[word >> 24] = 1»; }
        void run(unsigned w, unsigned h) { use(w * h); }"""
    faulty, fixed = (checked(version, "a.c", entry="run") for version in versions(source))
    assert (outcome(faulty), outcome(fixed)) == (["integer-overflow"], [])


def test_an_assertion_in_a_loop_is_not_its_bound(checked):
    source = """#include <assert.h>
        void run(int n) { for (int i = 0; i < 99; i++) assert(n * n + i != 7); }"""
    assert checked(source, "a.c").verdict == "safe"


def test_a_comparison_with_each_element_is_not_a_bound_unless_it_is_the_only_one(checked):
    source = """int a[8];
        void run(int n) { for (int i = 0; «|i < 8»; i++) { if (a[i & 7] != n * 4096) break; } }"""
    assert_both_versions(checked, source, "integer-overflow", name="a.c")


@pytest.mark.parametrize("test", ["(1 << u) < 256", "(1 << u) < blockDim.x", "256 >> (u + 1) > 0"])
@pytest.mark.parametrize("counter", ["int", "long"])
def test_a_tree_reduction_may_count_its_levels(checked, counter, test):
    source = f"""__global__ void k() {{ __shared__ float d[256]; {counter} t = threadIdx.x;
          for ({counter} u = 0; {test}; u++) {{
            __syncthreads(); if (t «<=|<» (256 >> (u + 1))) d[(t * 2) << u] += d[(t * 2 + 1) << u]; }} }}
        void run() {{ k<<<1, 256>>>(); }}"""
    assert_both_versions(checked, source)


@pytest.mark.parametrize(
    ("index", "last"),
    [
        ("__byte_perm(t << 8, 0, 0x4441)", 255),
        ("__byte_perm(0, t, 0x0400)", 255 << 16),
        ("__hadd(t - 1, 2)", 128),
        ("__rhadd(t - 9, 9)", 128),
        ("__uhadd(t, ~0u) - 0x7fffffff", 128),
        ("__urhadd(t, 0)", 128),
        ("__sad(t, 300, 1)", 301),
        ("__usad(t, 5, 2)", 252),
    ],
)
def test_an_integer_intrinsic_has_its_value(checked, index, last):
    source = f"""
        __global__ void k(char* p) {{ int t = threadIdx.x; p[{index}] = 0; }}
        void run() {{ char* p; cudaMalloc(&p, {last} «|+ 1»); k<<<1, 256>>>(p); }}"""
    assert_both_versions(checked, source)


SMEARS = {
    "shifts": "x |= x >> 1; x |= x >> 2; x |= x >> «8|4»; x |= x >> 8; x |= x >> 16;",
    "a loop": "for (int s = 1; s < «4|32»; s *= 2) x = x >> s | x;",
    "a gap": "x |= x >> 1; x |= x >> «4|2»; x |= x >> 4;",
}


@pytest.mark.parametrize("kind", ["int", "unsigned"])
@pytest.mark.parametrize("name", SMEARS)
def test_smeared_bits_give_a_power_of_two(checked, name, kind):
    source = f"""
        __global__ void sum() {{
          extern __shared__ float s[];
          for (unsigned t = threadIdx.x, k = 1; k < blockDim.x; k *= 2) if (t % (2 * k) == 0) s[t] += s[t + k];
        }}
        void run(int n) {{
          if (n < 1 || n > 256) return;
          {kind} x = n - 1;
          {SMEARS[name]}
          sum<<<1, x + 1, 4 * (x + 1)>>>();
        }}"""
    assert_both_versions(checked, source)


def test_a_ring_whose_place_is_a_bit_field(checked):
    source = """
        struct Ring { unsigned char head : 8, size : 8; bool is_full : 1; };
        void run(int n) {
          char slots[«3|4»]; Ring ring; ring.head = 0, ring.size = 4, ring.is_full = false;
          for (int i = 0; i < n; i++) {
            slots[ring.head] = 0;
            if (++ring.head == ring.size) ring.head = 0, ring.is_full = !ring.is_full;
          }
        }"""
    assert_both_versions(checked, source, name="program.cpp")


@pytest.mark.parametrize(
    ("start", "at"), [("struct { int at, size; } s = {0, 4};", "s.at"), ("int s[3] = {0, 4, 9};", "s[0]")]
)
def test_a_loop_changes_the_first_member_that_an_initialiser_has_set(checked, start, at):
    source = f"""
        void run(int n) {{
          char slots[«3|4»]; {start}
          for (int i = 0; i < n; i++) {{ slots[{at}] = 0; if (++{at} == 4) {at} = 0; }}
        }}"""
    assert_both_versions(checked, source, name="program.c")
