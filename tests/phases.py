"""Seeded random kernels that keep indices in shared memory, with barriers in their loops and branches.

All threads take the same way, and none races. So natively each step is a loop over the threads. There is one use,
and one step that may spoil it, so the verdict hangs on whether that one's value survives.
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
EACH {{ s[x] = 0; if (x == 0) count = 0; }}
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
_HARMLESS = ["", "", "SYNC", "EACH { s[x] = x; }", "EACH { if (x < b) s[x] = 1; }"]


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def test(self, rounds):
        name = self.random.choice(["a", "b", *rounds, *rounds])
        return f"{name} {self.random.choice(['==', '>', '<'])} {self.random.choice(['1', '3', 'a - 1', 'b'])}"

    def step(self, rounds, depth):
        r = self.random
        kind = r.choice(["@"] * 3 + ["SYNC"] * 2 + ["leave"] * bool(rounds) + ["if", "for", "for"] * (depth < 2))
        if kind == "if":
            other = f"else {{ {self.block(rounds, depth + 1)} }}" if r.random() < 0.5 else ""
            return f"if ({self.test(rounds)}) {{ {self.block(rounds, depth + 1)} }} {other}"
        if kind == "for":
            i = f"i{len(rounds)}"
            head = f"int {i} = {r.choice('0003')}; {i} < {r.choice(['a', 'b', 'a + 1', '2'])}; {i}++"
            return f"for ({head}) {{ {self.block([*rounds, i], depth + 1)} }}"
        if kind == "leave":
            return f"if ({self.test(rounds)}) {r.choice(['break', 'continue'])};"
        return kind

    def block(self, rounds, depth):
        return "\n".join(self.step(rounds, depth) for _ in range(self.random.randint(2, 4)))


def generate(seed):
    writer = _Writer(seed)
    r, parts = writer.random, f"{writer.block([], 0)} @ @".split("@")
    if r.random() < 0.2:
        steps = [_COUNT, *["EACH { if (x == 0) count = 0; }"] * (len(parts) - 2)]
    else:
        steps = [_USE, f"{r.choice(['', 'SYNC'])} EACH {{ s[x] = 16; }} {r.choice(['', 'SYNC'])}"]
        steps += [r.choice(_HARMLESS) for _ in parts[3:]]
    r.shuffle(steps)
    body = "".join(part + step for part, step in zip(parts, [*steps, ""], strict=True))
    return _PROGRAM.format(top=1000 if seed % 2 else TOP, body=body)
