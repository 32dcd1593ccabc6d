import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from fencepost.cli import main

CASES = Path(__file__).with_name("cases")
GOOD = "int run(int n, unsigned m) {\n  int a[8];\n  if (n > 8) return 0;\n  a[n] = 1;\n  return a[0];\n}\n"


@pytest.fixture
def cli(tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(source, *flags, name="a.c"):
        if source is not None:
            Path(name).write_bytes(source if isinstance(source, bytes) else source.encode())
        status = main(["check", *flags, "--", name])
        return status, *capfd.readouterr()

    return run


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        (None, [], "cannot read a.c: No such file"),
        ("", [], "a.c is empty"),
        (b"\x7fELF\0\0\1", [], "binary"),
        ("int run(int n) { return n +; }", [], "a.c:1:28: error: expected expression"),
        ('#include "gone.h"', [], "Pass -I with the folder that holds gone.h"),
        ("int x;", [], "no entry"),
        (GOOD, ["--entry", "rnu"], "no function named `rnu`; the candidates are: run"),
        (GOOD, ["--assume", "nn < 4"], "did you mean `n`?"),
        (GOOD, ["--assume", "n <"], "ends where a number or a name should follow"),
        (GOOD, ["--assume", "n = 4"], "write `==`"),
        (GOOD, ["--assume", "0 < n < 4"], "do not chain"),
        (GOOD, ["--assume", "__import__('os')"], "unexpected character"),
        (GOOD, ["--assume", "n % 0 == 1"], "divides by zero"),
        (GOOD, ["--assume", "(" * 500 + "n" + ")" * 500], "nested deeper"),
        (GOOD, ["--assume", "n > 4", "--assume", "n < 3"], "contradicts"),
        (GOOD, ["--assume", "n * n == 2"], "contradicts"),
        (GOOD, ["--assume", "n < 0"], "--allow-negative"),
        (GOOD, ["--clang", "no-such-clang"], "no such program"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gives_one_message(cli, source, flags, message):
    status, out, err = cli(source, *flags)
    assert (status, out) == (2, "")
    assert message in err
    assert err.count("fencepost: error:") == 1 and "Traceback" not in err


def test_files_may_follow_options(command):
    Path("a.c").write_text("int size(int); void run(int n) { char a[4]; a[size(n)] = 0; }")
    Path("b.c").write_text("int size(int n) { return n % N; }")
    assert command("check", "a.c", "-DN=4", "b.c", "--entry", "run")[0] == 0
    assert command("check", "a.c", "-DN=5", "--entry", "run", "--", "b.c")[0] == 1
    with pytest.raises(SystemExit):
        command("check", "a.c", "--entyr", "run", "b.c")


def test_a_kernel_is_no_entry(cli):
    status, _, err = cli("__global__ void k(int* p) { *p = 1; }", "--entry", "k", name="a.cu")
    assert status == 2 and "is a kernel" in err


def test_json_report(cli):
    status, out, _ = cli(GOOD, "--format", "json")
    report = json.loads(out)
    (finding,) = report["findings"]
    assert (status, report["schema"], report["verdict"], report["unknown"]) == (1, 1, "fault", [])
    assert (finding["kind"], finding["file"], finding["line"], finding["cause"]) == ("out-of-bounds", "a.c", 4, None)
    assert finding["witness"] == {"n": 8, "m": 0}


def test_safe_report_counts_accesses_and_lists_assumptions(cli):
    status, out, _ = cli(GOOD, "--assume", "n % 2 == 1")
    assert status == 0
    assert "safe: 1 access proved" in out and "no kernel ran" in out and "n % 2 == 1 (--assume)" in out


def test_text_report(cli):
    _, out, _ = cli(None, "--entry", "run", name=str(CASES / "block_matching_unsigned_column.cu"))
    for part in (
        "error[out-of-bounds]: read of 4 bytes, 8 bytes before shared `squared` (404 bytes)",
        ":30:51   in patch_distance, block (1,0,0), thread (0,0,0), launched at ",
        "cause: unsigned 0 - 2 wraps",
        "index -2, valid 0..100",
        "smallest input: width=102, height=8 (needs 3.5 KB)",
    ):
        assert part in out
    assert "\x1b" not in out


def test_colour_on_a_terminal_and_the_template_instance(cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    _, out, _ = cli(None, name=str(CASES / "online_softmax_warp_partials.cu"))
    assert "\x1b[1;31merror" in out and "in softmax_rows<128>" in out


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.c", b"\xef\xbb\xbf" + GOOD.encode()),
        ("a.c", GOOD.replace("\n", "\r\n").encode()),
        ("a.c", GOOD.replace("= 1;", "= 1; // caf\xe9 \x1b[2J").encode("latin-1")),
        ("my café file.c", GOOD.encode()),
        ("-a.c", GOOD.encode()),
    ],
)
def test_files_as_people_save_them(cli, name, saved):
    status, out, _ = cli(saved, name=name)
    assert status == 1 and f"{name}:4:" in out and "a[n] = 1;" in out and "\x1b" not in out


def test_running_out_of_time_is_unknown(cli):
    status, out, _ = cli(GOOD, "--assume", "n < 8", "--timeout", "0.000001")
    assert status == 3 and "time ran out" in out


def test_failed_install_says_what_to_do_and_leaves_no_toolchain(tmp_path):
    environment = os.environ | {"FENCEPOST_CACHE": str(tmp_path), "FENCEPOST_CHANNEL": (tmp_path / "none").as_uri()}
    done = subprocess.run([sys.executable, "-m", "fencepost", "setup"], env=environment, capture_output=True, text=True)
    assert done.returncode == 2 and "--clang" in done.stderr and "Traceback" not in done.stderr
    assert all(path.suffix in (".lock", ".partial") for path in tmp_path.iterdir())


def test_an_error_at_the_end_of_a_long_chain_of_headers_is_shown(command, tmp_path):
    for n in range(30):
        (tmp_path / f"{n}.h").write_text(f'#include "{n + 1}.h"\n')
    (tmp_path / "30.h").write_text("int broken = undeclared;\n")
    (tmp_path / "a.c").write_text('#include "0.h"\n')
    status, _, errors = command("check", "a.c")
    assert status == 2
    assert "undeclared" in errors and "a.c:1" in errors


def test_many_faults_of_gigabytes_take_a_line_each(command, tmp_path):
    cases = "\n".join(f"  if (which == {factor}) free(malloc(n * {factor}));" for factor in range(2, 16))
    (tmp_path / "a.c").write_text(f"#include <stdlib.h>\nvoid run(int which, int n) {{\n{cases}\n}}\n")
    status, out, _ = command("check", "a.c", "--no-cache")
    assert status == 1 and "13 faults at sizes of gigabytes" in out and "12 more in this file" in out
    assert all(f"n * {factor})" in out for factor in range(2, 16)) and out.count("advice:") == 2


def test_a_negative_size_is_not_told_to_be_widened(command, tmp_path):
    (tmp_path / "a.cu").write_text(
        "__global__ void k() {}\nvoid run(int n) { dim3 b(32); if (n < 99) k<<<(n - 1) / b.x + 1, b>>>(); }"
    )
    assert "advice: a negative value becomes unsigned at line 2" in command("check", "a.cu", "--no-cache")[1]
