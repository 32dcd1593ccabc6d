"""Seeded random C programs that push and pop indices, or append spans at a cursor, with slips."""

import random

from programs import TOP

_PROGRAM = """\
#include <stdlib.h>
#ifndef NATIVE
#define AT(p, i, n) (p)[i]
#endif
struct Span {{ int start, length; }};
int run(int a, int b) {{
if (a > {top} || b > {top}) return 0;
const int n = a + 2, m = b + 2;
char* out = (char*)malloc(n);
{body}
return 0;
}}
"""
_TESTS = ("i % 3 == 0", "i % 2", "(i * i + a) % 5 < 3", "i < b", "i > 2", "1")


class _Writer:
    def __init__(self, seed):
        r = self.random = random.Random(seed)
        self.badness = r.choice((0, 0.1, 0.2))

    def slip(self, usual, *others):
        return self.random.choice(others) if self.random.random() < self.badness else usual

    def test(self):
        return self.random.choice(_TESTS)

    def push(self):
        value = self.slip(self.random.choice(("i % n", "n - 1", "last")), "i", "last + 1", "n")
        slips = (
            "top++;",
            f"s[top++] = {value}; top++;",
            f"s[++top] = {value};",
            f"if (i != b) s[top] = {value}; top++;",
        )
        push = f"if (top < 14 && {self.test()}) {{ {self.slip(f's[top++] = {value};', *slips)} }}"
        return self.random.choice((push, push, f"for (int j = 0; j < a % 4; j++) {push}"))

    def pop(self):
        place = self.slip("--top", "top--", "(top -= 1) + 1")
        word = self.random.choice(("if", "if", "while"))
        return f"{word} (top > 0 && {self.test()}) {{ last = s[{place}]; AT(out, last, n) = 0; }}"

    def stack(self):
        steps = [self.push(), self.pop(), self.random.choice((self.push, self.pop))()]
        steps.append(
            self.slip("", "if (i == b) top = 3;", "s[0] = i;", "if (i == 3) s[1] = n;", "if (i == b) continue;")
        )
        self.random.shuffle(steps)
        first = self.slip(self.random.choice(("", "s[top++] = 0;")), "top = 1;", "s[top++] = n;")
        after = f"for (int i = 0; i {self.slip('<', '<=')} top; i++) AT(out, s[i], n) = 0;"
        loop = f"for (int i = 0; i < m; i++) {{ {' '.join(steps)} }}"
        return f"int *s = (int*)malloc(17 * sizeof(int)), top = 0, last = 0; {first} {loop} {after}"

    def spans(self):
        start, length = "t[k].start = j;", f"t[k].length = n - j {self.slip('', '+ 1', '+ i % 2')};"
        slips = (f"{start} if (j < 2 || i < 1) {length}", f"{start} t[k / 2].length = n - j; {length}")
        step = self.slip(f"if ({self.test()}) k++;", "k = i;", "if (k > 1 && j == b) k--; else k++;")
        inner = f"for (int j = 0; j < n; j++) {{ {self.slip(f'{start} {length}', *slips)} {step} }}"
        again = self.slip("", "if (k) t[k - 1].start = n - 1;", "t[0].length = 2;")
        use = "for (int j = 0; j < t[i].length; j++) AT(out, t[i].start + j, n) = 0;"
        return f"""struct Span* t = (struct Span*)malloc((n * m + m) * sizeof *t); int k = 0;
            for (int i = 0; i < m; i++) {{ {inner} {again} }}
            for (int i = 0; i < k; i++) {use}"""

    def rows(self):
        steps = " ".join(f"if ({self.test().replace('i ', '(i + j) ')}) k++;" for _ in range(self.random.randint(1, 4)))
        back = self.slip("", "if (j == n - 1) k = first;", "if (j == b) k = first;", "if (k > first && j == 3) k--;")
        inner = f"for (int j = 0; j < n; j++) {{ at[i * n + j] = k; {steps} {back} }}"
        return f"""int *at = (int*)calloc(n * m, sizeof(int)), k = 0;
            for (int i = 0; i < m; i++) {{ int first = k; {inner} }}
            const int size = k + {self.slip("1", "0")}; char* block = (char*)malloc(size);
            for (int i = 0; i < n * m; i++) AT(block, at[i], size) = 0;"""


def generate(seed):
    writer = _Writer(seed)
    body = writer.random.choice((writer.stack, writer.stack, writer.spans, writer.rows))()
    return _PROGRAM.format(top=1000 if seed % 2 else TOP, body=body)
