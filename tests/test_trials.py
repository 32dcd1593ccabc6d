"""Faults that lie behind options and files, or that a solver does not find. Each witness is also run natively."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from test_reproducers import run
from variants import assert_both_versions, outcome, versions

from fencepost.ir.nodes import Instr
from fencepost.replay.plan import Fault, Outcome, Plan
from fencepost.replay.values import Cause
from fencepost.symex.command import CommandHints
from fencepost.witness.sightings import Sightings
from fencepost.witness.variations import Variations

NAMES = "cstdio cstdlib cstring fstream getopt.h iostream sstream string unistd.h"
PRELUDE = "".join(f"#include <{name}>\n" for name in NAMES.split())
PRELUDE += """static void use(bool wanted, int n) {
  int t[4] = {};
  if (wanted && n > 0 && n «<=|<» 4) t[n] = 1;
}
"""
OPEN = 'FILE* f = fopen("data/in put", "r"); if (!f) return 0; '
STREAM = 'std::ifstream f("in"); '
EACH = "for (int i = 1; i < argc; i++)"
BODIES = {
    "a required option": """char* in = 0; int n = 0;
        for (int c; (c = getopt(argc, argv, "i:n:")) != -1;)
          if (c == 'i') in = optarg; else if (c == 'n') n = atoi(optarg);
        use(in, n);""",
    "a word for a value": f"""const char* op = "sum"; int n = 0;
        {EACH} {{
          std::string a = argv[i];
          if (a == "--op" && i + 1 < argc) op = argv[++i];
          else if (a == "--n" && i + 1 < argc) n = atoi(argv[++i]);
          else return 0;
        }}
        use(!strcmp(op, "expand"), n);""",
    "long options": """const char *in = 0; bool fast = false; int n = 0;
        static option o[] = {{"input", 1, 0, 'i'}, {"mode", 1, 0, 'm'}, {"size", 1, 0, 's'}, {}};
        for (int c; (c = getopt_long(argc, argv, "", o, 0)) != -1;)
          if (c == 'i') in = optarg; else if (c == 'm') fast = !strcmp(optarg, "fast");
          else if (c == 's') n = atoi(optarg);
        use(in && fast, n);""",
    "letters": f"""int n = 0, k = 0;
        {EACH} {{
          if (argv[i][0] != '-' || i + 1 >= argc) return 0;
          switch (argv[i][1]) {{ case 'n': n = atoi(argv[++i]); break; case 'k': k = atoi(argv[++i]); }}
        }}
        use(k == 77, n);""",
    "a letter after a file's name": OPEN
    + f"""int n = 0; char s[9]; if (argc < 2 || !fgets(s, 9, f)) return 0;
        {EACH} if (argv[i][0] == '-' && argv[i][1] == 's' && i + 1 < argc) n = atoi(argv[++i]);
        use(true, n);""",
    "two sizes in a format": f"""int w = 0, h = 0;
        {EACH} if (!strcmp(argv[i], "--size") && (++i == argc || sscanf(argv[i], "%dx%d", &w, &h) != 2)) return 0;
        use(w > h, h);""",
    "two sizes around a letter": """int w = 0, h = 0;
        for (int c; (c = getopt(argc, argv, "d:")) != -1;)
          if (const char* x = c == 'd' ? strstr(optarg, "x") : 0) w = atoi(optarg), h = atoi(x + 1);
        use(w > h, h);""",
    "two sizes around a colon": """const char* colon = argc > 1 ? strchr(argv[1], ':') : 0;
        if (colon) use(atoi(argv[1]) > 0, atoi(colon + 1));""",
    "formats": f"""int n = 0, k = 0;
        {EACH} if (sscanf(argv[i], "--n=%d", &n) != 1 && sscanf(argv[i], "--kernel=%d", &k) != 1) return 0;
        use(k == 9, n);""",
    "a count of lines": OPEN + "char s[99]; int n = 0; while (n < 9 && fgets(s, 99, f)) n++; use(feof(f), n);",
    "a magic word": OPEN
    + """char m[4]; int n;
        if (fread(m, 1, 4, f) == 4 && !memcmp(m, "GGUF", 4) && fread(&n, 4, 1, f)) use(true, n);""",
    "a magic number": OPEN
    + """int n = 0;
        if (fgetc(f) == 'P' && fgetc(f) == '5' && fscanf(f, "%d", &n) == 1) use(true, n);""",
    "fields": OPEN
    + """char s[99]; if (!fgets(s, 99, f) || !strtok(s, ",")) return 0;
        if (char* second = strtok(0, ",")) use(true, atoi(second));""",
    "a keyword": STREAM + 'std::string key; int n = 0; if (f >> key && key == "size" && f >> n) use(true, n);',
    "standard input": 'std::string k; int n = 0; if (std::cin >> k && k == "size" && std::cin >> n) use(true, n);',
}


def program(name):
    return f"{PRELUDE}int main(int argc, char** argv) {{ {BODIES[name]} }}\n"


@pytest.mark.parametrize("name", BODIES)
def test_a_witness_gets_past_the_parsing(command, name):
    faulty, fixed = versions(program(name))
    Path("main.cpp").write_text(faulty)
    status, out, _ = command("check", "main.cpp", "--no-cache", "--reproducer", "out", "--format", "json")
    assert (status, [finding["kind"] for finding in json.loads(out)["findings"]]) == (1, ["out-of-bounds"])
    reproducer = next(Path("out").glob("*.cpp"))
    assert re.search("AddressSanitizer|runtime error", run(reproducer).stderr)
    Path("main.cpp").write_text(fixed)
    assert command("check", "main.cpp", "--no-cache")[0] == 0


def test_a_report_has_the_bytes_of_a_file(command):
    Path("main.cpp").write_text(versions(program("a magic number"))[0])
    assert "with file 'data/in put'='P5 4'" in command("check", "main.cpp")[1]
    (finding,) = json.loads(command("check", "main.cpp", "--format", "json")[1])["findings"]
    assert finding["files"] == {"data/in put": "P5 4"}


def test_no_reproducer_writes_outside_its_folder(command):
    Path("main.cpp").write_text(versions(program("a magic number"))[0].replace("data/in put", "../settings"))
    assert "outside the working folder" in command("check", "main.cpp", "--reproducer", "out")[1]
    assert not Path("out").exists()


def test_a_file_has_the_same_bytes_for_each_read(checked):
    source = """#include <stdio.h>
        int main(void) {
          int t[4] = {0};
          FILE *f = fopen("in", "r"), *g = fopen("in", "r");
          if (fgetc(f) == 'P' && fgetc(g) == 'Q') t[4] = 1;
        }"""
    assert checked(source, "main.c", "main").verdict == "unknown"


SCRAMBLED = """
    static int scramble(int n) { int k = 0; for (int i = 0; i < 3000 && i < n; i++) k ^= i & 1 ? i : 0; return k; }
    int run(int n) { static int t[200]; return t[scramble(n) «|% 1»]; }"""


def test_variations_keep_to_what_is_assumed(checked):
    faulty = versions(SCRAMBLED)[0]
    assert outcome(checked(faulty, "a.c")) == ["out-of-bounds"]
    assert not checked(faulty, "a.c", assume=("n < 100",)).findings


def test_the_thread_at_a_size_is_run_in_a_large_grid(checked):
    source = """#include <cstdio>
        __global__ void fill(float* a, int n) { int i = blockIdx.x * 256 + threadIdx.x; if (i «<=|<» n) a[i] = 0; }
        int main() {
          FILE* f = fopen("in", "r");
          int n = 0;
          if (fgetc(f) != 'P' || fscanf(f, "%d", &n) != 1 || n < 1000000 || n > 2000000 || n % 256 == 255) return 1;
          float* a;
          cudaMalloc(&a, n * sizeof(float));
          fill<<<(n + 255) / 256, 256>>>(a, n);
        }"""
    assert_both_versions(checked, source, entry="main")


def test_other_uses_of_a_reported_overflow_are_not_open(checked):
    source = """
        __global__ void step(int* a, int left) { if (left > 3) a[left % 2] = 0; }
        void run(int total, int stride) {
          int* a;
          cudaMalloc(&a, 8);
          for (int t = 0; t < total; t += stride) step<<<1, 1>>>(a, total - t < 9 ? total - t : 9);
        }"""
    report = checked(source)
    assert (outcome(report), report.unknown) == (["integer-overflow"], [])


def test_an_undecided_overflow_is_listed_at_its_first_use_on_each_path(checked):
    source = """#include <stdlib.h>
        int more(void);
        void run(int early) {
          int n = 0;
          while (more()) n += 2;
          if (early) free(malloc(n));
          free(malloc(n));
          free(malloc(n));
          for (int i = 0; i < n; i++) more();
        }"""
    report = checked(source, "a.c")
    assert [unknown.place.line for unknown in report.unknown] == [6, 7]


def test_an_undecided_overflow_in_a_buffer_is_listed_once_for_each_element_that_is_used(checked):
    source = """#include <stdlib.h>
        int more(void);
        void run(int n) {
          int *at = malloc(4ul * n), t[8], a, b;
          if (n < 2) return;
          for (int i = 0; i < n; i++) at[i] = i * 3 / 1000000000;
          while (more()) {}
          if ((a = at[n - 1]) < 0 || a > 3 || (b = at[n - 2]) < 0 || b > 3) return;
          t[a] = 0;
          t[a + 4] = 0;
          t[b] = 0;
        }"""
    report = checked(source, "a.c")
    assert [each.place.line for each in (*report.findings, *report.unknown)] == [9, 11]


def test_a_use_that_the_contents_rule_out_does_not_answer_for_later_ones(checked):
    source = """#include <stdlib.h>
        int more(void);
        void run(int k, int at) {
          if (at >= k) return;
          int n = 2, *zeros = malloc(4ul * k), t[2];
          for (int i = 0; i < k; i++) zeros[i] = 0;
          t[zeros[at]] = 0;
          while (more()) n = 2 + k * k / 2000000000;
          free(malloc(zeros[at] ? n : 1));
          free(malloc((long)n + k / (at + 1) * (at + 1)));
        }"""
    assert outcome(checked(source, "a.c"))


def test_runs_on_large_sizes_break_many_goals_behind_a_table(checked):
    stores = "".join(f"if (table[{3999 - n}] >= 0) use(p + width * {n + 2});\n" for n in range(30))
    source = f"""#include <stdlib.h>
        int table[4000];
        static void use(char *at) {{ *at = 0; }}
        void run(int n) {{
          for (int i = 1; i < 4000; i++) table[i] = (table[i - 1] * 5 + 1) & 1023;
          if (table[3999] < 0) exit(1);
          char *p = malloc(n * 32ul + 1);
          «int|long» width = n;
          {stores}
        }}"""
    faulty, fixed = versions(source)
    report = checked(faulty, "a.c")
    assert (len({finding.cause.line for finding in report.findings}), report.unknown) == (30, [])
    assert not outcome(checked(fixed, "a.c"))


def test_an_overrun_after_an_overflow_is_blamed_on_it_only_for_lack_of_another_input():
    allocation, access = (Instr("call"),), (Instr("load"),)
    cause = Cause(allocation, "a product wraps")
    size = Fault("integer-overflow", allocation, "", "", cause, None, 0)
    overrun = Fault("out-of-bounds", access, "", "", None, None, 0)
    sighted, plan = Sightings(), Plan(inputs={}, steps=0)
    sighted.note(plan, Outcome(faults={allocation: size, access: overrun}))
    assert (access in sighted, sighted.sequels[access].fault.cause) == (False, cause)
    sighted.note(plan, Outcome(faults={access: overrun}))
    assert sighted[access].fault.cause is None


def test_a_vast_command_line_is_not_edited_word_by_word():
    vary = Variations(SimpleNamespace(inputs={"argc": 1}, arguments=(0, 1), stated=(), command=CommandHints()), None)
    assert [vary.editable_words(Plan(inputs={"argc": n}, steps=1)) for n in (4, 100_000)] == [3, 0]


@pytest.mark.parametrize(
    ("words", "filled"), [(["-n=4", "-input"], ["-n=4", "-input=3"]), (["-n", "4", "-i"], ["-n", "4", "-i", "4"])]
)
def test_a_missing_value_is_spelt_as_the_others_are(words, filled):
    run = SimpleNamespace(inputs={"argc": 0}, arguments=(None, 0), stated=(), command=CommandHints())
    vary = Variations(run, None)
    assert vary.words(vary.with_values(vary.with_words(Plan(inputs={"argc": 1}, steps=1), words))) == filled
