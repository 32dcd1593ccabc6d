"""A finding calls its buffer what the source calls it."""

import pytest

HEADERS = "#include <cstdlib>\n#include <memory>\n#include <vector>\n"
PROGRAMS = {
    "heap `counts`": "void run() { int* counts = (int*)malloc(8); int* other = counts; other[2] = 0; }",
    "heap `cells`": "void run() { int* cells = new int[2]; cells[2] = 0; }",
    "heap `order`": "void run() { std::vector<int> order{1, 2}; order.data()[2] = 0; }",
    "heap `owned`": "void run() { auto owned = std::make_unique<int[]>(2); owned[2] = 0; }",
    "stack `line`": "void run(int n) { if (n == 2) { int line[n]; line[n] = 0; } }",
    "stack `twice`": "void run() { { int twice[3]; twice[2] = 0; } int twice[2], i = 2; twice[i] = 0; }",
    "heap `weights2`": """
        struct Layer { int n; float* weights2; Layer() : n(2) { weights2 = new float[2]; } };
        void run() { Layer layer; layer.weights2[layer.n] = 0; }""",
    "heap `sums`": """
        struct Table { int n; std::vector<int> sums; void grow() { sums.resize(2); } };
        void run() { Table table; table.grow(); table.sums.data()[2] = 0; }""",
    "global `d_rows`": """
        struct Grid { int n; float* d_rows; void reserve() { cudaMalloc(&d_rows, 8); } };
        __global__ void fill(float* out) { out[threadIdx.x] = 0; }
        void run() { Grid grid; grid.reserve(); fill<<<1, 3>>>(grid.d_rows); }""",
    "a heap buffer": "void run() { std::vector<int>{1, 2}.data()[2] = 0; }",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_buffer_is_named_after_its_first_holder(checked, name):
    [finding] = checked(HEADERS + PROGRAMS[name], "a.cu" if "global" in name else "a.cpp").findings
    assert f"just after {name} (8 bytes)" in finding.message


def test_a_member_whose_name_is_in_doubt_is_not_mistaken_for_another(checked):
    source = """
        struct Pair { int *a, *a1; void fill() { a = new int[9]; a1 = new int[2]; } };
        void run() { Pair pair; pair.fill(); pair.a1[2] = 0; }"""
    [finding] = checked(source, "a.cpp").findings
    assert "`a`" not in finding.message
