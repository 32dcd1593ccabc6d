"""Seeded random C programs that add up a size in one loop, allocate it, and fill the block in another.

The second loop is the first with a few slips, and the data may change in either loop or between them.
"""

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
const int n = a + 2, m = b + 1;
int *x = (int*)malloc((n + 1) * m * sizeof(int)), *y = (int*)malloc((n + 1) * m * sizeof(int));
float* f = (float*)malloc((n + 1) * m * sizeof(float));
for (int i = 0; i < (n + 1) * m; i++) {{ x[i] = (i * i + b) % 5; y[i] = (i * 7 + a) % 3; f[i] = (i * i + a) % 3; }}
long total = 0;
{measure}
char* out = (char*)malloc(total);
{fill}
return 0;
}}
"""
_TERMS = ["x[@]", "y[@] + 1", "x[@] * y[@]", "x[@] > 2", "f[@] != 0", "f[@] > 1", "x[y[@] % n]", "(@) % 3", "x[0]"]
_CHANGES = ["x[@] = 4;", "x[0] = 4;", "x[@ + 1] = 4;", "y[@] = 2;", "f[@] = 2;", "f[n - 1] = 2;", "x[@] = (@ + a) % 4;"]


class _Writer:
    def __init__(self, seed):
        r = self.random = random.Random(seed)
        self.term, self.is_nested, self.badness = r.choice(_TERMS), r.random() < 0.35, r.choice((0, 0.1, 0.2))
        self.place = "i * m + j" if self.is_nested else "i"

    def slip(self, usual, *others):
        return self.random.choice(others) if self.random.random() < self.badness else usual

    def change(self, place):
        return self.slip("", *_CHANGES).replace("@", place)

    def loop(self, step):
        term = self.slip(self.term, *_TERMS).replace("@", self.slip(self.place, "i", f"{self.place} + 1", "n - 1 - i"))
        leave = self.slip("", "if (i == b) break;", "if (i == b) continue;", "if (i == b) { x[0] = 4; break; }")
        body = f"{self.change(self.place)} int k = {term}; {step} {self.change(self.place)}"
        if self.is_nested:
            body = f"for (int j = {self.slip('0', '1')}; j < {self.slip('m', 'm - 1')}; j++) {{ {body} }}"
            body += self.change("i")
        return f"for (int i = {self.slip('0', '1')}; i < {self.slip('n', 'n - 1')}; i++) {{ {leave} {body} }}"

    def measure(self):
        loop = self.loop(self.slip("total += k;", "total += k - 1;", "total = k;", "if (k > 1) total += k;"))
        return f"{self.slip('', 'if (b != 3)')} {loop} if (total < 0) return 0;"

    def fill(self):
        steps = ["for (int q = 0; q < k; q++) AT(out, t + q, total) = 0; t += k;", "if (k) AT(out, t++, total) = 0;"]
        steps.append("t += k; if (t) AT(out, t - 1, total) = 0;")
        text = f"long t = {self.slip('0', '1')}; {self.loop(self.random.choice(steps))}"
        between = self.slip("", "x[b % n] = 4;", "memcpy(x, y, n * sizeof(int));", "{ int* z = x; x = y; y = z; }")
        if self.random.random() < 0.3:
            return f"{between} for (int r = 0; r < b; r++) {{ {text} {self.change('r % n')} {self.change('0')} }}"
        return f"{between} {text}"


def generate(seed):
    writer = _Writer(seed)
    return _PROGRAM.format(top=1000 if seed % 2 else TOP, measure=writer.measure(), fill=writer.fill())
