"""The commands in the docs are run, and print the lines that are shown. Those on made-up projects are parsed."""

import re
import shlex
from pathlib import Path

import pytest

from fencepost.cli.arguments import parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [pytest.param(text, id=page.stem) for page in PAGES for text in pattern.findall(page.read_text())]


@pytest.fixture(autouse=True)
def checkout(command):
    for name in ("examples", "tests"):
        Path(name).symlink_to(ROOT / name)


@pytest.mark.parametrize("block", blocks("console"))
def test_a_transcript(command, block):
    for typed, shown in re.findall(r"^\$ fencepost (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
        status, out, err = command(*shlex.split(typed, comments=True))
        assert status in (0, 1), err
        assert [line for line in shown.splitlines() if line not in (out + err).splitlines()] == []


@pytest.mark.parametrize("block", blocks("python"))
def test_python(block):
    assert "assert" in block
    exec(block, {})


@pytest.mark.parametrize("block", blocks("toml"))
def test_a_configuration(command, block):
    Path("fencepost.toml").write_text(block)
    assert command("check")[0] == 0


def test_every_other_command_parses():
    text = "".join(block.values[0] for block in blocks("(?:sh|yaml)")) + parser().format_help()
    commands = re.findall(r"^(?: *- run: | *)fencepost ((?:check|map|record|show) .*)", text, re.MULTILINE)
    assert len([parser().parse_args(shlex.split(typed, comments=True)) for typed in commands]) > 8


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [link for page, link in links if not (page.parent / link).exists()] == []
