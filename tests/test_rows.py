"""Tables of pointers that a loop of any length fills."""

import pytest
from proofs import leave_proofs_alone
from variants import OVERRUN, assert_both_versions, versions

HEAD = """#include <stdlib.h>
#include <string.h>
#include <memory>
#include <vector>
void opaque(int**);
__global__ void clear(int** a, int m) { a[blockIdx.x][m - 1] = 0; }
struct Line { int* data; int length; };
void alter(Line**);
__global__ void count(Line* l, int m) { l[blockIdx.x].length++; l[blockIdx.x].data[m - 1] = 0; }
__global__ void swap(Line* l, int* p) { l[blockIdx.x].data = p; }
int run(int n, int m, int k) {
  if (n < 1 || m < 1 || n > 9999 || m > 9999) return 0;
  int** a = (int**)malloc(n * sizeof(int*));
"""
ROWS = "for (int i = 0; i < n; ++i) a[i] = (int*)malloc(4 * m); "
FREE = "for (int i = 0; i < n; ++i) free(a[i]); "
LINES = "Line* l = new Line[n]; for (int i = 0; i < n; ++i) l[i] = {new int[m], m}; "
OBJECTS = "Line** o = new Line*[n]; for (int i = 0; i < n; ++i) o[i] = new Line{new int[m + i], m + i}; "
CUBE = """int*** c = new int**[n];
    for (int i = 0; i < n; ++i) { c[i] = new int*[m]; for (int j = 0; j < m; ++j) c[i][j] = new int[i + j + 1]; } """
