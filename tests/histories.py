"""Seeded random programs that write a table in many ways, on the host and in kernels, and then index by its entries.

An entry is an index or a pointer. Most that are written are good, so the verdict hangs on whether a bad one survives.
No kernel has a race. Natively, a launch is a loop over its threads.
"""

import random

from programs import TOP

_PROGRAM = """\
#include <stdlib.h>
#include <string.h>
#ifdef NATIVE
#define KERNEL(name) static void name(int t, Row* rows, int* pool, int n, int len, int a, int b, int i)
#define LAUNCH(name, grid, block, i) for (int t = 0; t < (grid) * (block); t++) name(t, rows, pool, n, len, a, b, i)
#define ALLOCATE(p, bytes) p = malloc(bytes)
#define THREAD
#define atomicAdd(p, x) (*(p) += (x), *(p) - (x))
#else
#define AT(p, i, n) (p)[i]
#define THROUGH(q, p, n) *(q)
#define KERNEL(name) __global__ void name(Row* rows, int* pool, int n, int len, int a, int b, int i)
#define LAUNCH(name, grid, block, i) name<<<grid, block>>>(rows, pool, n, len, a, b, i), cudaDeviceSynchronize()
#define ALLOCATE(p, bytes) cudaMallocManaged(&p, bytes)
#define THREAD int t = blockIdx.x * blockDim.x + threadIdx.x;
#endif
typedef struct {{ {members} }} Row;
{kernels}
int run(int a, int b) {{
if (a > {top} || b > {top}) return 0;
const int n = a + 2, len = {length};
int* pool; Row *rows, *other;
ALLOCATE(pool, n * sizeof(int)); ALLOCATE(rows, len * sizeof(Row)); ALLOCATE(other, len * sizeof(Row));
{body}
return 0;
}}
"""


class _Writer:
    def __init__(self, seed):
        r = self.random = random.Random(seed)
        self.pointers = r.random() < 0.4
        self.members = r.choice([["x"], ["x"], ["x", "y"]])
        self.counts = r.random() < 0.4
        self.kernels = []
        self.badness = r.choice((0, 0.15, 0.3))

    def value(self, names, is_bad=None):
        r = self.random
        is_bad = r.random() < self.badness if is_bad is None else is_bad
        number = "n" if is_bad else r.choice(["0", "1", "n - 1", f"{r.choice(names)} % n"])
        return f"pool + ({number})" if self.pointers else f"({number})"

    def place(self, names):
        return self.random.choice(["0", "1", "len - 1", *[f"{self.random.choice(names)} % len"] * 2])

    def store(self, place, names):
        return f"rows[{place}].{self.random.choice(self.members)} = {self.value(names)};"

    def test(self, names):
        r = self.random
        return f"{r.choice(names)} {r.choice(('<', '==', '!=', '>=', '% 2 =='))} {r.choice(('0', '1', '3', 'b'))}"

    def use(self, place):
        entry = f"rows[{place}].{self.random.choice(self.members)}"
        return f"THROUGH({entry}, pool, n) = 0;" if self.pointers else f"AT(pool, {entry}, n) = 0;"

    def launch(self, names, uses=False):
        r, own = self.random, ["a", "b", "i", "t"]
        bodies = [
            f"if (t < len{r.choice(('', '', ' - 1'))}) {self.store('t', own)}",
            f"if (t < len && {self.test(own)}) {self.store('t', own)}",
            f"if (t == {r.choice('01b')}) {self.store(self.place(own), own)}",
            f"if (t < len) rows[t].{self.members[0]} = rows[t].{self.members[-1]};",
            f"if (t == 0) for (int j = 0; j < len; j += {r.choice('12')}) {self.store('j', own)}",
        ]
        readers = [f"if (t < len) {self.use('t')}", self.use(self.place(own))]
        body = r.choice(readers if uses else bodies)
        if self.counts and r.random() < 0.6:
            body += f" atomicAdd(&rows[{self.place(own)}].count, 1);"
        self.kernels.append(f"KERNEL(k{len(self.kernels)}) {{ THREAD {body} }}")
        shape = r.choice(["(len + 3) / 4, 4", "(len + 3) / 4, 4", "1, len", "1, 1"])
        return f"LAUNCH(k{len(self.kernels) - 1}, {shape}, {names[-1]});"

    def cursor(self, names):
        """Fills from the start by uneven steps, and then what is left."""
        r, member = self.random, self.random.choice(self.members)
        step = r.choice(["rows[m++].{} = {};"] * 3 + ["{{ rows[m].{} = {}; m += 1 + (q == 2); }}"])
        inner = f"for (int q = 0; q < {r.choice(('p', 'b', '3'))} && m < len - 1; q++) "
        inner += r.choice(("", "if (p != q) ")) + step.format(member, self.value([*names, "p", "q"]))
        skip = r.choice(("", "", "if (p == 3 && m < len) m++;"))
        rest = f"for (int p = m; p < len; p++) rows[p].{member} = {self.value(names)};"
        return f"{{ int m = 0; for (int p = 0; p < a; p++) {{ {inner} {skip} }} {rest} }}"

    def statement(self, names, depth):
        r, kind = self.random, self.random.random()
        if kind < 0.25:
            return self.store(self.place(names), names)
        if kind < 0.5:
            return self.launch(names)
        if kind < 0.56:
            return self.cursor(names)
        if kind < 0.6:
            return "memcpy(other, rows, len * sizeof(Row)); {} memcpy(rows, other, {} * sizeof(Row));".format(
                self.store(self.place(names), names), r.choice(("len", "1", "(len - 1)"))
            )
        if kind < 0.64 and not self.pointers:
            return f"memset(rows, 0, {r.choice(('len', '(b % len)', '1'))} * sizeof(Row));"
        if kind < 0.7:
            return self.use(self.place(names)) if r.random() < 0.5 else self.launch(names, uses=True)
        if kind < 0.78 or not depth:
            return f"if ({self.test(names)}) {{ {self.statement(names, 0)} }}"
        inner = [*names, i := f"i{depth}"]
        body = [self.statement(inner, depth - 1) for _ in range(r.randint(0, 2))]
        if (bound := r.choice(("len", "len", "b"))) == "len" or not body:
            body.insert(r.randint(0, len(body)), self.store(f"{i} % len" if bound == "b" else i, inner))
        return f"for (int {i} = {r.choice('001')}; {i} < {bound}; {i}++) {{ {' '.join(body)} }}"


def generate(seed):
    writer, names = _Writer(seed), ["a", "b"]
    r = writer.random
    first = " ".join(f"rows[i].{m} = {writer.value(['i'], r.random() < 0.3)};" for m in writer.members)
    body = [f"for (int i = 0; i < len; i++) {{ {first} {'rows[i].count = 0;' * writer.counts} }}"]
    body += [writer.statement(names, 2) for _ in range(r.randint(1, 3))]
    every = f"for (int i = 0; i < len; i++) {writer.use('i')}"
    body.append(r.choice([every, writer.use(writer.place(names)), writer.launch(names, uses=True)]))
    members = [f"int{'*' * writer.pointers} {member};" for member in writer.members]
    members.insert(1, "int count;" * writer.counts)
    return _PROGRAM.format(
        members=" ".join(members),
        kernels="\n".join(writer.kernels),
        top=r.choice((TOP, 1000)),  # a table that may be long is not held cell by cell
        length=r.choice(("n", "b + 2", "3")),
        body="\n".join(body),
    )
