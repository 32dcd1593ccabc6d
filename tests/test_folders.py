"""How the files of a folder are sorted into programs, and what is taken from its build file."""

import re
from pathlib import Path

import pytest

from fencepost.config import Options
from fencepost.errors import UsageError
from fencepost.frontend import build_files
from fencepost.pipeline import check

MAIN = "int size(void);\nint main() { int a[4]; a[size()] = 0; }"


def size(n):
    return f"int size(void) {{ return {n}; }}"


@pytest.fixture
def folder(tmp_path):
    def run(files, under=".", **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / name).write_text(text)
        return check(Options(files=(tmp_path / under,), **options))

    return run


def test_each_main_is_a_program_with_its_own_nearest_files(folder):
    report = folder({"a/main.c": MAIN, "a/size.c": size(3), "b/main.c": MAIN, "b/size.c": size(4)})
    assert report.entries == ["main", "main"]
    assert [Path(finding.place.file).parent.name for finding in report.findings] == ["b"]


def test_a_library_takes_a_function_from_its_own_folder_before_one_from_a_port(folder):
    files = {"main.c": MAIN, "lib/size.c": "int word(void); int size(void) { return word(); }"}
    files |= {"lib/word.c": "int word(void) { return 3; }", "lib/other/word.c": "int word(void) { return 4; }"}
    assert folder(files).verdict == "safe"


@pytest.mark.parametrize(("second", "verdict"), [(2, "safe"), (4, "fault")])
def test_two_definitions_that_nothing_tells_apart_are_checked_in_turn(folder, second, verdict):
    report = folder({"main.c": MAIN, "one.c": size(3), "two.c": size(second)})
    assert (report.entries, report.verdict) == (["main", "main"], verdict)
    assert any(re.search(r"checked in turn: .*one.c, .*two.c", note) for note in report.assumptions)


def test_two_such_choices_are_refused(folder):
    files = {"main.c": "int size(void), word(void); int main() { return size() + word(); }"}
    files |= {f"{name}{n}.c": f"int {name}(void) {{ return {n}; }}" for name in ("size", "word") for n in (1, 2)}
    with pytest.raises(UsageError, match="defined in both"):
        folder(files)


@pytest.mark.parametrize(("stem", "verdict"), [("one", "safe"), ("two", "fault")])
@pytest.mark.parametrize(
    ("name", "text"),
    [("Makefile", "OBJECTS = main.o {}.o\napp: $(OBJECTS)\n"), ("CMakeLists.txt", "add_executable(app main.c {}.c)")],
)
def test_the_build_file_tells_them_apart(folder, name, text, stem, verdict):
    report = folder({"main.c": MAIN, "one.c": size(3), "two.c": size(4), "junk.c": "?", name: text.format(stem)})
    assert report.verdict == verdict
    assert any("junk.c" in note for note in report.assumptions)


@pytest.mark.parametrize(("text", "verdict"), [(size(4), "fault"), (size("?"), "unknown")])
def test_a_file_that_the_build_file_omits_counts_if_it_is_needed(folder, text, verdict):
    report = folder({"main.c": MAIN, "lib/size.c": text, "Makefile": "app: main.c\n"})
    assert report.verdict == verdict
    assert any("does not compile" in unknown.reason for unknown in report.unknown) == (verdict == "unknown")


@pytest.mark.parametrize("cache", [True, False])
def test_an_included_source_need_not_compile_on_its_own(folder, cache):
    part = "int size(void) { Index i = N; i = i < 0 ? elsewhere() : i; return i; }"
    head = '#define N 3\ntypedef int Index;\nint elsewhere(void);\n#include "size.c"\n'
    assert folder({"main.c": head + MAIN, "size.c": part}, cache=cache).verdict == "safe"


def test_a_source_that_a_header_includes_is_not_compiled_again(folder):
    files = {"main.c": f'#include "all.h"\n{MAIN}', "all.h": "#define N 3\n#include <size.c>", "x/size.c": size("N")}
    assert folder(files).verdict == "safe"


@pytest.mark.parametrize("place", ["app/deep/er", "include"])
def test_a_missing_header_is_found_in_the_tree(folder, place):
    report = folder({"app/main.c": f"#include <size.h>\n{MAIN}", f"{place}/size.h": size(4)}, "app")
    assert report.verdict == "fault" and any(place in note for note in report.assumptions)


def test_no_guess_is_made_between_different_headers(folder):
    with pytest.raises(UsageError, match="Pass -I"):
        folder({"main.c": f"#include <size.h>\n{MAIN}", "a/size.h": size(3), "b/size.h": size(4)})


def test_a_makefiles_macros_serve_where_they_are_needed(folder):
    report = folder({"main.c": MAIN + size("N"), "Makefile": "CFLAGS = -DN=4\napp: main.c\n"})
    assert report.verdict == "fault" and any("-DN=4" in note for note in report.assumptions)