PROGRAMS = {
    "rows": (ROWS + "for (int i = 0; i < n; ++i) for (int j = 0; j «<=|<» m; ++j) a[i][j] = 0;" + FREE, OVERRUN),
    "swapped indices": (ROWS + "if (k < n && k < 200) a[k][«k|m - 1»] = 0;", OVERRUN),
    "a triangle": ("for (int i = 0; i < n; ++i) a[i] = new int[i + 1]; a[k % n][k % n + «1|0»] = 0;", OVERRUN),
    "filled downward": ("for (int i = n - 1; i >= 0; --i) a[i] = new int[i + 1]; a[«0|n - 1»][n - 1] = 0;", OVERRUN),
    "rows of one block": (
        "a[0] = new int[n * m]; for (int i = 1; i < n; ++i) a[i] = a[0] + i * (m + «1|0»); a[k % n][m - 1] = 0;",
        OVERRUN,
    ),
    "a row that is freed": (ROWS + "free(a[0]); if (n > 1) a[«k % n|n - 1»][0] = 0;", "use-after-free"),
    "all rows freed": (ROWS + "«|if (k >= n)» " + FREE + "if (k < n) a[k][0] = 0;", "use-after-free"),
    "freed twice": (ROWS + FREE + "free(«a[n - 1]|a»);", "double-free"),
    "lines of their own lengths": (
        """Line* l = new Line[n];
        for (int i = 0; i < n; ++i) { l[i].length = rand() % 9 + 1; l[i].data = new int[l[i].length]; }
        for (int i = 0; i < n; ++i) for (int j = 0; j < l[i].length + «1|0»; ++j) l[i].data[j] = 0;""",
        OVERRUN,
    ),
    "lines whose other member changes": (
        LINES
        + """for (int i = 0; i < n; ++i) { if (i % k) l[i].length = i; l[i].data[m - «0|1»] = 0; }
        for (int i = 0; i < n; ++i) delete[] l[i].data;""",
        OVERRUN,
    ),
    "members that two loops fill": (
        """struct Pair { int *a, *b; char name[8]; }* p = new Pair[n];
        for (int i = 0; i < n; ++i) p[i].a = new int[m];
        for (Pair* q = p; q != p + n; ++q) { q->b = new int[2]; memset(q->name, 0, 1 + k % 8); }
        p[k % n].a[m - «0|1»] = p[k % n].b[1];""",
        OVERRUN,
    ),
    "a vector of vectors": (
        """std::vector<std::vector<int>> v(n, std::vector<int>(m));
        for (auto& row : v) for (size_t j = 0; j «<=|<» row.size(); ++j) row[j] = 0;""",
        OVERRUN,
    ),
    "a batch on the device": (
        """for (int i = 0; i < n; ++i) cudaMalloc(&a[i], «1|4» * m);
        int** d; cudaMalloc(&d, 8 * n); cudaMemcpy(d, a, 8 * n, cudaMemcpyHostToDevice);
        clear<<<n, 1>>>(d, m); for (int i = 0; i < n; ++i) cudaFree(a[i]);""",
        OVERRUN,
    ),
    "each row after the one before": (
        "a[0] = new int[n * m]; for (int i = 1; i < n; ++i) a[i] = a[i - 1] + m; a[k % n][m «|- 1»] = 0; delete[] *a;",
        OVERRUN,
    ),
    "lengths in a table of their own": (
        """int* length = new int[n];
        for (int i = 0; i < n; ++i) { length[i] = 1 + (rand() % 9 + 8 * i) % 9; a[i] = new int[length[i]]; }
        a[k % n][length[«0|k % n»] - 1] = 0;""",
        OVERRUN,
    ),
    "lengths that an earlier loop has made": (
        """int* length = new int[n]; for (int i = 0; i < n; ++i) length[i] = 1 + (rand() % 9 + 8 * i) % 9;
        for (int i = 0; i < n; ++i) a[i] = new int[length[«n - 1 - |»i]];
        for (int i = 0; i < n; ++i) a[i][length[i] - 1] = 0;""",
        OVERRUN,
    ),
    "slots that are cleared": (
        ROWS + "for (int i = 0; i < n; ++i) { a[«i / 2|i»][0] = 0; free(a[i]); a[i] = 0; }",
        "null-pointer",
    ),
    "two reads of a row agree": (
        ROWS + "a[0][0] = k; int* p = a[k % n]; if (*p >= 0 && *p «<=|<» m) p[*p] = 0;",
        OVERRUN,
    ),
    "objects that own buffers": (
        OBJECTS
        + """for (int i = 0; i < n; ++i) o[i]->data[o[i]->length «|- 1»] = 0;
        for (int i = 0; i < n; ++i) { delete[] o[i]->data; delete o[i]; }""",
        OVERRUN,
    ),
    "layers with virtual methods": (
        """struct Layer { virtual void step() = 0; virtual ~Layer() {} };
        struct Dense : Layer {
          int* w; int size;
          Dense(int size) : size(size) { w = new int[size]; }
          void step() override { w[size «|- 1»] = 0; }
          ~Dense() { delete[] w; } };
        std::vector<std::unique_ptr<Layer>> net;
        for (int i = 0; i < n; ++i) net.push_back(std::make_unique<Dense>(m + i));
        for (auto& layer : net) layer->step();""",
        OVERRUN,
    ),
    "a table of tables": (
        CUBE
        + """c[k % n][m - 1][k % n + m «|- 1»] = 0;
        for (int i = 0; i < n; ++i) { for (int j = 0; j < m; ++j) delete[] c[i][j]; delete[] c[i]; }""",
        OVERRUN,
    ),
    "a row of a table of tables that is freed": (
        CUBE + "delete[] c[0][m - 1]; if (n > 1) c[«k % n|1»][m - 1][0] = 0;",
        "use-after-free",
    ),
    "tables of tables in one block": (
        """int*** c = new int**[n]; int** r = new int*[n * m]; int* d = new int[n * m * 2];
        for (int i = 0; i < n; ++i) {
          c[i] = r + i * m; for (int j = 0; j < m; ++j) r[i * m + j] = d + (i * m + j) * 2; }
        c[k % n][m - 1][«2|1»] = 0;""",
        OVERRUN,
    ),
    "three vectors deep": (
        """using std::vector; vector<vector<vector<int>>> v(n, vector<vector<int>>(m, vector<int>(k % 9 + 1)));
        v[k % n][m - 1][k % 9 «+ 1|»] = 0;""",
        OVERRUN,
    ),
    "rows that are resized": (
        """std::vector<std::vector<int>> v(n); for (int i = 0; i < n; ++i) v[i].resize(m + 1);
        v[k % n][m «+ 1|»] = 0;""",
        OVERRUN,
    ),
    "lines of which a kernel writes a member": (
        """Line *l = new Line[n], *d; for (int i = 0; i < n; ++i) cudaMalloc(&l[i].data, 4 * m «- 4|»);
        cudaMalloc(&d, sizeof *d * n); cudaMemcpy(d, l, sizeof *d * n, cudaMemcpyHostToDevice);
        for (int r = 0; r <= k % 99; ++r) count<<<n, 1>>>(d, m);""",
        OVERRUN,
    ),
    "a reset": (
        "for (int i = 0; i < n; ++i) cudaMalloc(&a[i], 4); «cudaDeviceReset()|»; cudaMemset(a[k % n], 0, 4);",
        "use-after-free",
    ),
}
# Each of these has a fault.
TRAPS = {
    "one row under two indices": ROWS + "a[0][0] = 0; a[k % n][0] = m; a[0][a[0][0]] = 0;",
    "two indices compared": ROWS + "if (a[0] == a[k % n]) a[0][m] = 0;",
    "a slot that is replaced": ROWS + "a[k % n] = (int*)malloc(4); a[n - 1][m - 1] = 0;",
    "a fixed slot that is replaced": ROWS + "a[0] = (int*)malloc(4); a[k % n][m - 1] = 0;",
    "a slot that a later round replaces": """
        for (int i = 0; i < n; ++i) { a[i] = new int[m]; if (i > 99) a[i - 1] = new int[1]; } a[k % n][m - 1] = 0;""",
    "a field that a later round replaces": """Line* l = new Line[n];
        for (int i = 0; i < n; ++i) { l[0].length = m + 1; l[i] = {new int[m], m}; } l->data[l->length - 1] = 0;""",
    "a length that a later loop raises": LINES
    + """
        for (int i = 0; i < n; ++i) if (i == 99) l[i].length++; l[k % n].data[l[k % n].length - 1] = 0;""",
    "a length that an earlier round raised": LINES
    + """
        for (int i = 1; i < n; ++i) { l[i - 1].data[l[i - 1].length - 1] = 0; l[i].length = m + 1; }""",
    "a pointer that one path replaces": LINES
    + """
        if (k % 2) l[k % n].length = 0; else l[k % n].data = new int[1]; l[k % n + 0 * rand()].data[0] = 0;
        l[n - 1].data[m - 1] = 0;""",
    "a pointer that the other path replaces": LINES
    + """
        if (k % 2) l[k % n].data = new int[1]; else l[k % n].length = 0; l[n - 1].data[m - 1] = 0;""",
    "a pointer that a second loop replaces in part": LINES
    + """
        for (int i = 0; i < n / 2; ++i) l[i].data = new int[1]; l[k % n].data[m - 1] = 0;""",
    "a fill that reaches the next slot": LINES + "if (k + 1 < n) memset(&l[k].length, 0, 16); l[n - 1].data[0] = 0;",
    "a store at another stride": LINES + "if (k < n) ((long*)l)[k] = 0; l[0].data[0] = 0;",
    "a fixed member, then a loop": LINES
    + """l[0].data = new int[1];
        for (int i = 0; i < n; ++i) l[i].length = 0; l[k % n].data[m - 1] = 0;""",
    "a slot that stays empty": """a[n - 1] = 0;
        for (int i = 0; i < n - 1; ++i) a[i] = new int[m]; a[k % n][0] = 0;""",
    "rounds that store nothing": """a = (int**)calloc(n, 8);
        for (int i = 0; i < n; ++i) if (i != 99) a[i] = new int[m]; a[k % n][0] = 0;""",
    "a row that its round frees": """
        for (int i = 0; i < n; ++i) { a[i] = new int[m]; if (i == 99) delete[] a[i]; } a[k % n][0] = 0;""",
    "lengths that differ": """for (int i = 0, size = 1; i < n; ++i, size += size < m) a[i] = new int[size];
        a[0][m - 1] = 0;""",
    "one block in two tables": """int** b = new int*[n];
        for (int i = 0; i < n; ++i) b[i] = a[i] = new int[m]; delete[] b[0]; a[0][0] = 0;""",
    "a copied table": ROWS + "int** b = new int*[n]; for (int i = 0; i < n; ++i) b[i] = a[n - 1 - i]; free(a[0]);"
    "b[n - 1][0] = 0;",
    "a block that is changed through the table": """int* p = new int[n]; p[0] = 0;
        for (int i = 0; i < n; ++i) a[i] = p + i; opaque(a); p[p[0]] = 0;""",
    "a pointer that leaves its block": """int* other = new int[1]; a[0] = new int[n * m];
        for (int i = 1; i < n; ++i) a[i] = (i == 99 ? other : a[i - 1]) + m; a[k % n][0] = 0;""",
    "a member of an object that changes": OBJECTS + "o[k % n]->length++; o[0]->data[o[0]->length - 1] = 0;",
    "a member that an earlier round changed": OBJECTS
    + "for (int i = 1; i < n; ++i) { o[i - 1]->data[o[i - 1]->length - 1] = 0; o[i]->length++; }",
    "an object that an unknown function changes": OBJECTS + "alter(o); o[0]->data[0] = 0;",
    "a read of a row that a write to its twin spoils": ROWS
    + "int* p = a[0]; *p = 0; for (int i = 0; i < n; ++i) a[i][0] = m; p[*p] = 0;",
    "a slot of an inner table that is replaced": CUBE + "c[k % n][m - 1] = new int[1]; c[n - 1][m - 1][m - 1] = 0;",
    "inner rows freed twice": CUBE
    + "for (int i = 0; i < n; ++i) for (int j = 0; j < m; ++j) delete[] c[i == 99 ? 0 : i][j];",
    "a pointer that a kernel replaces": """Line* l; int* p; cudaMallocManaged(&l, sizeof *l * n); cudaMalloc(&p, 4);
        for (int i = 0; i < n; ++i) cudaMalloc(&l[i].data, 4 * m);
        for (int r = 0; r < k; ++r) { count<<<n, 1>>>(l, m); swap<<<n, 1>>>(l, p); }""",
    "a pointer into a vector that grows": """std::vector<int> v(n); for (int i = 0; i < n; ++i) a[i] = &v[i];
        for (int i = 0; i < m; ++i) v.push_back(i); *a[k % n] = 0;""",
    "a row that grows": """std::vector<std::vector<int>> v(n, std::vector<int>(m)); int* p = v[k % n].data();
        for (int i = 0; i < n; ++i) v[0].push_back(i); *p = 0;""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_fault_in_a_row_is_found_and_its_repair_proved(checked, name):
    body, kind = PROGRAMS[name]
    assert_both_versions(checked, f"{HEAD}{body} return 0; }}", kind)


@pytest.mark.parametrize("name", TRAPS)
def test_a_table_that_is_not_what_its_loop_suggests_is_not_safe(checked, name):
    assert checked(f"{HEAD}{TRAPS[name]} return 0; }}", timeout=10).verdict != "safe"


@pytest.mark.parametrize("loop", ["for (int i = 0; i < m; i++) rows[i] =", "for (auto& row : rows) row ="])
def test_a_vector_of_null_pointers_is_filled(checked, loop):
    source = f"""#include <vector>
        void run(int n, int m) {{
          if (n < 1 || m < 1 || m > 999) return;
          std::vector<float*> rows(m); {loop} new float[n]; rows[m - 1][n «|- 1»] = 0;
        }}"""
    assert_both_versions(checked, source, name="a.cpp")


STREAMS = "".join(f"#include <{name}>\n" for name in ("cstring", "fstream", "iterator", "sstream", "string", "vector"))
NUMBERS = "std::stringstream in(line); std::vector<float> row; for (float x; in >> x;) row.push_back(x);"
READERS = {
    "lines that are not comments": """std::vector<std::string> all;
        while (getline(file, line)) { if (line.empty() || line[0] == '#') continue; all.push_back(line); }
        for (auto& each : all) each.data()[each.size() «+ 1|»] = 0;""",
    "a loop with two ways out": """std::vector<std::string> all;
        while (all.size() < 99 && getline(file, line)) all.push_back(line);
        for (auto& each : all) each.data()[each.size() «+ 1|»] = 0;""",
    "rows that may be empty": f"""std::vector<std::vector<float>> all;
        while (getline(file, line)) {{ if (line.empty()) continue; {NUMBERS} all.push_back(row); }}
        for (auto& row : all) for (size_t i = 0; i < row.size(); i++) row[i «+ 1|»] = 0;""",
    "numbers that an iterator reads": """std::vector<float> all(std::istream_iterator<float>(file), {});
        memcpy(new char[4 * all.size()] «+ 1|», all.data(), 4 * all.size());""",
    "lines that are padded to the longest": """std::vector<std::string> all; size_t width = 0;
        while (all.size() < 99 && getline(file, line)) all.push_back(line);
        for (auto& each : all) if (each.size() > width) width = each.size();
        char* p = new char[width * all.size()];
        for (size_t i = 0; i < all.size(); i++) memcpy(p + i * width «+ 1|», all[i].data(), all[i].size());""",
}


@pytest.mark.parametrize("name", READERS)
def test_a_table_is_read_from_a_file(checked, name):
    source = f'{STREAMS}void run() {{ std::ifstream file("a"); std::string line; {READERS[name]} }}'
    assert_both_versions(checked, source, name="a.cpp")


def test_a_round_that_counts_a_row_and_makes_none_leaves_a_gap(checked):
    body = "int c = 0; for (int i = 0; i < n; i++) { if (i % 7 == k) { «c++;|» continue; } a[c++] = new int[m]; }"
    faulty, fixed = versions(f"{HEAD}{body} for (int i = 0; i < c; i++) a[i][m - 1] = 0; return 0; }}")
    assert checked(faulty, timeout=10).verdict != "safe" == checked(fixed).verdict


def test_a_block_has_the_length_that_its_slot_held_before(checked):
    body = """Line* l = new Line[n];
        for (int i = 0; i < n; i++) l[i].length = m / n + 1;
        for (int i = 0; i < m % n; i++) l[i].length++;
        for (int i = 0; i < n; i++) l[i].data = new int[l[i].length];
        for (int i = 0; i < n; i++) l[i].data[l[i].length «|- 1»] = 0;"""
    assert_both_versions(checked, f"{HEAD}{body} return 0; }}")


def test_a_table_holds_objects_of_several_classes(checked):
    source = """#include <vector>
        struct Layer { int n; char* p; Layer(int n) : n(n), p(new char[n]) {} virtual void clear() { p[n - 1] = 0; } };
        struct Other : Layer { using Layer::Layer; void clear() override { p[n «|- 1»] = 0; } };
        void run(int n) {
          if (n > 999) return;
          std::vector<Layer*> all;
          for (int i = 0; i < n; i++) if (i % 2) all.push_back(new Other(n)); else all.push_back(new Layer(n));
          for (Layer* each : all) each->clear();
        }"""
    assert_both_versions(checked, source, name="a.cpp")


def test_sorted_rows_are_no_longer_at_their_places(checked, monkeypatch):
    leave_proofs_alone(monkeypatch.setattr)
    body = """for (int i = 0; i < n; ++i) a[i] = new int[i + 1];
        «std::sort(a, a + n, [](int* x, int* y) { return x > y; });|»
        for (int i = 0; i < n; ++i) a[i][i] = 0; return 0; }"""
    verdicts = [checked(text).verdict for text in versions("#include <algorithm>\n" + HEAD + body)]
    assert verdicts == ["unknown", "safe"]
