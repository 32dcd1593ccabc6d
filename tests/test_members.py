"""Pointers to member functions."""

import pytest
from variants import assert_both_versions

PROGRAM = """#include <algorithm>
#include <functional>
#include <map>
#include <string>
struct Base { long pad = 0; int none() const { return 0; } };
struct Own { int n; int same() const { return n; } virtual int next() const { return n + 1; } };
struct Both : Base, Own { int half() const { return n / 2; } };
using Getter = int (Both::*)() const;
static int call(const Both& b, Getter f) { return (b.*f)(); }
void run(int n) {
  if (n > «4|3») return;
  Both b; b.n = n; char t[4];
  %s
}"""
USES = {
    "as an argument": "t[call(b, &Both::same)] = 0;",
    "virtual": "t[call(b, &Both::next) - 1] = 0;",
    "in a variable": "auto f = &Own::same; t[(b.*f)()] = 0;",
    "chosen": "Getter f = &Both::half; if (n > 1) f = &Both::same; t[(b.*f)()] = 0;",
    "or none": "Getter f = n ? Getter(&Both::same) : nullptr; if (f) t[(b.*f)()] = 0;",
    "in a table": "Getter all[] = {&Both::same, &Both::half}; t[(b.*all[n & 1])()] = 0;",
    "in a map": """std::map<std::string, Getter> all = {{"same", &Both::same}, {"none", &Both::none}};
        t[(b.*all["same"])()] = 0;""",
    "wrapped": "t[std::mem_fn(&Both::same)(b)] = 0;",
    "bound": "std::function<int()> f = std::bind(&Both::same, &b); t[f()] = 0;",
    "invoked": "t[std::invoke(&Both::same, b)] = 0;",
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_on_the_host(checked, use):
    assert_both_versions(checked, PROGRAM % use, name="a.cpp")


def test_in_a_kernel(checked):
    source = """struct Edge { int n; __device__ int clamp(int i) { return min(i, n - «0|1»); }
                            __device__ int wrap(int i) { return i % n; } };
        __global__ void k(float* p, Edge e, bool wraps) {
          auto f = wraps ? &Edge::wrap : &Edge::clamp; p[(e.*f)(threadIdx.x)] = 0;
        }
        void run(int n, bool wraps) { float* p; if (n) cudaMalloc(&p, 4ul * n), k<<<1, 32>>>(p, {n}, wraps); }"""
    assert_both_versions(checked, source)
