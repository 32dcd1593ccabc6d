"""Indices that pass through shared memory, where branches and loops decide which barrier was the last."""

import pytest
from proofs import leave_proofs_alone
from variants import assert_both_versions, versions

PROGRAM = """
#define SYNC __syncthreads();
#define GOOD s[x] = 0;
#define BAD s[x] = «9|1»;
#define USE p[s[63 - x]] = 0;
#define ROUNDS for (int r = 0; r < k; r++)
__global__ void kernel(char* p, int k) {{ __shared__ int s[64]; const int x = threadIdx.x; {} }}
void run(int k) {{ if (k < 1 || k > 999) return; char* p; cudaMalloc(&p, 2); kernel<<<1, 64>>>(p, k); }}
"""
BODIES = {
    "at the end of a round": "GOOD ROUNDS { SYNC USE SYNC BAD }",
    "at the end of an inner round": "ROUNDS { GOOD for (int q = 0; q < k; q++) { SYNC USE SYNC BAD } SYNC }",
    "in a branch": "GOOD SYNC GOOD if (k > 5) { SYNC BAD SYNC } SYNC USE",
    "in the first of two branches": "GOOD SYNC GOOD if (k > 5) { SYNC BAD SYNC } else SYNC USE",
    "in the second of two branches": "GOOD SYNC GOOD if (k > 5) SYNC else { SYNC BAD SYNC } USE",
    "in a loop that may not run": "GOOD for (int r = 3; r < k; r++) { SYNC BAD SYNC } SYNC USE",
    "after each round's first write": "ROUNDS { GOOD SYNC BAD SYNC } SYNC USE",
    "before a write that the last round lacks": "GOOD ROUNDS { SYNC BAD SYNC if (r < k - 1) GOOD } SYNC USE",
    "before a break": "GOOD ROUNDS { SYNC BAD SYNC if (r == k - 1) break; GOOD } SYNC USE",
    "before a write after the loop": "ROUNDS { SYNC s[x] = 9; SYNC } «|GOOD» SYNC USE",
}


@pytest.mark.parametrize("name", BODIES)
def test_an_older_write_does_not_hide_a_later_one(checked, name):
    assert_both_versions(checked, PROGRAM.format(BODIES[name]))


def test_nor_does_it_where_the_history_is_lost(checked):
    faulty, _ = versions(PROGRAM.format("GOOD if (k > 5) { SYNC BAD SYNC } SYNC USE"))
    assert checked(faulty).verdict == "fault"


def test_a_read_at_the_end_of_a_round_races_with_the_next(checked, monkeypatch):
    leave_proofs_alone(monkeypatch.setattr)
    texts = versions(PROGRAM.format("ROUNDS { s[x] = r; SYNC p[r - s[63 - x]] = 0; «|SYNC» }"))
    assert [checked(text).verdict for text in texts] == ["unknown", "safe"]