@pytest.mark.parametrize(
    "setup", ["setup(flags={'nvcc': ['-DN=4']})", "define_macros += [('USE_ROCM', None), ('N', '4')]"]
)
def test_the_macros_of_setup_py_serve_too(folder, setup):
    report = folder({"main.c": "#ifdef USE_ROCM\n#error\n#endif\n" + MAIN + size("N"), "setup.py": setup})
    assert report.verdict == "fault" and any(note.endswith("setup.py: -DN=4") for note in report.assumptions)


def test_setup_py_adds_to_the_files_that_cmake_names(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("add_library(core core.cu)")
    (tmp_path / "setup.py").write_text("CUDAExtension(sources=['core.cu', 'ext.cpp'])")
    build = build_files.read(tmp_path)
    assert [build.names(tmp_path / name) for name in ("core.cu", "ext.cpp", "demo.cu")] == [True, True, False]


def test_a_makefile_is_read_and_not_run(tmp_path):
    (tmp_path / "more.mk").write_text("include Makefile\nDIRS = a b\nA = $(A) $(A)\n")
    (tmp_path / "Makefile").write_text(
        f"include more.mk\nDEBUG ?= no\nF := -DX=1 \\\n $(shell touch {tmp_path}/ran) # -DCOMMENT\n"
        "ifeq ($(DEBUG),yes)\nF += -DDEBUG\nelse\nF += -std=c++14\nendif\n"
        "app:\n\t$(CC) $(F) $(A) $(addprefix -I,$(DIRS)) -D Y\n"
    )
    assert build_files.read(tmp_path).flags == ["-DX=1", "-std=c++14", "-Ia", "-Ib", "-DY"]
    assert not (tmp_path / "ran").exists()


def test_a_folder_of_libraries_that_share_names(tmp_path):
    for name, size in (("two", 2), ("three", 3)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "table.c").write_text(
            f"int at(int i) {{ static int t[{size}]; return t[i > 2 ? 2 : i < 0 ? 0 : i]; }}"
        )
    (tmp_path / "loop.h").symlink_to("loop.h")
    assert [Path(f.file).parent.name for f in check(Options(files=(tmp_path,))).findings] == ["two"]


@pytest.mark.parametrize(
    ("use", "own"),
    [("size()", "int size(void) {{ return {}; }}"), ("count", "int count = {};")],
    ids=["call", "variable"],
)
def test_a_shared_entry_is_checked_with_what_each_program_gives_it(folder, use, own):
    shared = f"int size(void); extern int count; void work(void) {{ int a[4]; a[{use}] = 0; }}"
    mains = {f"{n}/main.c": f"{own.format(n)} void work(void); int main() {{ work(); }}" for n in (3, 4)}
    report = folder({"work.c": shared, **mains}, entry="work")
    assert (report.verdict, report.entries) == ("fault", ["work", "work"])


def test_a_header_of_kernels_that_the_program_loads_is_compiled(folder):
    main = """#include <cuda.h>
        #ifdef __DRIVER_TYPES_H__
        #error the runtime's header has come in
        #endif
        const char* file = "fill.cuh";
        int main() {
          CUcontext c; CUmodule module; CUfunction kernel; CUdeviceptr p; void* args[] = {&p};
          cuCtxCreate(&c, nullptr, 0, 0); cuModuleLoad(&module, file); cuModuleGetFunction(&kernel, module, "fill");
          cuMemAlloc(&p, 8); cuLaunchKernel(kernel, 1, 1, 1, 9, 1, 1, 0, 0, args, 0);
        }"""
    kernel = 'extern "C" __global__ void fill(char* p) { assert(p); p[threadIdx.x] = 0; }'
    report = folder({"main.cpp": main, "fill.cuh": kernel, "unused.cuh": "__global__ void broken("})
    assert ([Path(finding.place.file).name for finding in report.findings], report.unknown) == (["fill.cuh"], [])


DEFAULT = "#ifndef N\n#define N 3\n#endif\n" + MAIN + size("N")
BUILDS_WITH_4 = {
    "recipe": ("Makefile", "app: main.c\n\tcc -DN=4 main.c -o app\n"),
    "first prerequisite": ("Makefile", "all: app\napp: main.o\n\tcc $^\nmain.o: main.c\n\tcc -c -D N=4 $<\n"),
    "built-in rule": ("Makefile", "CFLAGS = -DN=4\nmain: main.o\n"),
    "pattern": ("Makefile", "F = -DN=4\n%.o: %.c\n\tcc $(F) -c $<\napp: main.o\n\tcc $^\nmain.o: main.c\n"),
    "after an echo": ("Makefile", "app: main.o\n%.o: %.c\n\t@echo CC $<\n\t@cc -DN=4 -c $<\n"),
    "suffix rule": ("Makefile", ".c.o:\n\tcc -DN=4 -c $<\napp: main.o\n"),
    "static pattern": ("Makefile", "app: main.o\nmain.o: %.o: %.c\n\tcc -DN=4 -c $<\n"),
    "substitution": ("Makefile", "S = main.c\napp: $(S:.c=.o)\n\tcc $^\nmain.o: main.c\n\tcc -DN=4 $<\n"),
    "patsubst": ("Makefile", "app: $(patsubst %.c,o/%.o,main.c)\n\tcc $^\no/%.o: %.c\n\tcc -DN=4 $<\n"),
    "two objects": ("Makefile", "app: b.o\na.o: main.c\n\tcc -DN=2 -c $<\nb.o: main.c\n\tcc -DN=4 -c $<\n"),
    "default goal": ("Makefile", ".PHONY: a\n.DEFAULT_GOAL := b\na:\n\tcc -DN=2 main.c\nb:\n\tcc -DN=4 main.c\n"),
    "BOM and CRLF": ("Makefile", "\ufeffCFLAGS = -O2 \\\r\n -DN=4\r\nmain: main.o\r\n"),
    "CMake": ("CMakeLists.txt", "add_executable(a main.c)\ntarget_compile_definitions(a PRIVATE N=4)"),
}


@pytest.mark.parametrize("how", BUILDS_WITH_4)
def test_a_macro_of_the_default_build_replaces_the_default_of_the_source(folder, how):
    name, text = BUILDS_WITH_4[how]
    report = folder({"main.c": DEFAULT, name: text})
    assert report.verdict == "fault"
    assert any(note.endswith(f"{name} gives -DN=4 to main.c") for note in report.assumptions)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Makefile", "all: a b\na: a.c\n\tcc -DN=2 $<\nb: b.c\n\tcc -DN=4 $<\n"),
        (
            "CMakeLists.txt",
            "add_executable(a a.c)\ntarget_compile_definitions(a PRIVATE N=2)\n"
            "add_executable(b b.c)\ntarget_compile_definitions(b PRIVATE N=4)",
        ),
    ],
)
def test_each_file_gets_its_own_macros(folder, name, text):
    report = folder({"a.c": DEFAULT, "b.c": DEFAULT, name: text})
    assert [Path(finding.file).name for finding in report.findings] == ["b.c"]


