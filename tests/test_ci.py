"""Baselines, revisions, comments, configuration and SARIF."""

import json
import subprocess
from pathlib import Path

import pytest

FIRST = "int first(int n) {\n  int a[8] = {0};\n  return a[n];\n}\n"
SECOND = FIRST.replace("first", "second")
DOUBTFUL = "int third(int* p) {\n  return p[1];\n}\n"


@pytest.fixture
def check(command):
    def run(*flags):
        status, out, err = command("check", "--format=json", *flags)
        return status, json.loads(out) if out else err

    return run


def statuses(report):
    return {finding["entry"]: finding["status"] for finding in report["findings"]}


def git(*words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.run(["git", *identity, *words], check=True, capture_output=True, text=True).stdout


def test_a_baseline_survives_moved_lines_and_lets_no_new_fault_by(check, monkeypatch):
    Path("src").mkdir()
    (source := Path("src/a.c").absolute()).write_text(FIRST)
    assert check(source, "--baseline", "known.json", "--update-baseline")[0] == 0
    source.write_text("// moved\n\n" + FIRST.replace("a[n];", "a[ n ];  // spaced"))
    monkeypatch.chdir("src")
    status, report = check("a.c", "--baseline", "../known.json")
    assert (status, report["verdict"], statuses(report)) == (0, "fault", {"first": "baseline"})
    source.write_text(SECOND + FIRST)
    status, report = check("a.c", "--baseline", "../known.json")
    assert (status, statuses(report)) == (1, {"first": "baseline", "second": "new"})
    source.write_text(FIRST.replace("a[n]", "a[n % 8]"))
    assert "is gone" in check("a.c", "--baseline", "../known.json")[1]["warnings"][0]["message"]


def test_updating_a_baseline_keeps_what_was_not_checked(check):
    for name, text in (("a.c", FIRST), ("b.c", SECOND)):
        Path(name).write_text(text)
        check(name, "--baseline", "known.json", "--update-baseline")
    assert [entry["file"] for entry in json.loads(Path("known.json").read_text())["findings"]] == ["a.c", "b.c"]


def test_a_baseline_of_version_1_opens(check):
    Path("a.c").write_text(FIRST)
    entry = {"kind": "out-of-bounds", "file": "a.c", "function": "first", "source": "returna[n];", "occurrence": 1}
    Path("k").write_text(json.dumps({"format": "fencepost-baseline", "version": 1, "findings": [entry]}), "utf-8-sig")
    assert check("a.c", "--baseline", "k")[0] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("notes", "not a baseline"),
        ("[]", "not a baseline"),
        ('{"format": "fencepost-baseline", "version": 9}', "version 9"),
    ],
)
def test_another_file_is_not_overwritten_as_a_baseline(check, text, message):
    Path("a.c").write_text(FIRST)
    Path("k").write_text(text)
    status, error = check("a.c", "--baseline", "k", "--update-baseline")
    assert (status, message in error, Path("k").read_text()) == (2, True, text)


def test_since_tells_new_from_older_and_fixed(check):
    git("init", "-q")
    Path(".gitignore").write_text("made.h\n")
    Path("made.h").write_text("")
    Path("a b.c").write_text('#include "made.h"\n' + FIRST + SECOND)
    git("add", ".")
    git("commit", "-qm", "old")
    Path("a b.c").write_text("\n" + FIRST.replace("a[8]", "a[4]") + SECOND.replace("a[n]", "a[0]"))
    before = git("status", "--porcelain"), Path(".git/index").read_bytes()
    status, report = check(".", "--since", "HEAD")
    assert (status, statuses(report)) == (0, {"first": "older"})
    assert report["findings"][0]["note"] == "also at HEAD, on n=8; now on n=4"
    assert [(f["entry"], f["file"]) for f in report["fixed"]] == [("second", "a b.c")]
    assert Path(".git/index").read_bytes() == before[1] and git("status", "--porcelain") == before[0]
    Path("new.c").write_text(FIRST.replace("first", "fourth"))
    assert statuses(check(".", "--since", "HEAD")[1]) == {"first": "older", "fourth": "new"}
    assert check("new.c", "--since", "HEAD")[0] == 1
    assert "does not know the revision" in check(".", "--since=--help")[1]


