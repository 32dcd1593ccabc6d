"""A replay reads the bytes of a file as the C and C++ libraries do."""

import random
import subprocess

import pytest

from fencepost import entries
from fencepost.config import Options
from fencepost.frontend import builds, toolchain
from fencepost.frontend.program import LinkedProgram
from fencepost.frontend.sources import collect
from fencepost.replay.entry import replay
from fencepost.replay.plan import Plan
from fencepost.replay.values import number_of

PRELUDE = """
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>
static unsigned long sum;
static void see(long n) { sum = (sum * 31 + (n & 0xfffff)) % 1000003; }
static void see(const char* text) { do see(*text); while (*text++); }
"""
LOCALS = 'int a = 7, b = 7; double x = 7; char s[99] = "old", c = 7; std::string w = "old";'
SEEN = "see(a); see(b); see(long(x * 4)); see(s); see(c); see(w.c_str());"
FORMATS = ['"%d", &a', '"%d,%d", &a, &b', '"%d %d\\n", &a, &b', '"%lf", &x', '"%9s", s', '"%9[^,]", s', '" %c", &c']
FORMATS += ['"%c", &c', '"%*d%d", &a', '"%2d%n", &a, &b', '"P%u", &a', '"%9[a-y1]", s']
STDIO = [f"fscanf(f, {form})" for form in FORMATS] + [f"sscanf(s, {form})" for form in FORMATS if ", s" not in form]
STDIO += ["!fgets(s, 5, f)", "!fgets(s, 99, f)", "fgetc(f)", "ungetc(fgetc(f), f)", "fread(s, 2, 2, f)", "ftell(f)"]
STDIO += ["fseek(f, 0, SEEK_END)", "fseek(f, 1, SEEK_SET)", "getline(&line, &room, f)", 'memcmp(s, "ol", 2) > 0']
STREAMS = ["!(f >> a)", "!(f >> x)", "!(f >> w)", "!(f >> c)", "!getline(f, w)", "!getline(f, w, ',')", "f.get()"]
STREAMS += ["f.peek()", "f.getline(s, 99).gcount()", "f.read(s, 3).gcount()", "!f.ignore()", "!f.ignore(99, '\\n')"]
STREAMS += ["(f.clear(), 0)", "!f.seekg(0)", "!f.seekg(0, f.end)", "long(f.tellg())"]
KINDS = [
    ('FILE* f = fopen("in", "r"); char* line = 0; size_t room = 0;', STDIO, "see(!!feof(f));"),
    ('std::ifstream f("in");', STREAMS, "see(f.eof()); see(f.fail()); see(f.good()); see(f.gcount());"),
    ('std::istringstream f(std::string("12 xy,3\\n4.5"));', STREAMS, "see(f.eof()); see(f.fail());"),
]
PIECES = [b"1", b"23", b"-4", b"5.25", b"xy", b"P", b",", b" ", b" ", b"\n", b"\n", b"\t"]
SEQUENCES, FILES = 45, 8


@pytest.mark.parametrize("seed", range(2))
def test_reads_agree_with_native_code(tmp_path, seed):
    chance, cases = random.Random(seed), []
    for n in range(SEQUENCES):
        start, reads, state = KINDS[n % len(KINDS)]
        steps = "".join(f"see({read}); {state}" for read in chance.choices(reads, k=5))
        cases.append(f"case {n}: {{ {start} {steps} break; }}")
    source = f"{PRELUDE}long run(int n) {{ sum = 0; {LOCALS} switch (n) {{ {' '.join(cases)} }} {SEEN} return sum; }}\n"
    (path := tmp_path / "reads.cpp").write_text(source)
    main = f'int main() {{ for (int n = 0; n < {SEQUENCES}; n++) printf("%ld\\n", run(n)); }}'
    (tmp_path / "main.cpp").write_text(source + main)
    subprocess.run(["c++", "-w", "main.cpp", "-o", "main"], cwd=tmp_path, check=True)
    options = Options(files=(path,))
    program = LinkedProgram(tools := toolchain.ensure(), options, builds.make(tools, options, collect(options))[0][0])
    (entry,), compared = entries.choose(program, "run"), 0
    for _ in range(FILES):
        (tmp_path / "in").write_bytes(data := b"".join(chance.choices(PIECES, k=chance.randrange(9))))
        native = subprocess.run(["./main"], cwd=tmp_path, capture_output=True, check=True).stdout.split()
        for n, expected in enumerate(native):
            outcome = replay(program, entry, options, Plan(inputs={"n": n}, steps=10**6, target=(), files={"in": data}))
            if not outcome.stuck:
                assert number_of(outcome.result) == int(expected), (cases[n], data)
                compared += 1
    assert compared > 0.9 * SEQUENCES * FILES