@pytest.mark.parametrize(
    ("name", "text", "under"),
    [
        ("Makefile", "app: main.c\n\tcc $<\nlarge: main.c\n\tcc -DN=4 -DIDLE $<\n", "."),
        ("Makefile", "app: main.c\n\tcc $(F) $<\nlarge: F += -DN=4\nlarge: app\n", "."),
        ("setup.py", "if large: flags += ['-DN=4']", "."),
        (*BUILDS_WITH_4["recipe"], "main.c"),
        (*BUILDS_WITH_4["CMake"], "main.c"),
    ],
)
def test_a_macro_that_is_not_used_is_named(folder, name, text, under):
    report = folder({"main.c": DEFAULT, name: text}, under)
    assert report.verdict == "safe"
    assert any(re.search(rf"without -DN=4, which .*{name} has", note) for note in report.assumptions)


def test_a_given_macro_counts_before_that_of_the_build(folder):
    report = folder({"main.c": DEFAULT, "Makefile": BUILDS_WITH_4["recipe"][1]}, defines=("N=2",))
    assert report.verdict == "safe" and not any("Makefile" in note for note in report.assumptions)


def test_a_macro_with_which_the_file_does_not_compile_is_left_out(folder):
    report = folder({"main.c": "#ifdef GUI\n#error\n#endif\n" + DEFAULT, "Makefile": "app:\n\tcc -DGUI main.c\n"})
    assert report.verdict == "safe" and any("without -DGUI" in note for note in report.assumptions)


def test_a_c_file_that_the_makefile_compiles_as_cuda(folder):
    main = "#include <chrono>\n__global__ void k() { __shared__ int s[4]; s[threadIdx.x] = 0; }"
    main += "int main() { k<<<1, 5>>>(); }"
    report = folder({"main.c": main, "Makefile": "app: main.o\n%.o: %.c\n\tnvcc --x cu -c $<\n"})
    assert (report.verdict, report.kernels) == ("fault", ["k"])


def test_files_keep_to_one_setting_of_a_macro(folder):
    files = {"main.c": "#ifdef WIDE\n#error\n#endif\n" + MAIN, "Makefile": "app:\n\tcc -DWIDE main.c size.c\n"}
    report = folder(files | {"size.c": f"#ifdef WIDE\n{size(4)}\n#else\n{size(3)}\n#endif\n"})
    assert report.verdict == "safe" and any("without -DWIDE" in note for note in report.assumptions)


@pytest.mark.parametrize(("n", "verdict"), [(2, "safe"), (4, "fault")])
def test_a_source_that_the_makefile_takes_from_another_folder(folder, n, verdict):
    makefile = f"app: main.o size.o\n\tcc $^\nsize.o: ../common/size.c\n\tcc -DN={n} -c $<\n"
    files = {"app/main.c": MAIN, "app/Makefile": makefile, "common/size.c": DEFAULT.replace(MAIN, "")}
    assert folder(files, "app").verdict == verdict


def test_a_macro_that_only_a_header_behind_another_one_tests(folder):
    main = f'#ifdef OWN\n#include "own.h"\n#else\n{size(0)}\n#endif\n{MAIN}'
    files = {"main.c": main, "own.h": DEFAULT.replace(MAIN, ""), "Makefile": "app:\n\tcc -DOWN -DN=4 main.c\n"}
    assert folder(files).verdict == "fault"
