"""Seeded random C programs over two small inputs, and their true behaviour when compiled natively.

Every access goes through AT(buffer, index, length) or THROUGH(pointer, buffer, length). For fencepost those are plain
accesses. Natively they test the index, which sees overruns that AddressSanitizer would miss; it runs too.
"""

import random
import re
import subprocess
from pathlib import Path

TOP = 12  # inputs run over 0..TOP
_TYPES = ("int", "unsigned", "long", "unsigned long", "short", "unsigned char", "signed char")
_PRELUDE = """\
#include <stdlib.h>
#ifndef AT
#define AT(p, i, n) (p)[i]
#define THROUGH(q, p, n) *(q)
#endif
#define MIN(x, y) ((x) < (y) ? (x) : (y))
struct pair { int first; long second; };
static struct pair make(int x, long y) { struct pair p = {x, y}; return p; }
"""
_DRIVER = f"""\
#include <setjmp.h>
#include <stdio.h>
static jmp_buf escape;
static long tested(long i, long n) {{ if (i < 0 || i >= n) longjmp(escape, 1); return i; }}
#define AT(p, i, n) (p)[tested(i, n)]
#define THROUGH(q, p, n) AT(p, (q) - (p), n)
#define NATIVE
#include PROGRAM
int main(void) {{
  for (volatile int a = 0; a <= {TOP}; ++a)
    for (volatile int b = 0; b <= {TOP}; ++b)
      if (setjmp(escape)) puts("fault"); else printf("%d\\n", run(a, b));
}}
"""


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = ["a", "b"]
        self.mutable = []
        self.count = 0

    def fresh(self):
        self.count += 1
        return f"v{self.count}"

    def expression(self, depth=2):
        r = self.random
        if depth == 0 or r.random() < 0.2:
            return r.choice(self.names) if r.random() < 0.75 else str(r.choice((0, 1, 1, 2, 3, 5, 8)))
        x, y, k = self.expression(depth - 1), self.expression(depth - 1), r.choice((2, 3, 4, 7))
        return r.choice(
            [
                *(f"({x} {op} {y})" for op in "++--*&|^"),
                *(f"({x} {op} {k})" for op in "/%/%"),
                f"({x} >> {k % 3 + 1})",
                f"({x} * {k})",
                f"({x} {r.choice('/%')} ({r.choice('ab')} + 1))",
                f"({x} & {r.choice((3, 7, 12, -4))})",
                f"(1 << ({x} & 3))",
                f"MIN({x}, {y})",
                f"({self.condition(depth - 1)} ? {x} : {y})",
                f"({r.choice(_TYPES)})({x})",
                f"(int)((short){x} {r.choice(('* 0.3f', '/ 3.0f', '/ 4.0', '* 1.5 - 0.5', '* 0.1 + 0.7'))})",
                f"make({x}, {y}).{r.choice(('first', 'second'))}",
                f"AT(table, {x} & 3, 4)",
            ]
        )

    def condition(self, depth=1):
        test = f"{self.expression(depth)} {self.random.choice(('<', '<=', '==', '!=', '>'))} {self.expression(depth)}"
        return (
            f"({test} {self.random.choice(('&&', '||'))} {self.condition(0)})"
            if self.random.random() < 0.2
            else f"({test})"
        )

    def access(self):
        r, index = self.random, self.fresh()
        guard = r.choice(["1", "{} >= 0", "{} < n", "{0} >= 0 && {0} <= n", *["{0} >= 0 && {0} < n"] * 2]).format(index)
        use = r.choice([f"sum += AT(data, {index}, n)", f"AT(data, {index}, n) = {self.expression(1)} & 15"])
        if r.random() < 0.25:
            use = f"sum += AT(table, AT(data, {index}, n), 4)"
        return f"{{ long {index} = {self.expression(r.choice((0, 1, 1, 2)))}; if ({guard}) {use}; }}"

    def walk(self):
        r, p = self.random, self.fresh()
        head = r.choice(
            [
                f"int* {p} = data; {p} != data + n; ++{p}",
                f"int* {p} = data + {r.choice(('0', '1', 'a'))}; {p} {r.choice(('<', '<', '<='))} data + n; {p} += 2",
                f"int* {p} = data + n - 1; {p} > data; --{p}",
            ]
        )
        return f"for ({head}) sum += THROUGH({p}{r.choice(('', '', '', ' + 1', ' - 1'))}, data, n);"

    def statement(self, depth, in_loop):
        r, kind = self.random, self.random.random()
        if kind < 0.2:
            name, value = self.fresh(), self.expression()
            self.names.append(name)
            self.mutable.append(name)
            return f"{r.choice(('int', 'int', 'long', *_TYPES))} {name} = {value};"
        if kind < 0.35 and self.mutable:
            name = r.choice(self.mutable)
            return r.choice([f"{name} += {r.choice(('1', '2', 'b', '-1'))};", f"{name} = {self.expression(1)} % 16;"])
        if kind < 0.42:
            return f"AT(table, {self.expression(1)} & 3, 4) = {self.expression(1)} & 7;"
        if kind < 0.5 and in_loop:
            return f"if {self.condition()} {r.choice(('break', 'continue'))};"
        if kind < 0.62 and depth:
            return f"if {self.condition()} {self.block(depth - 1, in_loop)} else {self.block(depth - 1, in_loop)}"
        if kind < 0.82 and depth:
            i, bound = self.fresh(), r.choice(("a", "b", "n", "a + b", "3", "n - 1"))
            head = r.choice(
                [
                    f"int {i} = 0; {i} < {bound}; ++{i}",
                    f"int {i} = {r.choice('01b')}; {i} <= {bound}; {i} += {r.choice(('2', '3', 'a + 1'))}",
                    f"int {i} = {bound}; {i} > 0; --{i}",
                    f"int {i} = 1; {i} < {bound}; {i} *= 2",
                    f"unsigned {i} = {bound}; {i} != 0; {i} /= 2",
                ]
            )
            return f"for ({head}) {self.block(depth - 1, True, i)}"
        return self.walk() if kind < 0.86 else self.access()

    def block(self, depth, in_loop, counter=None):
        names, mutable = list(self.names), list(self.mutable)
        self.names += [counter] * 3 if counter else []
        body = [self.statement(depth, in_loop) for _ in range(self.random.randint(1, 3))]
        body += [self.access()] * (self.random.random() < 0.4)
        self.names, self.mutable = names, mutable
        return "{\n" + "\n".join(body) + "\n}"


