"""Seeded random C programs over two small inputs, and their true behaviour when compiled natively.

Every access goes through AT(buffer, index, length). Natively that macro tests the index; for fencepost it is a
plain subscript.
"""

import random
import subprocess
from pathlib import Path

TOP = 12  # inputs run over 0..TOP
_TYPES = ("int", "unsigned", "long", "unsigned long", "short", "unsigned char", "signed char")
_PRELUDE = """\
#include <stdlib.h>
#ifndef AT
#define AT(p, i, n) (p)[i]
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
        return self.access()

    def block(self, depth, in_loop, counter=None):
        names, mutable = list(self.names), list(self.mutable)
        self.names += [counter] * 3 if counter else []
        body = [self.statement(depth, in_loop) for _ in range(self.random.randint(1, 3))]
        body += [self.access()] * (self.random.random() < 0.4)
        self.names, self.mutable = names, mutable
        return "{\n" + "\n".join(body) + "\n}"


def generate(seed):
    writer = _Writer(seed)
    size = writer.random.choice(("a + 1", "a * b + 1", "a + b + 1", "2 * a + 2", "16"))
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


def native_results(program: Path):
    """For each input, the result of `run`, or None if it leaves a buffer."""
    driver, binary = program.with_name("driver.c"), program.with_suffix(".out")
    driver.write_text(_DRIVER)
    subprocess.run(
        ["cc", "-w", "-fwrapv", "-ffp-contract=off", f'-DPROGRAM="{program}"', driver, "-o", binary], check=True
    )
    lines = subprocess.run([binary], capture_output=True, text=True, check=True).stdout.split()
    inputs = [(a, b) for a in range(TOP + 1) for b in range(TOP + 1)]
    return {pair: None if line == "fault" else int(line) for pair, line in zip(inputs, lines, strict=True)}
