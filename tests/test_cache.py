"""Stored results."""

import os
import time

import pytest

from fencepost import schedule
from fencepost.config import Options
from fencepost.frontend import store
from fencepost.pipeline import check


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Gives the verdict, and whether the analysis ran."""
    monkeypatch.setattr(store, "cache_dir", lambda: tmp_path / "cache")
    runs, check_all = [], schedule.check_all
    monkeypatch.setattr(schedule, "check_all", lambda *args: runs.append(1) or check_all(*args))
    for folder in ("first/sub", "second one/sub"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "second one/sub/size.h").write_text("#define SIZE 4\n")
    (tmp_path / "a.c").write_text(
        '#include "sub/size.h"\n#if __has_include("more/extra.h")\n#define AT 4\n#endif\n'
        "#ifndef AT\n#define AT 3\n#endif\nvoid run(void) { int a[SIZE]; a[AT] = 0; }\n"
    )

    def verdict(**options):
        runs.clear()
        time.sleep(0.02)  # a file that is stamped in the tick in which clang starts is taken to be changing
        folders = (tmp_path / "first", tmp_path / "second one")
        return check(Options(files=(tmp_path / "a.c",), include_dirs=folders, **options)).verdict, bool(runs)

    assert verdict() == ("safe", True)
    return verdict


def test_an_unchanged_project_is_not_analysed_again(project, tmp_path):
    (tmp_path / "a.c").touch()
    (tmp_path / "first/notes.txt").touch()
    assert project() == ("safe", False)
    assert project(cache=False) == ("safe", True)


def test_a_header_that_keeps_its_size_and_time_is_not_missed(project, tmp_path):
    header = tmp_path / "second one/sub/size.h"
    before = header.stat()
    header.write_text("#define SIZE 3\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project() == ("fault", True)


@pytest.mark.parametrize("path", ["first/sub/size.h", "sub/size.h", "first/more/extra.h"])
def test_a_new_header_is_not_missed(project, tmp_path, path):
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text("#define SIZE 3\n")
    assert project() == ("fault", True)


def test_options_are_part_of_the_key(project):
    assert project(defines=("AT=4",)) == ("fault", True)
    assert project(jobs=1) == ("safe", False)


def test_a_damaged_entry_is_rebuilt(project, tmp_path):
    for entry in (tmp_path / "cache/results").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert project() == ("safe", True)
    assert project() == ("safe", False)


def test_a_result_that_ran_out_of_time_is_not_kept(project):
    assert project(defines=("X",), timeout=1e-6) == ("unknown", True)
    assert project(defines=("X",)) == ("safe", True)


def test_the_cache_keeps_to_its_limit(project, tmp_path, monkeypatch):
    def size():
        return sum(entry.stat().st_size for entry in (tmp_path / "cache/results").iterdir())

    monkeypatch.setattr(store, "MOST_BYTES", limit := size() * 2)
    for n in range(4):
        project(defines=(f"X={n}",))
    assert size() <= limit
    assert project(defines=("X=3",)) == ("safe", False)
