"""Each file in cases/ faults only at its marked lines, and is proved safe with -DFIXED."""

from pathlib import Path

import pytest

from fencepost.config import Options
from fencepost.pipeline import check

CASES = sorted(Path(__file__).with_name("cases").iterdir())
KINDS = {
    "attn_merge_heads_per_block": {"invalid-launch"},
    "embedding_assert": {"assertion"},
    "geglu_half8_second_half": {"misaligned"},
    "grid_y_limit": {"invalid-launch"},
    "grown_buffer_stale_view": {"use-after-free"},
    "host_pointer_fallback": {"wrong-space"},
    "layernorm_float4_rows": {"misaligned"},
    "optional_bias_null": {"null-pointer"},
    "pool3d_fold_released_twice": {"use-after-free", "double-free"},
    "shard_refcount_remainder": {"use-after-free", "double-free"},
    "shared_over_48k": {"invalid-launch"},
    "view_slots_double_free": {"double-free"},
}


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_fault_is_found(case):
    lines = case.read_text().splitlines()
    marked = {n for n, line in enumerate(lines, 1) if "// FAULT" in line or "// CAUSE" in line}
    report = check(Options(files=(case,), entry="run", cache=False))
    assert report.verdict == "fault"
    for finding in report.findings:
        assert finding.kind in KINDS.get(case.stem, {"out-of-bounds", "integer-overflow"})
        assert marked & {place.line for place in (finding.place, finding.cause) if place}


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_fix_is_proved(case):
    report = check(Options(files=(case,), entry="run", cache=False, defines=("FIXED",)))
    assert (report.findings, report.unknown) == ([], [])
    assert report.proved == report.accesses > 0
