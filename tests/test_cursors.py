"""Stacks, queues and tables that a loop fills at a cursor which advances unevenly."""

import pytest
from proofs import leave_proofs_alone
from variants import assert_both_versions, versions

TRAVERSAL = """
#include <cstdlib>
#include <vector>
__global__ void visit(const int* children, float* seen, int degree) { %s }
void run(int n, int degree) {
  if (n < 1 || n > 100000 || degree < 2 || degree > 9) return;
  std::vector<int> links(degree * n);
  for (int& link : links) link = rand() %% (n + 1) - 1;
  int* children; float* seen;
  cudaMalloc(&children, 4 * degree * n); cudaMalloc(&seen, 4 * n);
  cudaMemcpy(children, links.data(), 4 * degree * n, cudaMemcpyHostToDevice);
  visit<<<1, 32>>>(children, seen, degree);
}
"""
TRAVERSALS = {
    "a stack": """
        int stack[64], top = 0; stack[top++] = 0;
        while (top) {
          int node = stack[--top], a = children[2 * node], b = children[2 * node + 1]; seen[node] = 1;
          if (a >= 0 && b >= 0 && top < 62) { stack[top++] = a; «top++|stack[top++] = b»; }
        }""",
    "a cursor on the last element": """
        int stack[32], top = -1, node = 0;
        for (;;) {
          int a = children[2 * node], b = children[2 * node + 1]; seen[node] = 1;
          if (a >= 0 && b >= 0 && top < 30) stack[«top++ + 2|++top»] = b;
          if (a >= 0) node = a; else if (top >= 0) node = stack[top--]; else break;
        }""",
    "a pointer for a cursor": """
        int stack[64], *top = stack, node = 0; *top++ = -1;
        do {
          int a = children[2 * node], b = children[2 * node + 1]; seen[node] = 1;
          if (a < 0 && b < 0) node = *--top;
          else { node = a >= 0 ? a : b; if (a >= 0 && b >= 0 && top < stack + 64) *top++ = b «+ 1|»; }
        } while (node >= 0 && top > stack);""",
    "a stack of structs": """
        struct Entry { int node, depth; } stack[32]; int top = 0; stack[top++] = {0, 0};
        while (top > 0) {
          Entry e = stack[--top]; int a = children[2 * e.node]; seen[«e.depth|e.node»] = 1;
          if (a >= 0 && top < 32) stack[top++] = {a, e.depth + 1};
        }""",
    "a queue that an inner loop fills": """
        int queue[256], head = 0, tail = 0; queue[tail++] = 0;
        while (head «<=|<» tail) {
          int node = queue[head++]; seen[node] = 1;
          for (int c = 0; c < degree; c++)
            if (int v = children[degree * node + c]; v >= 0 && tail < 255) queue[tail++] = v;
        }""",
}
HOST = """
#include <algorithm>
#include <cstdlib>
#include <vector>
struct Tile { int x, y, w, h; };
void run(int n, int m) {
  if (n < 2 || n > 1000 || m < 1 || m > 1000) return;
  %s
}
"""
ROWS = (
    "char* x = new char[n * n]; for (int r = 0; r < n * n; r++) for (int j = at[r]; j < at[r + 1]; j++) x[to[j]] = 0;"
)
LOOPS = {
    "a stack that an inner loop empties": """
        int *keys = new int[n], *stack = new int[n], *next = new int[n], top = 0;
        for (int i = 0; i < n; i++) keys[i] = rand();
        for (int i = 0; i < n; i++) {
          while (top && keys[stack[top - 1]] < keys[i]) next[stack[--top]] = i;
          stack[top++] = i «+ 1|»;
        }
        while (top) next[stack[--top]] = -1;""",
    "a vector for a stack": """
        std::vector<int> stack{0}; char* seen = new char[n];
        while (!stack.empty()) {
          int node = stack.back(); stack.pop_back(); seen[node] = 1;
          if (2 * node + 1 < n) stack.push_back(2 * node + 1);
          if (2 * node + 2 «<=|<» n) stack.push_back(2 * node + 2);
        }""",
    "a lower envelope": """
        int *f = new int[n], *v = new int[n], k = 0; v[0] = 0;
        for (int q = 0; q < n; q++) f[q] = rand() % 9;
        for (int q = 1; q < n; q++) { while (k > 0 && f[q] < f[v[k]]) k--; v[++k] = q «+ 1|»; }
        for (int j = 0; j <= k; j++) f[v[j]] = 0;""",
    "tiles": """
        std::vector<Tile> tiles;
        for (int y = 0; y < m; y += 64)
          for (int x = 0; x < n; x += 64) tiles.push_back({x, y, std::min(64, n - x), std::min(64, m «|- y»)});
        char* image = new char[n * m];
        for (const Tile& t : tiles)
          for (int y = 0; y < t.h; y++) for (int x = 0; x < t.w; x++) image[(t.y + y) * n + t.x + x] = 0;""",
    "a stencil of five points": """
        int *at = new int[n * n + 1], *to = new int[5 * n * n], k = 0;
        for (int y = 0; y < n; y++) for (int x = 0; x < n; x++) {
          int i = y * n + x; at[i] = k;
          if (y > 0) to[k++] = i - n;
          if (x > 0) to[k++] = i - 1;
          to[k++] = i;
          if (x < n - 1) to[k++] = i + 1;
          if (y < n «|- 1») to[k++] = i + n;
        }
        at[n * n] = k;"""
    + ROWS,
    "a stencil in four loops": """
        std::vector<int> at{0}, to;
        for (int y = 0; y < n; y++) for (int x = 0; x < n; x++) {
          for (int j = y - 1; j <= y + 1; j++) for (int i = x - 1; i <= x + 1; i++)
            if (i >= 0 && i < n && j >= 0 && j «<=|<» n) to.push_back(j * n + i);
          at.push_back(to.size());
        }"""
    + ROWS,
    "a column that carries into a row": """
        char* image = new char[n * m]; int x = 0, y = 0;
        for (int i = 0; i < n * m; i++) { image[x * m + y] = 0; if (++x «>|>=» n) { x = 0; y++; } }""",
    "a carry by a remainder": """
        char* image = new char[n * m «- 1|»]; int x = 0, y = 0;
        for (int i = 0; i < n * m; i++) { image[x * m + y] = 0; x = (x + 1) % n; if (!x) y++; }""",
    "two carries": """
        char* cube = new char[n * m * 7]; int x = 0, y = 0, z = 0;
        for (int i = 0; i < n * m * «8|7»; i++) {
          cube[(y * n + x) * 7 + z] = 0;
          if (++x == n) { x = 0; if (++y == m) { y = 0; z++; } }
        }""",
    "the longest of some lengths": """
        int longest = 0;
        for (int i = 0; i < n; i++) longest = std::max(longest, rand() % m «|+ 1»);
        (new char[longest])[0] = 0;""",
    "a vector that also shrinks": """
        std::vector<int> v;
        for (int i = 0; i < n; i++) { v.push_back(i); if (i % 3 == 2) v.pop_back(); }
        (new char[n «- 1|» + 1])[v.size()] = 0;""",
}
FALSE_PROOFS = {
    "a stack that starts empty, so that only a guess tells what a pop gives": """
        int stack[8], top = 0; char* seen = new char[n];
        for (int i = 0; i < m; i++)
          if (rand() % 2 && top < 8) stack[top++] = n; else if (top > 0) seen[stack[--top]] = 0;""",
    "a pop from below the first push": """
        int stack[16], top = 8; char* seen = new char[n];
        for (int i = 0; i < m; i++)
          if (rand() % 2 && top < 16) stack[top++] = n - 1; else if (top > 7) seen[stack[--top]] = 0;""",
    "a cursor that an inner loop takes back": """
        int *at = new int[n * m](), k = 0;
        for (int y = 0; y < n; y++)
          for (int x = 0, first = k; x < m; x++) {
            at[y * m + x] = k;
            if (x + 1 < m && rand() % 2) k++; else k = first;
          }
        char* block = new char[k + 1];
        for (int i = 0; i < n * m; i++) if (at[i] >= 0) block[at[i]] = 0;""",
    "members from different rounds": """
        Tile* t = new Tile[n * m + 1]; int k = 0;
        for (int y = 0; y < m; y++) for (int x = 0; x < n; x++) {
          t[k].x = x;
          if (x < 1) t[k].w = n - x;
          if (rand() % 2 && x) k++;
        }
        char* row = new char[n];
        for (int i = 0; i < k; i++) if (t[i].w > 0 && t[i].w <= n) row[t[i].x + t[i].w - 1] = 0;""",
}


@pytest.mark.parametrize("body", TRAVERSALS.values(), ids=TRAVERSALS)
def test_a_traversal_pops_only_what_it_has_pushed(checked, monkeypatch, body):
    leave_proofs_alone(monkeypatch.setattr)
    assert [checked(source).verdict for source in versions(TRAVERSAL % body)] == ["unknown", "safe"]


@pytest.mark.parametrize("body", LOOPS.values(), ids=LOOPS)
def test_faults_are_found_and_repairs_proved(checked, body):
    assert_both_versions(checked, HOST % body, name="a.cpp")


@pytest.mark.parametrize("body", [*LOOPS.values(), *FALSE_PROOFS.values()], ids=[*LOOPS, *FALSE_PROOFS])
def test_no_faulty_loop_is_proved(checked, monkeypatch, body):
    leave_proofs_alone(monkeypatch.setattr)
    assert checked(versions(HOST % body)[0], "a.cpp").verdict == "unknown"
