from pathlib import Path

import pytest

import fencepost

EXAMPLES = Path(__file__).parents[1] / "examples"
CAUSES = {
    "conv_workspace": "columns[",
    "block_jacobi": "staged[k] =",
    "block_matching": "column_sums[x - origin + i]",
    "pool3d": "in[cell(n)]",
    "dilated_conv3d": "row * s.positions()",
}


@pytest.mark.parametrize("name", CAUSES)
def test_the_fault_is_found(name):
    source = EXAMPLES / f"{name}.cu"
    lines = source.read_text().splitlines()
    assert any(CAUSES[name] in lines[(f.cause or f.place).line - 1] for f in fencepost.check(source).findings)


@pytest.mark.parametrize("name", CAUSES)
def test_the_repair_is_proved(name):
    fencepost.check(EXAMPLES / f"{name}.cu", defines="FIXED").assert_safe()