def generate(seed):
    writer = _Writer(seed)
    size = writer.random.choice(_SIZES)
    body = [writer.statement(2, False) for _ in range(writer.random.randint(2, 4))] + [writer.access()]
    return _PRELUDE + "\n".join(
        [
            "int run(int a, int b) {",
            f"if (a > {TOP} || b > {TOP}) return 0;",
            f"const int n = {size};",
            "int *data = calloc(n, sizeof(int)), table[4] = {1, 0, 3, 2};",
            "unsigned sum = 0;",
            *body,
            *(f"sum = sum * 31 + {name};" for name in writer.names),
            "free(data);",
            "return sum & 0xffffff;",
            "}\n",
        ]
    )


# A kernel in two phases around a barrier. Natively, each phase is a loop over the threads of a block.
_KERNEL = """\
#ifdef NATIVE
#define EACH for (int t = 0; t < {threads}; ++t)
#define NEIGHBOUR(mask) mine[t ^ mask]
#define MINE mine[t]
static void kernel(int* data, int a, int b, int n) {{ for (int g = 0; g < {grid}; ++g) {{
int shared[{threads}], mine[{threads}];
#else
#define EACH
#define NEIGHBOUR(mask) __shfl_xor_sync(~0u >> (32 - {threads}), mine, mask)
#define MINE mine
#define make(x, y) (pair{{(int)(x), (long)(y)}})
__global__ void kernel(int* data, int a, int b, int n) {{ {{
__shared__ int shared[{threads}];
int t = threadIdx.x, g = blockIdx.x, mine;
#endif
const int table[4] = {{1, 0, 3, 2}};
EACH {{ AT(shared, t, {threads}) = {first}; MINE = {second}; }}
#ifndef NATIVE
__syncthreads();
#endif
EACH {{
long v = {passed};
if ({guard}) AT(data, v, n) = 1;
}} }} }}
int run(int a, int b) {{
if (a > {top} || b > {top}) return 0;
const int n = {size};
int* data;
#ifdef NATIVE
data = calloc(n, sizeof(int));
kernel(data, a, b, n);
#else
cudaMalloc(&data, n * sizeof(int));
kernel<<<{grid}, {threads}>>>(data, a, b, n);
#endif
return 0;
}}
"""
_SIZES = ("a + 1", "a * b + 1", "a + b + 1", "2 * a + 2", "16")
_MUTATIONS = [
    (r" < ", " <= "),
    (r"if \(v\d* >= 0 && v\d* < n\)", "if (1)"),
    (r"v\d* >= 0 && ", ""),
    (r"(?<=calloc\()n", "n - 1"),
    (r"(?<!unsigned )long (?=v\d* =)", "unsigned "),
    (r"(?<=const int n = )a", "b"),
]


