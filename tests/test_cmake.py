"""A checkout that is not configured gets the defaults of its CMake files. The values are those that CMake gives."""

import pytest

from fencepost.config import Options
from fencepost.errors import UsageError
from fencepost.frontend import cmake
from fencepost.frontend.cmake.syntax import UNKNOWN
from fencepost.pipeline import check

MAIN = '#include "lib/config.h"\nint main() { int a[4]; a[LAST] = 0; }'
CONFIGURE = "\nconfigure_file(config.h.in lib/config.h)\n"


@pytest.fixture
def tree(tmp_path):
    top = tmp_path / "a project"
    (top / ".git").mkdir(parents=True)

    def write(files):
        for name, text in files.items():
            (top / name).parent.mkdir(exist_ok=True, parents=True)
            (top / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return top

    return write


def value_of(tree, script, template="@X@", **more):
    top = tree({"CMakeLists.txt": script + CONFIGURE, "config.h.in": template} | more)
    return cmake.read([top / "main.c"]).headers[0].text


VALUES = {
    "set(X 1)\nSET (X ${X}2) # set(X 3)": "12",
    "#[[ set(X 1)\n]]\nset(X [=[a]]${b}]=])": "a]]${b}",
    'set(N Y)\nset(AY 5)\nset(X "${A${N}} \\"(\\" # no comment")': '5 "(" # no comment',
    "set(L a b)\nlist(APPEND L c)\nset(X ${L} ${NOT_SET} d)": "a;b;c;d",
    "set(X a)\nstring(APPEND X b c)": "abc",
    'set(X 1 CACHE STRING "")\nset(X 2 CACHE STRING "")': "1",
    'set(X 1 CACHE STRING "")\nset(X 2)\nunset(X)': "1",
    'option(X "on or off")': "OFF",
    "project(p VERSION 3.14 LANGUAGES NONE)\nset(X ${PROJECT_VERSION_MINOR}.${p_VERSION_MAJOR})": "14.3",
    "function(f out n)\nset(${out} ${n}${ARGN} PARENT_SCOPE)\nset(X 9)\nendfunction()\nF(X 1 2)": "12",
    "macro(m n)\nif(${n})\nset(X 1)\nelse()\nset(X 0)\nendif()\nendmacro()\nset(A no)\nm(A)": "0",
    "set(X 1)\nfunction(f)\nreturn()\nset(X 2 PARENT_SCOPE)\nendfunction()\nf()": "1",
    "if(WIN32)\nif(1)\nendif()\nset(X 1)\nelseif(UNIX)\nset(X 2)\nelseif(1)\nset(X 3)\nelse()\nset(X 4)\nendif()": "2",
    "set(X 1)\nmark_as_advanced(X)\nmessage(STATUS X)": "1",
}


@pytest.mark.parametrize(("script", "value"), VALUES.items())
def test_values(tree, script, value):
    assert value_of(tree, script) == value


SETUP = 'set(YES_ 1)\nset(NO_ a-NOTFOUND)\nset(WORD abc)\nset(L a b)\nset(EMPTY "")\n'
CONDITIONS = {
    "YES_": True,
    "NO_": False,
    "0.0": False,
    "WORD": True,
    '"WORD"': False,
    "${WORD}": False,
    "NOT NOT_SET AND DEFINED EMPTY": True,
    "YES_ OR YES_ AND NO_": False,
    "YES_ OR (YES_ AND NO_)": True,
    'NOT WORD STREQUAL "abc"': False,
    '"WORD" STREQUAL abc': False,
    "10 LESS 9": False,
    "10 STRLESS 9": True,
    "1.10 VERSION_GREATER 1.9.0 AND 2 VERSION_EQUAL 2.0": True,
    "b IN_LIST L": True,
    'WORD MATCHES "x|^ab"': True,
}


@pytest.mark.parametrize(("condition", "truth"), CONDITIONS.items())
def test_conditions(tree, condition, truth):
    assert value_of(tree, f"{SETUP}if({condition})\nset(X 1)\nelse()\nset(X 0)\nendif()") == str(int(truth))


@pytest.mark.parametrize(
    "script",
    [
        "",
        "set(X 1)\nmath(EXPR X 1+1)",
        "set(X 1)\nexecute_process(COMMAND nproc OUTPUT_VARIABLE X)",
        "set(X 1)\nforeach(i 1 2)\nif(Y)\nset(X 2)\nendif()\nset(Y 1)\nendforeach()",
        "set(X 1)\nfind_package(Thing)\nif(THING_FOUND)\nset(X 2)\nendif()",
        "set(X 1)\ncheck_include_file(a.h HAS)\nif(HAS)\nelse()\nset(X 2)\nendif()",
        "set(X 1)\nfunction(f)\nif(EXISTS a)\nreturn()\nendif()\nset(X 2 PARENT_SCOPE)\nendfunction()\nf()",
        "set(X $ENV{SIZE})",
        "set(X ${CMAKE_CXX_COMPILER_VERSION})",
        "set(X 12345678)\n" + "set(X ${X}${X})\n" * 14,
    ],
)
def test_what_only_running_it_would_tell_is_not_guessed(tree, script):
    assert value_of(tree, script) == UNKNOWN


def test_cuda_is_there(tree):
    script = "find_package(CUDA)\nif(CUDA_FOUND AND CUDA_VERSION VERSION_GREATER 9.0 AND NOT DEFINED CUDA_OWN)\n"
    assert value_of(tree, script + "set(X 1)\nendif()") == "1"


def test_folders_and_modules(tree):
    script = (
        "list(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/m)\ninclude(Size)\nadd_subdirectory(in)\nset(X ${A}${B})"
    )
    more = {"m/Size.cmake": "set(A 1)", "in/CMakeLists.txt": "set(B ${A} PARENT_SCOPE)\nset(A 2)"}
    assert value_of(tree, script, **more) == "11"


def test_a_template(tree):
    template = '#cmakedefine A "@A@"\n#cmakedefine B 1\n#  cmakedefine01 A\n#cmakedefine01 B\n#define C ${A}\n'
    assert value_of(tree, "set(A 7)\nset(B off)", template) == (
        '#define A "7"\n/* #undef B */\n#  define A 1\n#define B 0\n#define C 7\n'
    )


def test_macros(tree):
    script = """
        set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -O3 -DFLAG=\\\\\\"a\\\\\\"")
        if(EXISTS a)
          set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -DDOUBTFUL")
          add_definitions(-DDOUBTFUL)
        endif()
        add_definitions(-DALL -Wall)
        add_subdirectory(other)
        foreach(n 1 2)
          add_compile_definitions(ROUND=${n})
        endforeach()
        add_executable(apart apart.c)
        add_executable(small main.c)
        add_executable(large main.c)
        target_compile_definitions(apart PRIVATE APART INTERFACE SHARED)
        target_compile_definitions(small PRIVATE N=1 $<$<BOOL:ON>:ON_> $<$<BOOL:OFF>:OFF_> $<$<CONFIG:Debug>:DEBUG>)
        target_compile_definitions(large PRIVATE N=2 LARGE)
    """
    top = tree({"CMakeLists.txt": script, "other/CMakeLists.txt": "add_definitions(-DOTHER)"})
    assert set(cmake.read([top / "main.c"]).macros) == {"-DN=1", "-DON_", "-DALL", '-DFLAG="a"', "-DSHARED"}


@pytest.mark.parametrize(
    "script",
    [
        "include(CMakeLists.txt)",
        "macro(m)\nm()\nm()\nendmacro()\nm()",
        "while(1)\n" * 40,
        'set(X "${X\nif(((\n',
        "#" * 2**21,
        "set()\nlist()\nif()\nfunction()\nendfunction()\nendif()\nendif()\nconfigure_file(a)\ntarget_include_directories(a)",
    ],
    ids=lambda script: script[:12],
)
def test_endless_or_broken_files_give_no_settings(tree, script):
    assert cmake.read([tree({"CMakeLists.txt": script}) / "main.c"]) is None


def test_a_template_that_would_be_vast_gives_none(tree):
    top = tree({"CMakeLists.txt": f"set(X {'x' * 60_000}){CONFIGURE}", "config.h.in": "@X@" * 300_000})
    assert cmake.read([top / "main.c"]) is None


def test_a_changed_default_changes_the_verdict(tree):
    files = {"src/main.c": MAIN, "config.h.in": b"\xef\xbb\xbf// caf\xe9\r\n#cmakedefine LAST @LAST@\r\n"}
    for last, verdict in ((3, "safe"), (4, "fault")):
        top = tree(files | {"CMakeLists.txt": b"\xef\xbb\xbfset(LAST %d)\r\n# caf\xe9" % last + CONFIGURE.encode()})
        report = check(Options(files=(top / "src",)))
        assert report.verdict == verdict
        assert any(note.endswith("CMakeLists.txt (-p): its templates give config.h") for note in report.assumptions)


def test_a_header_of_a_real_build_comes_first(tree):
    files = {"main.c": MAIN, "config.h.in": "#define LAST 3", "build/lib/config.h": "#define LAST 4"}
    assert check(Options(files=(tree(files | {"CMakeLists.txt": CONFIGURE}),))).verdict == "fault"


def test_a_value_that_is_not_known_stops_the_compiler_at_its_use(tree):
    top = tree({"main.c": MAIN, "config.h.in": "#define LAST @LAST@", "CMakeLists.txt": CONFIGURE})
    with pytest.raises(UsageError, match="expanded from macro 'LAST'"):
        check(Options(files=(top,)))


def test_a_switch_that_is_not_known_is_named(tree):
    script = "check_symbol_exists(mmap sys/mman.h HAS_MMAP)" + CONFIGURE
    top = tree({"main.c": MAIN, "config.h.in": "#cmakedefine HAS_MMAP\n#define LAST 3", "CMakeLists.txt": script})
    assert any(note.endswith("left off: HAS_MMAP") for note in check(Options(files=(top,))).assumptions)


def test_macros_folders_and_the_export_header_serve_a_library(tree):
    script = """add_library(Core core.c)\ngenerate_export_header(Core)
        target_include_directories(Core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/b>)
        target_compile_definitions(Core PRIVATE SIZE=4)"""
    core = '#include "core_export.h"\n#include <last.h>\nCORE_EXPORT void run() { int a[SIZE]; a[LAST] = 0; }'
    top = tree({"CMakeLists.txt": script, "core.c": core, "a/last.h": "#define LAST 3", "b/last.h": "#define LAST 4"})
    assert check(Options(files=(top,), entry="run")).verdict == "fault"
