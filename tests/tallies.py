"""Seeded random C programs that count keys, scan the counts into offsets, and fill a block by them, with slips."""

import random

from programs import TOP

_PROGRAM = """\
#include <stdlib.h>
#include <string.h>
#ifndef NATIVE
#define AT(p, i, n) (p)[i]
#endif
int run(int a, int b) {{
if (a > {top} || b > {top}) return 0;
const int n = a + 2, m = b + 2, less = a - 5;
int *key = (int*)malloc(m * sizeof(int)), *c = (int*)calloc(n + 2, sizeof(int));
int *at = (int*)calloc(n + 2, sizeof(int)), total = 0;
for (int e = 0; e < m; e++) key[e] = (e * e + a) % n;
{count}
{scan}
const long size = {size};
if (size < 0 || size > 100000) return 0;
char* out = (char*)malloc(size);
{fill}
return 0;
}}
"""
_CHANGES = ["c[0] = 3;", "c[n - 1]++;", "c[b % n] = -2;", "c[key[0]] += 2;", "memcpy(c + 1, at, n * sizeof(int));"]
_CHANGES += ["at[b % n] += 2;", "memmove(c + 1, c, n * sizeof(int));", "for (int i = 0; i < n; i++) c[i]++;"]


class _Writer:
    def __init__(self, seed):
        r = self.random = random.Random(seed)
        self.badness, self.is_counted = r.choice((0, 0.1, 0.2)), r.random() < 0.6

    def slip(self, usual, *others):
        return self.random.choice(others) if self.random.random() < self.badness else usual

    def count(self):
        if not self.is_counted:
            return f"for (int i = 0; i < n; i++) c[i] = (i * i + b) % 4 {self.slip('', '- 1')};"
        step = self.slip("c[key[e]]++;", "c[key[e]] += 2;", "c[key[e]]--;", "c[key[e]]++, c[key[e] / 2]++;")
        test = self.slip("e < m", "e < m - 1", "e != m")
        loop = f"for (int e = 0; {test}; e++) {{ {self.slip('', 'if (e == a) continue;')} {step} }}"
        more = "if (less > 0) for (int e = 0; e < less; e++) c[key[e % m]]++;"
        return f"{self.slip('', more, loop)} {loop} {self.slip('', *_CHANGES)}"

    def scan(self):
        term = self.slip("c[i]", "c[0]", "c[i + 1]", "2 * c[i]", "c[i] + c[i + 1]", "c[i] - 1", "c[n - 1 - i]")
        body = self.random.choice(
            [f"at[i] = total; total += {term};", f"at[i + 1] = at[i] + {term};", f"total += {term}; at[i + 1] = total;"]
        )
        slips = ("if (i == b) break;", "if (i == b) continue;", "c[i + 1] += c[i];", "if (i == b) total = 0;")
        test = self.slip("i < n", "i < n - 1", "i <= n")
        loop = f"for (int i = {self.slip('0', '1')}; {test}; i++) {{ {self.slip('', *slips)} {body} }}"
        return f"{loop} {self.slip('', *_CHANGES)}"

    def size(self):
        sizes = ["at[n - 1] + c[n - 1]"] + ["m", "m", self.slip("m", "m + less")] * self.is_counted
        return self.slip(self.random.choice(sizes), "at[n - 1]", "at[n]", "total", "m - 1", "at[n - 2] + c[n - 2]")

    def fill(self):
        rows = [
            f"for (int j = 0; j < c[{self.slip('i', 'i + 1', '0')}]; j++) AT(out, at[i] + j, size) = 0;",
            f"for (int j = at[i]; j < at[i + {self.slip('1', '2')}]; j++) AT(out, j, size) = 0;",
            "if (c[i] > 0) AT(out, at[i], size) = 0;",
        ]
        return f"for (int i = 0; i < {self.slip('n', 'n - 1')}; i++) {{ {self.random.choice(rows)} }}"


def generate(seed):
    writer = _Writer(seed)
    parts = {name: getattr(writer, name)() for name in ("count", "scan", "size", "fill")}
    return _PROGRAM.format(top=1000 if seed % 2 else TOP, **parts)