def generate_kernel(seed):
    """Threads pass an index to each other, through shared memory or a shuffle."""
    writer = _Writer(seed)
    r, writer.names = writer.random, ["a", "b", "t", "t", "g"]
    threads = r.choice((4, 8))
    places = (f"{threads - 1} - t", f"(t + 1) % {threads}", "t / 2", "t ^ 1", "t + 1", "0")
    first, second = (r.choice(("{}", "({}) & 7", "(unsigned)({}) % n")).format(writer.expression(1)) for _ in range(2))
    return _PRELUDE + _KERNEL.format(
        threads=threads,
        grid=r.choice(("1", "b + 1", f"(n + {threads - 1}) / {threads}")),
        first=first,
        second=second,
        passed=r.choice([*(f"AT(shared, {place}, {threads})" for place in places), "NEIGHBOUR(1)", "NEIGHBOUR(2)"]),
        guard=r.choice(("1", "v < n", "v >= 0 && v <= n", "v >= 0 && v < n")),
        top=TOP,
        size=r.choice(_SIZES),
    )


def mutants(source, seed):
    """One of each kind that applies. The domain of the inputs is left alone."""
    r, start = random.Random(seed), source.index("const int n")
    for pattern, replacement in _MUTATIONS:
        if found := [match for match in re.finditer(pattern, source) if match.start() > start]:
            match = r.choice(found)
            mutant = source[: match.start()] + replacement + source[match.end() :]
            if replacement == "n - 1":
                mutant = mutant.replace("#include <stdlib.h>", "#include <stdlib.h>\n#define SHORT_BY 1", 1)
                mutant = re.sub(r"(AT\(data, \w+|data), n\)", r"\1, n - SHORT_BY)", mutant)
            yield mutant


def contradiction(report, truth, is_wide=False):
    """What is wrong with the report, or None. The native build wraps, so it cannot confirm an overflow.

    A program that `is_wide` takes inputs past those that were run, and a witness there cannot be judged.
    """
    faulting = [pair for pair, result in truth.items() if result is None]
    if report.verdict == "safe" and faulting:
        return f"safe, but {faulting[0]} faults"
    for finding in report.findings:
        pair = finding.witness["a"], finding.witness["b"]
        if finding.kind != "integer-overflow" and pair not in faulting and (pair in truth or not is_wide):
            return f"{finding.witness} does not fault"
        test = re.sub(r"^if |\((long long|__int128)\)| return.*", "", finding.guard or "True")
        test = test.replace("&&", "and").replace("||", "or").replace("/", "//")
        if missed := [(a, b) for a, b in faulting if not eval(test, {"a": a, "b": b})]:
            return f"{finding.guard} lets {missed[0]} through"
    return None


def native_results(program: Path):
    """For each input, the result of `run`, or None if it leaves a buffer."""
    driver, binary = program.with_name("driver.c"), program.with_suffix(".out")
    driver.write_text(_DRIVER)
    subprocess.run(
        [
            "cc",
            "-w",
            "-fwrapv",
            "-fsanitize=address",
            "-ffp-contract=off",
            f'-DPROGRAM="{program}"',
            driver,
            "-o",
            binary,
        ],
        check=True,
    )
    lines = subprocess.run(
        [binary], env={"ASAN_OPTIONS": "detect_leaks=0"}, capture_output=True, text=True, check=True, timeout=10
    ).stdout.split()
    inputs = [(a, b) for a in range(TOP + 1) for b in range(TOP + 1)]
    return {pair: None if line == "fault" else int(line) for pair, line in zip(inputs, lines, strict=True)}
