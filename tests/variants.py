"""Programs in which `«faulty|fixed»` marks the one difference between a version that faults and one that is safe."""

import re

OVERRUN = "out-of-bounds"
_CHOICE = re.compile("«(.*?)\\|(.*?)»", re.DOTALL)


def versions(source):
    return _CHOICE.sub(r"\1", source), _CHOICE.sub(r"\2", source)


def outcome(report):
    return sorted({finding.kind for finding in report.findings}) or [unknown.reason for unknown in report.unknown]


def assert_both_versions(checked, source, kind=OVERRUN, **options):
    """Gives the faulty version's report."""
    found = outcome(checked(_CHOICE.sub(r"\2", source), **options))
    assert not found, f"the fixed version gives {found}"
    report = checked(_CHOICE.sub(r"\1", source), **options)
    assert outcome(report) == [kind], f"the faulty version gives {outcome(report)}"
    return report
