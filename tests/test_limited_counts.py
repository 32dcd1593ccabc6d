"""Counts whose limit is tested in an inner loop, after one, or through a flag."""

import pytest
from variants import assert_both_versions

PROGRAM = """#include <stdlib.h>
#include <string.h>
#define ROWS for (int i = 0; i < m; i++)
#define COLUMNS for (int j = 0; j < m; j++)
void run(int n, int m) {
  if (n < 1 || m < 1 || n > 1000000 || m > 1000000) return;
  int few[8], c = 0, *a = (int*)calloc(n, 4);
  %s
}"""
LOOPS = {
    "two breaks": "ROWS { COLUMNS if (j != i) { few[c++] = j; if (c == 8) break; } «|if (c == 8) break;» }",
    "two breaks at a bound": "ROWS { COLUMNS if (j != i) { a[c++] = j; if (c >= n) break; } if (c «>|>=» n) break; }",
    "a return": "ROWS COLUMNS if (j != i) { few[c++] = j; if (c == «9|8») return; }",
    "a flush": "ROWS COLUMNS if (j != i) { few[c++] = j; if (c == «9|8») c = 0; }",
    "a flush before": "ROWS COLUMNS if (j != i) { if (c == «9|8») c = 0; few[c++] = j; }",
    "a ring": "ROWS COLUMNS { few[c] = j; c = (c + 1) % «9|8»; }",
    "a ring that counts down": "c = 7; ROWS COLUMNS { few[c] = j; c = c ? c - 1 : «8|7»; }",
    "three loops": "ROWS COLUMNS for (int k = 0; k < m; k++) if (j != k) { few[c++] = j; if (c == «9|8») return; }",
    "a flag for two loops": """bool full = 0; for (int i = 0; i < m && !full; i++)
        for (int j = 0; j < m && !full; j++) if (j != i) { few[c++] = j; if (c == «9|8») full = 1; }""",
    "a block that grows": """int room = n; if (m > 9999) return;
        ROWS COLUMNS if (j != i) { if (c «>|==» room) a = (int*)realloc(a, 4l * (room *= 2)); a[c++] = j; }""",
    "a pointer": "int* p = a; ROWS COLUMNS if (j != i) { *p++ = j; if (p == a + n «+ 1|») return; }",
    "a flag that it is full": """bool full = 0;
        for (int i = 0; i < m && !full; i++) if (i % 3) few[c++] = i, full = c == «9|8»;""",
    "a flag to go on": "int more = 1; while (more) { few[c++] = 0; if (c == «9|8» || c == m) more = 0; }",
    "a flag that it is found": """bool found = 0; while (!found && c < n) { if (c % 5 == m) found = 1; else c++; }
        if («true|found») a[c] = 0;""",
    "a place from an inner loop": """c = -1;
        for (int i = 0; i < m && c < 0; i++) for (int j = 0; j «<=|<» n; j++) if (j % 7 == i + 3) { c = j; break; }
        if (c >= 0) a[c] = 0;""",
    "a push after pops": "ROWS { while (c > 0 && (c + i) % n > 9) c--; if (c «<=|<» 8) few[c++] = i; }",
    "chunks": """for (int left = n, *p = a; left > 0;) {
        int k = left < m ? «m|left» : m; for (int j = 0; j < k; j++) p[j] = 0; p += k; left -= k; }""",
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_limit(checked, name):
    assert_both_versions(checked, PROGRAM % LOOPS[name], name="a.cpp")
