"""A reproducer builds with the command in its header, fails, and passes once the fault is repaired."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from variants import versions

HERE = Path(__file__).parent
PROGRAMS = {
    "sizes.c": "#include <stdlib.h>\nstatic void run(int n) { char* p = malloc(n«| + 1»); p[n] = 1; free(p); }",
    "pointer.cpp": "namespace a { int run(const int* p, float f) { int t[4] = {}; return t[p[0]«| & 3»]; } }",
    "floats.c": """int run(const float* p, float gain) {
          int t[4] = {0};
          return *p >= 0 && *p «<=|<» 1 && gain > 2 ? t[(int)(*p * 4)] : 0;
        }""",
    "peaks.c": """int run(const float* p, int n) {
          int at[4], count = 0;
          for (int i = 1; i < n - 1 && i < 99«| && count < 4»; i++)
            if (p[i] > p[i - 1] && p[i] > p[i + 1]) at[count++] = i;
          return count ? at[0] : 0;
        }""",
    "runs.cpp": """#include <vector>
        int run(const std::vector<char>& v) {
          int at[4], count = 0;
          for (unsigned i = 1; i < v.size() && i < 99«| && count < 4»; i++)
            if (v[i] == 'a' && v[i - 1] != 'a') at[count++] = i;
          return count ? at[0] : 0;
        }""",
    "overflow.c": "int run(int n) { static char t[8]; return n < 1 ? 0 : t[(«n|(long)n») * 4 / n]; }",
    "main.c": """#include <stdlib.h>
        #include <string.h>
        int main(int argc, char** argv) {
          int t[4] = {0};
          if (argc == 3 && !strcmp(argv[1], "\\"; ??/ $(x)")) t[atoi(argv[2])«| & 3»] = 1;
        }""",
    "struct.c": """struct S { enum { OFF, ON } mode; struct { int n[2]; } in; float* out; const float* bias; };
        void run(struct S* s) { char t[4]; if (s->mode && !s->bias) t[s->in.n[1] & «4|3»] = 1; }""",
    "object.cpp": """#include <string>
        #include <vector>
        namespace app { struct S { std::string mode; std::vector<short> v; int* out; }; }
        void run(const app::S& s, std::vector<int> v) { char t[4]; if (s.mode == "a\\"b") t[v.size() & «4|3»] = 1; }""",
    "harness.c": """#include <fencepost.h>
        void run(void) { int n = fencepost_any("n\\"", 3, 9); ((char*)fencepost_buffer(n))[«n|n - 1»] = 1; }""",
}
FLAGS = {"sizes.c": ["--entry", "run"], "pointer.cpp": ["--assume", "len(p) == 1 && each(p) == 4"]}
FLAGS["floats.c"] = ["--assume", "len(p) == 1"]


def run(reproducer):
    header = dict(re.findall(r"^// (Build|Run): +(.*)", reproducer.read_text(), re.MULTILINE))
    subprocess.run(header["Build"], shell=True, cwd=reproducer.parent, check=True)
    assert reproducer.with_suffix("").exists()
    return subprocess.run(header["Run"], shell=True, cwd=reproducer.parent, capture_output=True, text=True)


@pytest.mark.parametrize("name", PROGRAMS)
def test_on_the_host(command, name):
    faulty, fixed = versions(PROGRAMS[name].replace("static void", "void"))
    (source := Path("my $ource", name)).parent.mkdir()
    source.write_text(faulty)
    assert command("check", source, "--reproducer", "out dir", *FLAGS.get(name, ()))[0] == 1
    reproducer = next(Path("out dir").glob("*_*.c*"))
    assert re.search("AddressSanitizer|runtime error", run(reproducer).stderr)
    source.write_text(fixed)
    assert run(reproducer).returncode == 0


def test_other_files_and_flags_are_in_the_command(command):
    Path("inc").mkdir()
    Path("inc/t.h").write_text("void put(int);")
    Path("a.c").write_text("#include <t.h>\nvoid run(int n) { put(n); }\nint main(void) { return 0; }")
    Path("b.c").write_text("void put(int n) { char t[SIZE]; t[n] = 0; }")
    command("check", "a.c", "b.c", "-Iinc", "-DSIZE=(2 + 2)", "--entry", "run", "--reproducer", "out")
    assert "b.c:1" in run(next(Path("out").glob("*.c"))).stderr


def test_what_cannot_be_written_is_said_and_no_file_is_lost(command):
    Path("a.cpp").write_text("struct S { int f(int n); }; int S::f(int n) { int t[2] = {}; return t[n]; }")
    assert "no reproducer: the parameter `this` is an object" in command("check", "a.cpp", "--reproducer", ".")[1]
    Path("a.c").write_text("int f(int n) { int t[2] = {0}; return t[n]; }")
    Path("a_1_out_of_bounds.c").write_text("mine")
    assert command("check", "a.c", "--reproducer", ".")[0] == 2
    assert Path("a_1_out_of_bounds.c").read_text() == "mine"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize(
    "words",
    [[HERE.parent / "examples/blur.cu"], [HERE / "traces/ways.cu", "--trace", HERE / "traces/packed.trace"]],
    ids=["check", "trace"],
)
def test_for_the_device_it_builds(command, words):
    command("check", *words, "--reproducer", "out")
    (reproducer,) = Path("out").iterdir()
    build = re.search(r"^// Build: (.*)", reproducer.read_text(), re.MULTILINE)[1]
    assert "// Run:   compute-sanitizer" in reproducer.read_text()
    subprocess.run(
        build.replace(" -lcuda", " -Xlinker --unresolved-symbols=ignore-all"), shell=True, cwd="out", check=True
    )


def test_it_finds_a_header_that_cmake_would_generate(command):
    Path("main.c").write_text('#include "config.h"\nint main() { int a[4], i = LAST; a[i] = 0; }')
    Path("config.h.in").write_text("#define LAST 4")
    Path("CMakeLists.txt").write_text("configure_file(config.h.in config.h)")
    assert command("check", "main.c", "--reproducer", "out")[0] == 1
    assert "AddressSanitizer" in run(next(Path("out").glob("*.c"))).stderr
