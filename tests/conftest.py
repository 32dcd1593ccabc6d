import textwrap

import pytest
from hypothesis import settings

from fencepost.cli import main
from fencepost.config import Options
from fencepost.pipeline import check
from fencepost.symex import omissions

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=300)
settings.load_profile("seeded")


@pytest.fixture
def checked(tmp_path):
    """Checks source text, saved under `name`, from its function `run`."""

    def run(source, name="program.cu", entry="run", **options):
        path = tmp_path / name
        path.write_text(textwrap.dedent(source))
        return check(Options(files=(path,), entry=entry, **{"cache": False} | options))

    return run


@pytest.fixture
def command(tmp_path, capfd, monkeypatch):
    """Runs the command in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(list(map(str, words))), *capfd.readouterr())


@pytest.fixture
def explored(monkeypatch, tmp_path):
    """Counts the launches whose kernel is run. The count goes through a file, since a check has its own process."""
    tally, real = tmp_path / "tally", omissions.kernel
    tally.touch()

    def counted(*args):
        tally.write_text(tally.read_text() + "|")
        return real(*args)

    monkeypatch.setattr(omissions, "kernel", counted)
    return lambda: len(tally.read_text())