@pytest.mark.parametrize(
    ("line", "status", "warning"),
    [
        ("return a[n];  // fencepost: ignore[out-of-bounds] callers pass 0..7", 0, None),
        ("/* fencepost: ignore[out-of-bounds] callers pass 0..7 */\n  return a[n];", 0, None),
        ("return a[n];  // fencepost: ignore[out-of-bounds]", 1, "no effect"),
        ("return a[n];  // fencepost: ignore[bounds] why", 1, "no kind of finding"),
        ("return a[n];  // fencepost: ignore[misaligned] why", 1, "matches nothing"),
        ("a[0] = 1;  // fencepost: ignore[out-of-bounds] why\n  return a[n];", 1, "matches nothing"),
        ('return a[n] + *"// fencepost: ignore[out-of-bounds] text";', 1, None),
    ],
)
def test_comments_that_ignore(check, line, status, warning):
    Path("a.c").write_bytes(FIRST.replace("return a[n];", line).replace("\n", "\r\n").encode("utf-8-sig"))
    found, report = check("a.c")
    assert (found, report["verdict"]) == (status, "fault")
    assert [warning in w["message"] for w in report["warnings"]] == [True] * bool(warning)


def test_whether_unknown_fails(check):
    Path("a.c").write_text(DOUBTFUL)
    assert (check("a.c")[0], check("a.c", "--unknown", "pass")[0]) == (3, 0)
    Path("a.c").write_text(DOUBTFUL.replace("p[1];", "p[1];  // fencepost: ignore[unknown] always a pair"))
    status, report = check("a.c")
    assert (status, report["verdict"]) == (0, "unknown")


@pytest.mark.parametrize(("name", "prefix"), [("fencepost.toml", ""), ("pyproject.toml", "tool.fencepost.")])
def test_a_bare_check_follows_the_configuration(check, monkeypatch, name, prefix):
    Path("src").mkdir()
    Path("src/a.c").write_text(FIRST.replace("8", "SIZE") + SECOND + DOUBTFUL)
    text = f"""{prefix}version = 1\n{prefix}sources = ["src/*.c"]\n{prefix}defines = ["SIZE=4"]
        {prefix}entries = [{{name = "first", assume = ["n < 4"]}}, "second"]"""
    Path(name).write_text(text, "utf-8-sig", newline="\r\n")
    monkeypatch.chdir("src")
    status, report = check()
    assert (status, report["entries"], list(statuses(report))) == (1, ["first", "second"], ["second"])
    assert "n < 4 (in first)" in report["assumptions"]
    assert check("--entry", "first")[0] == check("--assume", "n < 8")[0] == 0
    assert check("--no-config")[0] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source = []", "unknown key `source`; did you mean `sources`?"),
        ("sources = 'a.c'", "sources: 'a.c' is not a list"),
        ("[[entries]]\nname = 'f'\nasume = []", "unknown key `asume`"),
        ("timeout = -1", "positive number"),
        ("version = 2\nnovel = 1", "reads version 1"),
        ("sources = [", "not valid TOML"),
        ("sources = ['a.c']\nentries = ['gone']", "no function named `gone`"),
    ],
)
def test_a_bad_configuration_is_named(check, text, message):
    Path("a.c").write_text(FIRST)
    Path("fencepost.toml").write_text(text)
    status, error = check()
    assert status == 2 and message in error


def test_sarif_has_what_code_scanning_needs(command):
    def results(text):
        Path("a #[x](y).c").write_text(text)
        status, out, _ = command("check", "a #[x](y).c", "--format", "sarif", "-o", "out.sarif")
        assert status == 1 and out.startswith("error[")
        (run,) = json.loads(Path("out.sarif").read_text())["runs"]
        rules = run["tool"]["driver"]["rules"]
        assert all(rules[result["ruleIndex"]]["id"] == result["ruleId"] for result in run["results"])
        assert all(rule[key]["text"] for rule in rules for key in ("shortDescription", "fullDescription", "help"))
        return run["results"]

    (fault, doubt), (moved,) = results(FIRST + DOUBTFUL), results("\n\n" + FIRST)
    assert (fault["level"], doubt["level"]) == ("error", "warning")
    assert fault["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20%23%5Bx%5D%28y%29.c"
    assert fault["partialFingerprints"] == moved["partialFingerprints"]
    assert moved["locations"][0]["physicalLocation"]["region"]["startLine"] == 5


def test_markup_stays_text_in_sarif_and_the_terminal(command):
    name = r"[x](http://e) {0} \x1b[2J"
    Path("a.c").write_text(
        f'#include <fencepost.h>\nvoid run(void) {{ int a[2]; a[fencepost_any("{name}", 0, 3)] = 0; }} // \x1b[31m'
    )
    (result,) = json.loads(command("check", "a.c", "--format", "sarif")[1])["runs"][0]["results"]
    assert r"\[x\](http://e) {{0}} ?" in result["message"]["text"]
    assert "\x1b" not in command("check", "a.c")[1]


def test_help(command):
    assert "Widen one operand" in command("explain", "integer-overflow")[1]
    script = command("completion", "bash")[1]
    probe = 'COMP_WORDS=(fencepost check --base); COMP_CWORD=2; _shtab_fencepost; echo "${COMPREPLY[@]}"'
    assert subprocess.run(["bash"], input=f"{script}\n{probe}", capture_output=True, text=True).stdout == "--baseline\n"
