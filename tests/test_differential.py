"""Random programs against their native build. FENCEPOST_SEEDS=N widens the sweep."""

import os
import shutil

import pytest
from programs import generate, native_results

from fencepost import entries
from fencepost.config import Options
from fencepost.frontend import builds, toolchain
from fencepost.frontend.program import LinkedProgram
from fencepost.frontend.sources import collect
from fencepost.pipeline import check
from fencepost.replay.entry import replay
from fencepost.replay.plan import Plan
from fencepost.replay.values import number_of

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
NO_TARGET = ()


@pytest.fixture(params=range(int(os.environ.get("FENCEPOST_SEEDS", 40))))
def sample(request, tmp_path):
    path = tmp_path / "program.c"
    path.write_text(generate(request.param))
    return Options(files=(path,), entry="run", timeout=20), native_results(path)


def test_interpreter_agrees_with_native_code(sample):
    options, truth = sample
    program = LinkedProgram(tools := toolchain.ensure(), options, builds.make(tools, options, collect(options))[0][0])
    (entry,) = entries.choose(program, "run")
    for (a, b), expected in list(truth.items())[::7]:
        outcome = replay(program, entry, options, Plan(inputs={"a": a, "b": b}, steps=10**7, target=NO_TARGET))
        if expected is None:
            assert outcome.first, (a, b)
        else:
            assert number_of(outcome.result) == expected, (a, b)
            assert outcome.first is None or outcome.first.kind == "integer-overflow", (a, b)


def test_no_false_verdict(sample):
    options, truth = sample
    report = check(options)
    assert report.verdict != "safe" or None not in truth.values()
    for finding in report.findings:
        assert finding.kind == "integer-overflow" or truth[finding.witness["a"], finding.witness["b"]] is None
