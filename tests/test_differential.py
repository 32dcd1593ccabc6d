"""Random programs against their native build. benchmarks/trust.py runs thousands."""

import shutil

import histories
import linkage
import phases
import piles
import pytest
import sums
import tallies
from programs import contradiction, generate, generate_kernel, mutants, native_results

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


@pytest.fixture(params=range(30))
def sample(request, tmp_path):
    path = tmp_path / "program.c"
    path.write_text(generate(request.param))
    return Options(files=(path,), entry="run", timeout=4), native_results(path)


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
    assert contradiction(check(options), truth) is None


@pytest.mark.parametrize("seed", range(6))
def test_no_false_verdict_on_what_threads_pass_to_each_other(tmp_path, seed):
    (path := tmp_path / "program.cu").write_text(generate_kernel(seed))
    assert contradiction(check(Options(files=(path,), entry="run", timeout=4)), native_results(path)) is None


@pytest.mark.parametrize("seed", range(4))
def test_no_false_verdict_on_a_mutant(tmp_path, seed):
    for mutant in mutants(generate(seed), seed):
        (path := tmp_path / "program.c").write_text(mutant)
        assert contradiction(check(Options(files=(path,), entry="run", timeout=2)), native_results(path)) is None


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (histories, "program.cu"),
        (linkage, "program.c"),
        (sums, "program.c"),
        (tallies, "program.c"),
        (phases, "program.cu"),
        (piles, "program.c"),
    ],
    ids=["entries", "objects", "sums", "counts", "barriers", "cursors"],
)
def test_no_false_verdict_on_what_a_table_holds(tmp_path, kind, name, seed):
    (path := tmp_path / name).write_text(kind.generate(seed))
    report = check(Options(files=(path,), entry="run", timeout=4))
    assert contradiction(report, native_results(path), is_wide=True) is None
