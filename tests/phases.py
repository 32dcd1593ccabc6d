"""Seeded random kernels that keep indices in shared memory, with barriers in their loops and branches.

All threads take the same way, and none races. So natively each step is a loop over the threads.
"""

import random

from programs import TOP

_PROGRAM = """\
#include <stdlib.h>
#ifdef NATIVE
#define __global__
#define __shared__
#define SYNC
#define EACH for (int x = 0; x < 8; x++)
#define LAUNCH(name) name
#define ALLOCATE(p, bytes) p = malloc(bytes)
#define atomicAdd(p, n) (*(p) += (n), *(p) - (n))
#else
#define AT(p, i, n) (p)[i]
#define SYNC __syncthreads();
#define EACH if (const int x = threadIdx.x; true)
#define LAUNCH(name) name<<<1, 8>>>
#define ALLOCATE(p, bytes) cudaMalloc(&p, bytes)
#endif
__global__ void kernel(char* p, int a, int b) {{
__shared__ int s[8], count;
EACH {{ s[x] = {first}; if (x == 0) count = 0; }}
{body}
}}
int run(int a, int b) {{
if (a > {top} || b > {top}) return 0;
char* p;
ALLOCATE(p, 16);
LAUNCH(kernel)(p, a, b);
return 0;
}}
"""
_USE = "SYNC EACH { AT(p, s[7 - x], 16) = 0; } SYNC"
_COUNT = "SYNC EACH { AT(p, atomicAdd(&count, 1), 16) = 0; } SYNC"


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counts = self.random.random() < 0.25

    def test(self, rounds):
        name = self.random.choice(["a", "b", *rounds, *rounds])
        return f"{name} {self.random.choice(['==', '>', '<'])} {self.random.choice(['1', '3', 'a - 1', 'b'])}"

    def write(self, rounds):
        r = self.random
        if self.counts:
            return r.choice([_COUNT, "EACH { if (x == 0) count = 0; }", "EACH { if (x == 0) count = 0; }"])
        value = r.choice(["x", "0", "x + 8", "16", "s[x] + 5", *(f"{name} + 5" for name in rounds)])
        return f"EACH {{ if ({r.choice(['1', '1', '1', 'x < 4', 'x < b'])}) s[x] = {value}; }}"

    def step(self, rounds, depth):
        r = self.random
        kind = r.choice(["write"] * 4 + ["sync"] * 3 + ["use"] + ["leave"] * bool(rounds) + ["if", "for"] * (depth < 2))
        if kind == "if":
            other = f"else {{ {self.block(rounds, depth + 1)} }}" if r.random() < 0.5 else ""
            return f"if ({self.test(rounds)}) {{ {self.block(rounds, depth + 1)} }} {other}"
        if kind == "for":
            i = f"i{len(rounds)}"
            head = f"int {i} = {r.choice('0003')}; {i} < {r.choice(['a', 'b', 'a + 1', '2'])}; {i}++"
            return f"for ({head}) {{ {self.block([*rounds, i], depth + 1)} }}"
        if kind == "leave":
            return f"if ({self.test(rounds)}) {r.choice(['break', 'continue'])};"
        return self.write(rounds) if kind == "write" else "SYNC" if kind == "sync" else _USE

    def block(self, rounds, depth):
        return "\n".join(self.step(rounds, depth) for _ in range(self.random.randint(2, 4)))


def generate(seed):
    writer = _Writer(seed)
    body = f"{writer.block([], 0)}\n{writer.block([], 0)}\n{_COUNT if writer.counts else _USE}"
    return _PROGRAM.format(top=1000 if seed % 2 else TOP, first=writer.random.choice(["0", "0", "16"]), body=body)
