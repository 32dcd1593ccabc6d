"""Tables of counts and offsets that deal out n items among several parts."""

import pytest
from proofs import leave_proofs_alone
from variants import assert_both_versions, versions

PROGRAM = """#include <stdlib.h>
#define EACH(from) for (int i = from; i < parts; i++)
void run(int n, int parts) {
  if (n > 1000000 || parts < 1 || parts > 1000) return;
  int *counts = malloc(parts * 4), *starts = malloc(parts * 4 + 4), least = n / parts, rest = n %% parts, sum = 0;
  char* all = malloc(n);
  %s
  EACH(0) for (int j = 0; j < counts[i]; j++) all[starts[i] + j] = 0;
}"""
SCAN = "starts[0] = 0; EACH(1) starts[i] = starts[i - 1] + counts[i - 1];"
TABLES = {
    "scanned in the table": f"EACH(0) counts[i] = least + (i «<=|<» rest); {SCAN}",
    "scanned in the same loop": """starts[0] = «1|0»;
        EACH(0) { counts[i] = least + (i < rest); starts[i + 1] = starts[i] + counts[i]; }""",
    "scanned in a variable": """EACH(0) counts[i] = i «!=|<» rest ? least + 1 : least;
        EACH(0) { starts[i] = sum; sum += counts[i]; }""",
    "raised by a second loop": f"""EACH(0) counts[i] = least;
        for (int i = 0; i «<=|<» rest && i < parts; i++) counts[i]++; {SCAN}""",
    "set again by a second loop": f"""EACH(0) counts[i] = least + 1;
        EACH(rest «+ 1|») counts[i] = least; {SCAN}""",
    "with the rest in the last": f"EACH(0) counts[i] = least; counts[parts - 1] += «parts - 1|rest»; {SCAN}",
    "with the rest counted down": """EACH(0) { int own = least; if (rest «>=|>» 0) own++, rest--;
        starts[i] = sum, counts[i] = own, sum += own; }""",
}
# The second loop may leave entries that the first has made too large.
LOOKALIKES = {
    "every other": "for (int i = 0; i < parts; i += 2) counts[i] = least;",
    "under a test of data": "EACH(0) if (rand() % 2) counts[i] = least;",
    "that may end early": "EACH(0) { if (rand() % 2) break; counts[i] = least; }",
    "on one path": "if (rand() % 2) EACH(0) counts[i] = least;",
    "and the first again": "EACH(0) counts[i] = least; counts[0] = least + 1;",
}


@pytest.mark.parametrize("body", TABLES.values(), ids=TABLES)
def test_the_parts_lie_inside_the_whole(checked, body):
    assert_both_versions(checked, PROGRAM % body, name="a.c")


@pytest.mark.parametrize(
    "body",
    [*TABLES.values(), *(f"EACH(0) counts[i] = least + 1; {loop} {SCAN}" for loop in LOOKALIKES.values())],
    ids=[*TABLES, *LOOKALIKES],
)
def test_no_faulty_table_is_proved(checked, body, monkeypatch):
    leave_proofs_alone(monkeypatch.setattr)
    assert checked(versions(PROGRAM % body)[0], "a.c").verdict == "unknown"
