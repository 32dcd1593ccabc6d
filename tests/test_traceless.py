"""Passes that only guess leave out the costly parts that have taught them nothing. The verdicts stay the same."""

import pytest
from variants import OVERRUN, assert_both_versions

from fencepost.symex import traceless
from fencepost.symex.executor import Executor

SOURCE = """
#include <math.h>
#include <stdlib.h>
int shift;
void work(float* p, int n, int step, int* count, float** other) {
  for (int i = 0; i < n; i++) p[i + shift] += j0(p[i]);
  %s
}
void run(int n, int a, int b, int c) {
  if (n > 1000 || a > 1000) return;
  float *p = (float*)malloc(4 * n), *q = p;
  int count = 0;
  for (int i = 0; i < a; i++)
    for (int j = 0; j < b; j++)
      for (int k = 0; k < c; k++) work(p, n, i, &count, &q);
  if (n) q[count] = 0;
}
"""


@pytest.fixture(autouse=True)
def all_is_costly(monkeypatch):
    monkeypatch.setattr(traceless, "_COSTLY", 1)


def test_nested_loops_run_their_work_once_to_guess_and_once_to_check(checked, monkeypatch, tmp_path):
    tally, real = tmp_path / "tally", Executor._enter
    tally.touch()

    def counted(executor, function, calls):
        tally.write_text(tally.read_text() + "|" * function.title.startswith("work"))
        return real(executor, function, calls)

    monkeypatch.setattr(Executor, "_enter", counted)
    report = checked(SOURCE % "", "program.cpp")
    assert (report.verdict, tally.read_text()) == ("safe", "||")
    assert not any("j0" in assumption for assumption in report.assumptions)


@pytest.mark.parametrize(
    ("effect", "kind"),
    [
        ("if (step == 3) shift = «1|0»;", OVERRUN),
        ("if (step == 3) *count = «n|0»;", OVERRUN),
        ("if (step == 3) *other = p «- 1|»;", OVERRUN),
        ("if (step == «3|-1») free(p);", "use-after-free"),
    ],
)
def test_what_only_some_rounds_change_is_not_missed(checked, effect, kind):
    assert_both_versions(checked, SOURCE.replace("c; k++", "c && !k && !j; k++") % effect, kind, name="program.cpp")


def test_a_wrong_memory_of_a_part_gives_no_false_proof(checked, monkeypatch):
    monkeypatch.setattr(
        traceless,
        "_recalled",
        lambda run, part: None if run.checking else traceless.Effect({}, (0, 0, 0)),
    )
    assert checked(SOURCE % "if (step == 3) shift = 1;", "program.cpp").verdict == "fault"
