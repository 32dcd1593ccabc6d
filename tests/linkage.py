"""Seeded random C programs that make a table of objects, or of tables, change some of them, and use and free them.

Natively, each block has a header with its length and whether it is freed, which every access tests.
"""

import random

from programs import TOP

_PROGRAM = """\
#include <stdlib.h>
#include <string.h>
#ifdef NATIVE
static void* make(long count, long size) {{ long* p = calloc(1, 16 + count * size); p[0] = count; return p + 2; }}
static long length(void* p) {{ return p && !((long*)p)[-1] ? ((long*)p)[-2] : 0; }}
static void drop(void* p) {{ if (p) tested(0, !((long*)p)[-1]), ((long*)p)[-1] = 1; }}
#define NEW(type, count) (type*)make(count, sizeof(type))
#define IN(p, i) (p)[tested(i, length(p))]
#else
#define NEW(type, count) (type*)malloc((count) * sizeof(type))
#define IN(p, i) (p)[i]
#define drop free
#endif
typedef struct {{ int size; char* data; int spare; }} Item;
int run(int a, int b) {{
if (a > {top} || b > {top}) return 0;
int n = a + 1, m = b % 4 + {least};
{body}
return 0;
}}
"""


class _Writer:
    """An item is a struct in the table, a block of its own, or either of those in a table in the table."""

    def __init__(self, seed):
        r = self.random = random.Random(seed)
        self.is_boxed, self.is_nested = r.random() < 0.6, r.random() < 0.5
        self.element = "Item" + "*" * self.is_boxed

    def slot(self, i, j):
        return f"IN(IN(t, {i}), {j})" if self.is_nested else f"IN(t, {i})"

    def item(self, i, j):
        return f"IN({self.slot(i, j)}, 0)" if self.is_boxed else self.slot(i, j)

    def each(self, inner, before="", after="", whole=False):
        r = self.random
        ups = ["int i = 0; i < n; i++"] * 4
        head = r.choice(ups if whole else [*ups, "int i = n - 1; i >= 0; i--", "int i = 1; i < n; i++"])
        inner = f"for (int j = 0; j < m; j++) {{ {inner} }}" if self.is_nested else inner
        return f"for ({head}) {{ {before} {inner} {after} }}"

    def fill(self, item, size):
        return f"{item}.size = {size}; {item}.data = NEW(char, {item}.size);"

    def build(self):
        r = self.random
        size = r.choice(("b + 1", "i + 1", "2", "i % 3 + 1", *["i + j + 1"] * self.is_nested))
        inner = f"{self.slot('i', 'j')} = NEW(Item, 1);" * self.is_boxed + self.fill(self.item("i", "j"), size)
        if self.is_boxed:
            inner = f"Item* x = NEW(Item, 1); {self.fill('IN(x, 0)', size)} {self.slot('i', 'j')} = x;"
        table, before, after = self.element + "*" * self.is_nested, "", ""
        if self.is_nested:
            before = f"IN(t, i) = NEW({self.element}, m);"
            after = f"if (i == 3) {{ {self.change('i', '0')} }}" * (r.random() < 0.2)
        loop = self.each(inner, before, after, whole=True) if r.random() < 0.6 else self.sift(inner, before, after)
        return f"{table}* t = NEW({table}, n); {loop}"

    def sift(self, inner, before, after):
        """Some rounds add no item, and there are several ways out."""
        r = self.random
        inner = f"for (int j = 0; j < m; j++) {{ {inner} }}" if self.is_nested else inner
        tests = ["q % 3 == 1", "q == b", "i == b", "q > b"]
        steps = [f"{before} {inner} {after}", "i++;"]
        for way in r.sample(["continue", "continue", "break", "break"], r.randint(1, 3)):
            steps.insert(r.choice((0, 0, 1, len(steps))), f"if ({r.choice(tests)}) {way};")
        if r.random() < 0.15:
            steps.insert(0, f"if ({r.choice(tests)}) {{ i++; continue; }}")
        return f"{{ int i = 0; for (int q = 0; q < n; q++) {{ {' '.join(steps)} }} if (!(n = i)) return 0; }}"

    def change(self, i, j):
        item, slot = self.item(i, j), self.slot(i, j)
        return self.random.choice(
            [
                f"{item}.spare = 7;",
                f"{item}.spare = 7;",
                f"{item}.size += 1;",
                f"{item}.size = 1;",
                f"{item}.data = NEW(char, 1);",
                f"{item}.data = 0;",
                f"memset(&{item}.data, 0, 8);",
                f"drop({item}.data);",
                f"drop({item}.data); {item}.data = 0;",
                self.fill(item, "b + 2"),
                f"{slot} = {self.slot('0', '0')};",
                f"drop({slot}); {slot} = 0;" if self.is_boxed else f"{item}.size -= 0;",
            ]
        )

    def use(self, i, j):
        return f"IN({self.item(i, j)}.data, {self.item(i, j)}.size - 1) = 0;"

    def place(self, in_loop=False):
        near = ["i"] * 4 + ["(i + 1) % n", "i / 2"]
        i = self.random.choice(near if in_loop else ["0", "n - 1", "b % n"])
        return i, self.random.choice(["j"] * 4 * (in_loop and self.is_nested) + ["0", "m - 1"])

    def statement(self):
        r, kind = self.random, self.random.random()
        if kind < 0.3:
            return f"if ({r.choice(('1', 'b == 2', 'a > 5'))}) {{ {self.change(*self.place())} }}"
        parts = [self.use(*self.place(True))] * (kind < 0.8)
        if kind > 0.45:
            parts.append(f"if ({r.choice(('1', '1', 'i == 4', 'i < b'))}) {{ {self.change(*self.place(True))} }}")
        return self.each(" ".join(r.sample(parts, len(parts))))

    def release(self):
        r, slot = self.random, self.slot("i", "j")
        inner = f"drop({self.item('i', 'j')}.data);" + f"drop({slot});" * self.is_boxed
        inner += f"{slot} = 0;" * (self.is_boxed and r.random() < 0.3)
        return self.each(inner, after="drop(IN(t, i));" * self.is_nested)


def generate(seed):
    writer = _Writer(seed)
    r = writer.random
    body = [writer.build(), *(writer.statement() for _ in range(r.randint(0, 2)))]
    body += [writer.use(*writer.place())] * (r.random() < 0.6) + [writer.release()] * (r.random() < 0.5)
    body += [writer.use(*writer.place())] * (r.random() < 0.1)
    return _PROGRAM.format(top=r.choice((TOP, 1000, 1000)), least=r.choice(("1", "b + 1")), body="\n".join(body))
