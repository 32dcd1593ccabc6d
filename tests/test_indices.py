"""Indices that come from tables which the program has made, and from floats."""

import pytest
from variants import assert_both_versions, versions

HEAD = "#include <algorithm>\n#include <math.h>\n#include <stdlib.h>\n#include <string.h>\n#include <vector>\n"
ROWS = "for (int i = 0; i < n; i++) for (int j = row[i]; j «<=|<» row[i + 1]; j++) p[j] = 0;"
TABLES = {
    "a sum that is stored before it grows": f"""
        int m = 0; for (int i = 0; i < n; i++) {{ row[i] = m; m += rand() % 5; }}
        row[n] = m; char* p = new char[m]; {ROWS}""",
    "a sum that is stored after it has grown": f"""
        int m = row[0] = 0; for (int i = 0; i < n; i++) row[i + 1] = m += rand() % 5;
        char* p = new char[m]; {ROWS}""",
    "all pairs but the equal ones": """
        char* p = new char[n * (n - 1) «- (n > 1)|»]; int m = 0;
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (i != j) p[m++] = 0;""",
    "the neighbours in a grid": """
        char* p = new char[5 * n * n - 4 * n «- 1|»]; int m = 0;
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
          if (i > 0) p[m++] = 0;
          if (j > 0) p[m++] = 0;
          p[m++] = 0;
          if (j < n - 1) p[m++] = 0;
          if (i < n - 1) p[m++] = 0;
        }""",
    "two cursors of which each round moves one or both": """
        int m = n % 7, i = n, j = m, at = 0; char* p = new char[n + m «- 1|»];
        while (i > 0 || j > 0) {
          if (i > 0 && j > 0 && rand() % 3 == 1) i--, j--;
          else if (i > 0) i--;
          else j--;
          p[at++] = 0;
        }""",
    "bits that are taken in one by one": """
        int bits = n % 24, r = 0; char* p = new char[1 << bits];
        for (int j = 0; j «<=|<» bits; j++) r = r << 1 | (n >> j & 1);
        p[r] = 0;""",
    "a count of multiples": """
        int m = 0; for (int i = «1|0»; i < n; i++) m += i % 3 == 0;
        char* p = new char[m]; m = 0; for (int i = 0; i < n; i++) if (i % 3 == 0) p[m++] = 0;""",
    "shares of which the first are larger": """
        char* p = new char[9999];
        for (int i = 0, at = 0; i < n; i++) {
          int share = 9999 / n + (i «<=|<» 9999 % n);
          memset(p + at, 0, share), at += share;
        }""",
    "the columns of a tridiagonal matrix": """
        int *column = new int[3 * n], m = 0; char* p = new char[n];
        for (int i = 0; i < n; i++) {
          if (i > 0) column[m++] = i - 1;
          column[m++] = i;
          if (i «<=|<» n - 1) column[m++] = i + 1;
        }
        for (int j = 0; j < m; j++) p[column[j]] = 0;""",
    "a count in two loops": """
        char* p = new char[n * n «- 1|»]; int m = 0;
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (i + j != 7) p[m++] = 0;""",
}


def program(body):
    return HEAD + f"void run(int n) {{ if (n < 1 || n > 1000) return; int* row = new int[n + 1]; {body} }}"


@pytest.mark.parametrize("name", TABLES)
def test_a_running_sum_is_bounded(checked, name):
    assert_both_versions(checked, program(TABLES[name]), name="a.cpp")


def test_a_sum_that_the_last_round_does_not_keep_is_no_bound(checked):
    body = """
        int m = row[0] = 0;
        for (int i = 0; i < n; i++) { int next = row[i + 1] = m + 1 + rand() % 5; if (i == 7) break; m = next; }
        char* p = new char[m];
        for (int i = 0; i < n && i < 8; i++) for (int j = row[i]; j < row[i + 1]; j++) p[j] = 0;"""
    assert checked(program(body), "a.cpp").verdict == "fault"


def test_a_sum_that_may_fall_is_no_bound(checked):
    body = """
        int m = 0; for (int i = 0; i < n; i++) { row[i] = m; m = i == 3 ? 0 : m + 2; }
        char* p = new char[m + 1];
        for (int i = 0; i < n; i++) p[row[i]] = 0;"""
    assert checked(program(body), "a.cpp").verdict == "fault"


@pytest.mark.parametrize("reorder", ["std::sort(row, row + n)", "std::random_shuffle(row, row + n)"])
def test_reordering_keeps_the_range_and_loses_the_order(checked, reorder):
    body = f"""
        for (int i = 0; i < n; i++) row[i] = n - 1 - i;
        {reorder};
        for (int i = 0; i < n; i++) (new char[«n - i|n»])[row[i]] = 0;"""
    faulty, fixed = (checked(version, "a.cpp", timeout=5) for version in versions(program(body)))
    assert faulty.verdict != "safe" and fixed.verdict == "safe"


@pytest.mark.parametrize(
    "index", ["«128|100» + 128 * sinf(threadIdx.x) * «1|0.75f»", "«10|9» * cosf(0.5f) * threadIdx.x"]
)
def test_a_sine_of_a_number_is_a_number(checked, index):
    source = f"""
        __global__ void k(char* p) {{ p[(int)({index})] = 0; }}
        void run() {{ char* p; cudaMalloc(&p, 250); k<<<1, 32>>>(p); }}"""
    assert_both_versions(checked, source)


FILLS = {
    "an iterator": "for (int* p = row; p != row + n «- 1|»; ++p) *p = rand() % n;",
    "a range": """
        std::vector<int> v(n, n); for (int& x : v) «if (rand() % 2)|» x = rand() % n;
        row = v.data(); USE return;""",
    "each way of a switch": """
        for (int i = 0; i < n; i++) switch (rand() % 3) { case 0: row[i] = 0; break; «case 1|default»: row[i] = i; }""",
    "a loop that may end the program": "for (int i = 0; i < n; i++) { if (rand() % 2) «break|exit(1)»; row[i] = i; }",
    "an inner loop that may not run": "for (int i = 0; i < n; i++) for (int j = «1|0»; j < n; j++) row[i] = j;",
    "a cursor": """
        int m = 0; for (int i = 0; i < n; i++) if (rand() % 2) row[m++] = i;
        for (int i = 0; i «<=|<» m; i++) a[row[i]] = 0;
        return;""",
    "a cursor that moves without a write": """
        int m = 0; for (int i = 0; i < n; i++) { if (rand() % 2) row[m++] = i; «else m++;|» }
        for (int i = 0; i < m; i++) a[row[i]] = 0;
        return;""",
}


@pytest.mark.parametrize("name", FILLS)
def test_a_loop_replaces_what_it_surely_writes(checked, name):
    use = "for (int i = 0; i < n; i++) a[row[i]] = 0;"
    body = f"memset(row, 1, 4 * n + 4); char* a = new char[n]; {FILLS[name].replace('USE', use)} {use}"
    faulty, fixed = (checked(version, "a.cpp", timeout=10) for version in versions(program(body)))
    assert faulty.verdict != "safe" and fixed.verdict == "safe"


def test_a_replay_goes_on_with_a_random_float(checked):
    body = """
        std::mt19937 engine; std::uniform_real_distribution<float> share(0, 1);
        if (share(engine) < 2) row[n «+ 1|»] = 0;"""
    assert_both_versions(checked, "#include <random>\n" + program(body), name="a.cpp")


COUNTERS = {
    "in shared memory": (
        """__shared__ int count, kept[«64|128»];
        if (threadIdx.x == 0) count = 0;
        __syncthreads();
        if (blockIdx.x * 128 + threadIdx.x < n) kept[atomicAdd(&count, 1)] = 1;"""
    ),
    "in a loop that steps over its end": (
        """for (int i = blockIdx.x * 128 + threadIdx.x; i «!=|<» n; i += gridDim.x * 128) {
          if (i >= 4 * n) break;
          out[atomicAdd(total, 1)] = i;
        }"""
    ),
    "in a grid-stride loop": (
        """for (int i = blockIdx.x * 128 + threadIdx.x; i «<=|<» n; i += gridDim.x * 128)
          out[atomicAdd(total, 1)] = i;"""
    ),
}


@pytest.mark.parametrize("name", COUNTERS)
def test_a_counter_is_bounded_by_the_threads_that_add(checked, name):
    source = f"""
        __global__ void keep(int* out, int* total, int n) {{ {COUNTERS[name]} }}
        void run(int n) {{
          if (n < 1 || n > 1 << 20) return;
          int *out, *total;
          cudaMalloc(&out, 4 * n), cudaMalloc(&total, 4), cudaMemset(total, 0, 4);
          keep<<<64, 128>>>(out, total, n);
        }}"""
    assert_both_versions(checked, source)


def test_a_divisor_may_be_a_difference_of_sizes(checked):
    source = """
        __global__ void convolve(const float* x, float* y, int w, int r, int rows, int columns) {
          int i = blockIdx.x * 128 + threadIdx.x;
          if (i >= rows * columns) return;
          for (int p = 0; p < r; ++p)
            for (int q = 0; q < r; ++q) y[i] += x[(i / columns + p) * w + i % columns + q];
        }
        void run(int h, int w, int r) {
          if (r < 1 || h < r || w < r || h > 4096 || w > 4096) return;
          int rows = h - r + «2|1», columns = w - r + 1;
          float *x, *y;
          cudaMalloc(&x, 4 * h * w), cudaMalloc(&y, 4 * rows * columns);
          convolve<<<(rows * columns + 127) / 128, 128>>>(x, y, w, r, rows, columns);
        }"""
    assert_both_versions(checked, source)


def test_the_interior_of_a_volume_is_split_by_its_sides(checked):
    source = """
        __global__ void smooth(float* x, int nx, int ny, int nz) {
          int i = blockIdx.x * 128 + threadIdx.x;
          if (i >= (nx - 2) * (ny - 2) * (nz - 2)) return;
          int a = i % (nx - 2) + 1, b = i / (nx - 2) % (ny - 2) + 1, c = i / ((nx - 2) * (ny - 2)) + 1;
          int j = (c * ny + b) * nx + a;
          x[j] = x[j + «2|1» * nx * ny] + x[j - nx * ny];
        }
        void run(int nx, int ny, int nz) {
          if (nx < 3 || ny < 3 || nz < 3 || nx > 512 || ny > 512 || nz > 512) return;
          float* x;
          cudaMalloc(&x, 4 * nx * ny * nz);
          smooth<<<((nx - 2) * (ny - 2) * (nz - 2) + 127) / 128, 128>>>(x, nx, ny, nz);
        }"""
    assert_both_versions(checked, source)


def test_a_chain_of_parents_stays_in_its_array(checked):
    source = """
        __global__ void start(int* parent, int n) {
          int i = blockIdx.x * 128 + threadIdx.x;
          if (i < n) parent[i] = «i + 1|i / 2»;
        }
        __global__ void flatten(int* parent, int n) {
          int i = blockIdx.x * 128 + threadIdx.x;
          if (i >= n) return;
          int root = parent[i];
          while (root != parent[root]) root = parent[root];
          parent[i] = root;
        }
        void run(int n) {
          if (n < 1 || n > 10000) return;
          int* parent;
          cudaMalloc(&parent, 4 * n);
          start<<<(n + 127) / 128, 128>>>(parent, n);
          flatten<<<(n + 127) / 128, 128>>>(parent, n);
        }"""
    assert_both_versions(checked, source)


def test_a_sum_of_bounded_elements_is_bounded(checked):
    source = """
        #include <cstdlib>
        void run(int n) {
          if (n > 1000) return;
          int* lengths = new int[n];
          for (int i = 0; i < n; i++) lengths[i] = i % 9 + 1;
          int total = 0;
          for (int i = 0; i < n; i++) total += lengths[i];
          char* text = (char*)malloc(«4|9» * n + 1);
          text[total] = 0;
        }"""
    assert_both_versions(checked, source, name="program.cpp")


ROWS = """
    #include <cstdlib>
    #include <numeric>
    #include <vector>
    __global__ void spmv(const int* row, const int* col, const float* x, int n) {
      int i = blockIdx.x * 256 + threadIdx.x;
      if (i < n) for (int j = row[i]; j < row[i + 1]; j++) volatile float v = x[col[j]];
    }
    template <class T> T* up(const std::vector<T>& v) {
      T* d; cudaMalloc(&d, v.size() * sizeof(T));
      cudaMemcpy(d, v.data(), v.size() * sizeof(T), cudaMemcpyHostToDevice);
      return d;
    }
    void run(int n) {
      if (n < 2 || n > 10000) return;
      BUILD
      spmv<<<(n + 255) / 256, 256>>>(up(row), up(col), up(std::vector<float>(n)), n);
    }"""


@pytest.mark.parametrize(
    "build",
    [
        """std::vector<int> row(n + 1);
        for (int i = 0; i < n; i++) row[i + 1] = row[i] + 1 + rand() % 8;
        std::vector<int> col(row[«n - 1|n»]);""",
        """std::vector<int> row(n + 1);
        for (int i = 0; i < n; i++) row[i + 1] = row[i] + («i == 4 ? -1 : 1|i == 4 ? 2 : 1»);
        std::vector<int> col(row[n] + !row[n]);""",
        """std::vector<int> row(n + 1);
        for (int i = 0; i < n; i++) { row[i + 1] = row[i] + 1; «if (i == n - 1) row[n - 1] += 2;|» }
        std::vector<int> col(row[n]);""",
        """std::vector<int> lengths(n), row(n + 1);
        for (int& length : lengths) length = 1 + rand() % 8;
        std::partial_sum(lengths.begin(), lengths.end(), row.begin() + 1);
        std::vector<int> col(row[«n - 1|n»]);""",
        """std::vector<int> row, col;
        for (int i = 0; i < n; i++) { row.push_back(col.size()); if (i) col.push_back(i - 1); col.push_back(i); }
        row.push_back(col.size() «+ 1|»);""",
    ],
    ids=["in place", "falling", "spoiled", "partial_sum", "pushed"],
)
def test_the_starts_of_rows_stay_below_their_total(checked, build):
    assert_both_versions(checked, ROWS.replace("BUILD", build))


DIVISORS = {
    "with a constant": "unsigned g = std::gcd(«16|8», n); char p[9]; p[g] = 0; p[8 / g] = 0;",
    "as the width of a vector": """
        int g = std::gcd(8, n «+ 1|»); char* p = new char[n]; for (int i = 0; i < n; i += g) p[i + g - 1] = 0;""",
    "of two sizes": "int g = std::__gcd(n, n % 77 + 5); char* p = new char[n «|+ 1»]; p[g] = 0; p[n / g - 1] = 0;",
}


@pytest.mark.parametrize("name", DIVISORS)
def test_a_greatest_common_divisor_divides(checked, name):
    assert_both_versions(checked, "#include <numeric>\n" + program(DIVISORS[name]), name="a.cpp")


PAIRS = """
    int *start = new int[n], *length = new int[n], m = 0;
    for (int i = 0; i < n; i++) { start[i] = m; length[i] = (rand() % 8 + 7 * i) % 8; m += length[i]; }
    char* p = new char[m];"""
CURSOR = "int *col = new int[n * n + 8 * n], m = 0; char* p = new char[n]; for (int i = 0; i < n; i++) col[i] = n;"
ONE_ROUND = {
    "a start and a length": f"""{PAIRS}
        for (int i = 0; i < n; i++) for (int j = 0; j «<=|<» length[i]; j++) p[start[i] + j] = 0;""",
    "the length of another row": f"""{PAIRS}
        for (int i = 0; i < n; i++) for (int j = 0; j < length[«0|i»]; j++) p[start[i] + j] = 0;""",
    "two members": """
        struct Span { int lo, size; }* s = new Span[n]; char* p = new char[n];
        for (int i = 0; i < n; i++) { s[i].lo = rand() % 2 ? i : i / 2; s[i].size = n - 1 - s[i].lo; }
        for (int i = 0; i < n; i++) p[s[i].lo + s[«n - 1 - |»i].size] = 0;""",
    "a cursor in two loops": f"""{CURSOR}
        for (int i = 0; i < n; i++) {{ for (int k = 0; k < i % 7; k++) col[m++] = rand() % n; «m += i == 1;|» }}
        for (int j = 0; j < m; j++) p[col[j]] = 0;""",
    "a cursor that an inner loop lets skip": f"""{CURSOR}
        for (int i = 0; i < n; i++) for (int k = 0; k < n; k++) if (i != k) {{ «if (k != 2)|» col[m] = k; m++; }}
        for (int j = 0; j < m; j++) p[col[j]] = 0;""",
    "the size of a vector after each row": """
        std::vector<int> col; row[0] = 0;
        for (int i = 0; i < n; i++) { if (i) col.push_back(i - 1); col.push_back(i); row[i + 1] = col.size(); }
        char* p = new char[col.size()];
        for (int i = 0; i < n; i++) for (int j = row[i]; j «<=|<» row[i + 1]; j++) p[j] = 0;""",
    "the first constant that is large enough": """
        static const int sizes[] = {16, 64, 256, «999|1000»}; int i = 0; while (sizes[i] < n) i++;
        (new char[sizes[i]])[n - 1] = 0;""",
}


@pytest.mark.parametrize("name", ONE_ROUND)
def test_what_a_loop_leaves_in_its_tables_is_related(checked, name):
    assert_both_versions(checked, program(ONE_ROUND[name]), name="a.cpp")


def on_device(kernels, host):
    return f"""
        #define I int(blockIdx.x * blockDim.x + threadIdx.x)
        #define OVER(n) (n + 63) / 64, 64
        __global__ void fill(int* t, int n, int x) {{ if (I < n) t[I] = x; }}
        __global__ void use(char* p, const int* t, int m) {{ if (I < m) p[t[I]] = 0; }}
        {kernels}
        void run(int n, int k) {{
          if (n < 1 || n > 1000 || k > n) return;
          char* p; int *t, *count, m; cudaMalloc(&p, n); cudaMalloc(&t, 4 * n); cudaMalloc(&count, 4);
          fill<<<OVER(n)>>>(t, n, n); cudaMemset(count, 0, 4);
          {host}
        }}"""


SELECTIONS = {
    "every ticket": "if (I < n && I % 3) { int at = atomicAdd(count, 1); «if (I != 4)|» t[at] = I; }",
    "in a loop": "for (int i = I; i < n; i += 64) if (I < 64 && i % 3) t[atomicAdd(count, 1)] = i «+ 1|»;",
    "with room for k": "if (I < n) { int at = atomicAdd(count, 1); if (at < k «- 1|») t[at] = I; }",
    "a second addition": "if (I < n && I % 2) t[atomicAdd(count, 1)] = I; «if (I == 2) atomicAdd(count, 1);|»",
    "a step of two": "if (I < n / 2) t[atomicAdd(count, «2|1»)] = I;",
}


@pytest.mark.parametrize("name", SELECTIONS)
def test_threads_that_take_places_from_a_counter_leave_no_gap(checked, name):
    kernel = f"__global__ void choose(int* t, int* count, int n, int k) {{ {SELECTIONS[name]} }}"
    host = """choose<<<OVER(n)>>>(t, count, n, k); cudaMemcpy(&m, count, 4, cudaMemcpyDeviceToHost);
              if (m > k) m = k; if (m) use<<<OVER(m)>>>(p, t, m);"""
    assert_both_versions(checked, on_device(kernel, host))


def test_an_index_stays_inside_a_table_of_indices(checked):
    kernels = """
        __global__ void start(int* t, int n) { if (I < n) t[I] = I / 2 «+ n / 2|»; }
        __global__ void jump(int* t, int n) { if (I < n) t[I] = t[t[I]] «+ 1|»; }"""
    host = "start<<<OVER(n)>>>(t, n); for (int r = 0; r < k + 2; r++) jump<<<OVER(n)>>>(t, n);"
    assert_both_versions(checked, on_device(kernels, host))


def test_a_store_of_the_host_outlasts_a_kernel_in_the_same_round(checked):
    kernel = "__global__ void clear(int* t, int k) { if (I == k) t[I] = 0; }"
    host = """
        cudaMallocManaged(&t, 4 * n); for (int i = 0; i < n; i++) t[i] = 0;
        for (int r = 0; r < n; r++) { t[0] = n «|- 1»; clear<<<1, n>>>(t, k); cudaDeviceSynchronize(); }
        use<<<OVER(n)>>>(p, t, n);"""
    assert_both_versions(checked, on_device(kernel, host))


@pytest.mark.parametrize(
    "change",
    [
        "for (int r = 1; r < n; r++) row[0] = r % n;",
        "row[1] = n / 2; memset(row, 0, 4 * (n % 5));",
    ],
)
def test_one_entry_of_a_table_keeps_its_history(checked, change):
    body = f"""for (int i = 0; i <= n; i++) row[i] = i % n «+ 1|»; {change}
               char* p = new char[n]; for (int i = 0; i <= n; i++) p[row[i]] = 0;"""
    assert_both_versions(checked, program(body), name="a.cpp")


@pytest.mark.parametrize(
    "loops",
    [
        "for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) p[k++] = 0;",
        "for (int i = 0; i < n; i++) for (int j = i + 1; j < n; j++) p[k++] = 0;",
        "for (int i = 0; i < n; i++) for (int j = i + 1; j < n; j++) p[k + n * i - i * (i + 1) / 2 + j - i - 1] = 0;",
    ],
)
def test_a_triangle_is_packed(checked, loops):
    assert_both_versions(checked, program(f"char* p = new char[n * (n - 1) / 2]; int k = «1|0»; {loops}"), name="a.cpp")


def test_the_row_of_a_packed_triangle_is_searched_for(checked):
    body = """char* p = new char[n * n];
              for (int t = 0; t < n * (n - 1) / 2; t++) {
                int i = 0, rest = t;
                for (; rest >= n - 1 - i; i++) rest -= n - 1 - i;
                p[(i + «2|1») * n + i + 1 + rest] = 0;
              }"""
    assert_both_versions(checked, program(body), name="a.cpp")


def test_rows_that_are_appended_a_few_entries_at_a_time(checked):
    source = """
        #include <vector>
        __global__ void product(int n, const int* starts, const int* columns, float* x) {
          int row = blockIdx.x * 128 + threadIdx.x;
          if (row < n) for (int j = starts[row]; j < starts[row + 1]; j++) x[columns[j]] = 0;
        }
        static int* uploaded(const std::vector<int>& v) {
          int* p; cudaMalloc(&p, 4 * v.size()); cudaMemcpy(p, v.data(), 4 * v.size(), cudaMemcpyHostToDevice);
          return p;
        }
        void run(int n) {
          if (n < 2 || n > 100000) return;
          std::vector<int> starts{0}, columns;
          for (int i = 0; i < n; i++) {
            for (int d = -1; d <= 1; d++) if (i + d >= 0 && i + d «<=|<» n) columns.push_back(i + d);
            starts.push_back(columns.size());
          }
          float* x; cudaMalloc(&x, 4 * n);
          product<<<(n + 127) / 128, 128>>>(n, uploaded(starts), uploaded(columns), x);
        }"""
    assert_both_versions(checked, source)


def test_a_byte_of_a_block_in_a_row_of_whole_blocks(checked):
    source = """
        struct Block { float scale; unsigned char bytes[16]; };
        __global__ void unpack(Block* blocks, int columns, int rows) {
          int row = blockIdx.x * blockDim.y + threadIdx.y;
          for (int c = 2 * threadIdx.x; row < rows && c < columns; c += 64)
            blocks[(row * columns + c) / 32].bytes[c % 32 / 2] = 0;
        }
        void run(int columns, int rows) {
          if (columns < 1 || rows < 1 || columns > 16384 || rows > 32000 || columns % «16|32») return;
          Block* blocks; cudaMalloc(&blocks, sizeof(Block) * (rows * columns / 32));
          unpack<<<(rows + 3) / 4, dim3(32, 4)>>>(blocks, columns, rows);
        }"""
    assert_both_versions(checked, source)


def test_an_arena_is_measured_from_null(checked):
    source = """
        #include <cstdint>
        template <class T> void carve(char*& cursor, T*& part, size_t count) {
          part = (T*)(((uintptr_t)cursor + 127) & ~(uintptr_t)127);
          cursor = (char*)(part + count);
        }
        struct Parts { float* depth; int* rank; bool* seen; };
        Parts lay_out(char*& cursor, size_t n) {
          Parts parts;
          carve(cursor, parts.depth, n), carve(cursor, parts.rank, n), carve(cursor, parts.seen, n);
          return parts;
        }
        __global__ void clear(Parts parts, int n) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) parts.depth[i] = parts.rank[i] = parts.seen[i] = 0;
        }
        void run(int n) {
          if (n < 2 || n > 1000000) return;
          char *end = nullptr, *arena;
          lay_out(end, «n - 1|n»);
          cudaMalloc(&arena, (size_t)end);
          clear<<<(n + 63) / 64, 64>>>(lay_out(arena, n), n);
        }"""
    assert_both_versions(checked, source)


def test_a_number_that_is_used_as_an_address_stays_unknown(checked):
    report = checked("void run(long address) { if (address) *(int*)(address + 8) = 0; }", "program.cpp")
    assert [unknown.reason for unknown in report.unknown] == ["the pointer's origin is not known"]


def test_the_letters_of_a_long_literal_index_a_table_on_the_device(checked):
    source = f"""
        __global__ void decode(const char* text, const int* digits, int* out) {{
          out[threadIdx.x] = digits[text[threadIdx.x]];
        }}
        void run() {{
          char* text; int *digits, *out;
          cudaMalloc(&text, 400); cudaMalloc(&out, 1600); cudaMalloc(&digits, 4 * «'f'|'g'»);
          cudaMemcpy(text, "{"09af" * 100}", 400, cudaMemcpyHostToDevice);
          decode<<<1, 400>>>(text, digits, out);
        }}"""
    assert_both_versions(checked, source)


@pytest.mark.parametrize(("lines", "findings"), [(3, [0, 0, 0]), (6, [5])])
def test_a_long_row_of_overruns_of_one_buffer_is_one_finding(checked, lines, findings):
    stores = "\n".join(f"p[{n}] = 0;" for n in range(lines))
    report = checked(f"void run(int n) {{ int* p = new int[n];\n{stores} }}", "program.cpp")
    assert [len(finding.also) for finding in report.findings] == findings


def test_the_cases_of_a_switch_that_share_a_grid_are_one_finding(checked):
    cases = "\n".join(f"case {n}: k<{n}><<<dim3(1, rows + 1), 32>>>(); break;" for n in range(4))
    report = checked(f"""template <int N> __global__ void k() {{}}
        void run(int kind, short pairs) {{ int rows = 4 * pairs; switch (kind) {{\n{cases} }} }}""")
    assert [(finding.kind, len(finding.also)) for finding in report.findings] == [("invalid-launch", 3)]


NEIGHBOURS = "for (int i = 0; i < n; i++) row[i] = i + 1;"
USE = "char* p = new char[n]; for (int i = 0; i < n; i++) p[row[i]] = 0;"
EDGES = {
    "the last": f"{NEIGHBOURS} «|row[n - 1] = n - 1;»",
    "the first": "for (int i = 0; i < n; i++) row[i] = i - 1; row[«1|0»] = 0;",
    "on some paths": f"{NEIGHBOURS} «if (n != 7)|» row[n - 1] = 0;",
    "too early": f"«row[n - 1] = 0;|» {NEIGHBOURS} «|row[n - 1] = 0;»",
    "in part": f"{NEIGHBOURS} «((char*)(row + n))[-1]|row[n - 1]» = 0;",
    "one of two": "if (n < 2) return; for (int i = 0; i < n; i++) row[i] = i + 2; row[n - 1] = «|row[n - 2] =» 0;",
}


@pytest.mark.parametrize("name", EDGES)
def test_the_edge_of_a_table_is_set_afterwards(checked, name):
    assert_both_versions(checked, program(EDGES[name] + USE), name="a.cpp")


LENGTHS = "for (int i = 0; i < n; i++) row[i] = rand() % 9; int total = 0, at = 0;"
MEASURE = "for (int i = 0; i < n; i++) total += row[i]; char* p = new char[total];"
FILL = "for (int i = 0; i < n; i++) { memset(p + at, 0, row[i]); at += row[i]; }"
TOTALS = {
    "lengths": f"{LENGTHS} {MEASURE} at = «1|0»; {FILL}",
    "lengths that are added as they are drawn": f"""
        int total = 0, at = 0; for (int i = 0; i < n; i++) total += row[i] = rand() % 9 + 1;
        char* p = new char[total «- 1|»]; {FILL}""",
    "a length that changes in between": f"{LENGTHS} {MEASURE} «row[n - 1] = 9;|» {FILL}",
    "a length that changes between two fills": f"""{LENGTHS} {MEASURE}
        for (int pass = 0; pass < n; pass++) {{ at = 0; {FILL} «row[pass] = 9;|» }}""",
    "a length that changes on the way out": f"""{LENGTHS}
        for (int i = 0;; i++) {{ if (i == n) {{ «row[n - 1] = 9;|» break; }} total += row[i]; }}
        char* p = new char[total]; {FILL}""",
    "a length that a later round changes": f"""int total = 0, at = 0;
        for (int i = 0; i < n; i++) {{ total += row[i] = rand() % 9; «row[i / 2] = 9;|» }}
        char* p = new char[total]; {FILL}""",
    "fewer rounds": f"""{LENGTHS} for (int i = 0; i < n «- 1|»; i++) total += row[i] + 1;
        char* p = new char[total]; for (int i = 0; i < n; i++) {{ p[at] = 0; at += row[i] + 1; }}""",
    "products of neighbours": f"""{LENGTHS} for (int i = 1; i < n; i++) total += row[i - 1] * row[i];
        float *p = new float[total «- (total > 0)|»];
        for (int i = 1; i < n; i++) {{ memset(p, 0, 4 * row[i - 1] * row[i]); p += row[i - 1] * row[i]; }}""",
    "the elements of a matrix that are not 0": """
        float* a = new float[n * n]; for (int i = 0; i < n * n; i++) a[i] = rand() % 2;
        int total = 0, at = 0;
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (a[i * n + j] != 0) total++;
        int* columns = new int[total];
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (a[i * n + j] «>=|!=» 0) columns[at++] = j;""",
    "a scan in place": f"""{LENGTHS} {MEASURE}
        for (int i = 0; i < n; i++) {{ int k = row[i]; row[i «+ 1|»] = at + 9; memset(p + at, 0, k); at += k; }}""",
    "members beside one that is set": """struct Layer { int rows, columns; float* weights; } *l = new Layer[n];
        for (int i = 0; i < n; i++) l[i].rows = rand() % 9 + 1, l[i].columns = rand() % 9 + 1;
        size_t total = 0; for (int i = 0; i < n; i++) total += l[i].rows * l[i].columns;
        float* p = new float[total «- 1|»];
        for (int i = 0; i < n; i++) {
          int k = l[i].rows * l[i].columns; memset(l[i].weights = p, 0, 4 * k); p += k; }""",
    "the largest product": f"""{LENGTHS} for (int i = 1; i < n; i++) total = std::max(total, row[i - 1] * row[i]);
        char* p = new char[total]; for (int i = 1; i < n; i++) memset(p, 0, row[i - 1] * row[i] «+ 1|»);""",
    "the sizes of vectors": """
        std::vector<std::vector<int>> parts; for (int i = 0; i < n; i++) parts.push_back(std::vector<int>(i % 5 + 1));
        size_t total = 0, at = 0; for (auto& part : parts) total += part.size();
        int* p = new int[total «- 1|»];
        for (auto& part : parts) { memcpy(p + at, part.data(), 4 * part.size()); at += part.size(); }""",
}


@pytest.mark.parametrize("name", TOTALS)
def test_a_block_is_measured_in_one_loop_and_filled_in_another(checked, name):
    assert_both_versions(checked, program(TOTALS[name]), name="a.cpp")


def test_a_path_is_traced_back_through_a_table_of_choices(checked):
    body = """int m = n % 9 + 1, *from = new int[n * m]; float* score = new float[m];
        for (int i = 0; i < n * m; i++) from[i] = rand() % m «+ 1|»;
        row[n - 1] = 0; for (int t = n - 2; t >= 0; t--) row[t] = from[t * m + row[t + 1]];"""
    faulty, fixed = (checked(text, "a.cpp", timeout=10).verdict for text in versions(program(body)))
    assert faulty != "safe" == fixed


ONE_BASED = "for (int i = 0; i < n; i++) row[i] = rand() % n + 1;"
IN_PLACE = {
    "on the host": "for (int i = 0; i < n; i++) row[i] -= «2|1»;",
    "downward": "for (int i = n - 1; i >= 0; i--) row[i] -= «2|1»;",
    "from a neighbour": "row[0]--; for (int i = 1; i < n; i++) row[i] = row[i «- 1|»] - 1;",
    "twice": "for (int k = 0; k < «n|1»; k++) for (int i = 0; i < n; i++) row[i]--;",
    "by a thread each": "lower<<<n, 1>>>(row, n, «1|0»);",
    "by threads that stride": "lower<<<3, dim3(32, «2|1»)>>>(row, n, 0);",
}
LOWER = """__global__ void lower(int* a, int n, int halves) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) a[i >> halves]--;
}
"""


@pytest.mark.parametrize("name", IN_PLACE)
def test_a_table_is_changed_in_place(checked, name):
    body = f"cudaMallocManaged(&row, 4 * n); {ONE_BASED} {IN_PLACE[name]} {USE}"
    assert_both_versions(checked, LOWER + program(body))


@pytest.mark.parametrize("order", ["", ", std::greater<int>()"])
def test_a_replay_knows_the_order_that_a_sort_leaves(checked, order):
    body = f"""for (int i = 0; i < n; i++) row[i] = 3 - i; std::sort(row, row + n{order});
        char a[4]; a[row[{"n - 1" if order else "0"}]] = 0;"""
    assert [finding.witness for finding in checked(program(body), "a.cpp").findings] == [{"n": 5}]


def test_strides_are_worked_out_for_any_rank(checked):
    source = """
        struct Shape { int rank, size[4], stride[4]; };
        __global__ void flip(float* p, Shape s, int n) {
          int i = blockIdx.x * 128 + threadIdx.x, at = 0;
          if (i >= n) return;
          for (int d = s.rank - 1; d >= 0; i /= s.size[d--]) at += (s.size[d] «|- 1» - i % s.size[d]) * s.stride[d];
          p[at] = 0;
        }
        void run(int rank, int a, int b, int c, int d) {
          if (rank < 1 || rank > 4 || a < 1 || b < 1 || c < 1 || d < 1 || a > 99 || b > 99 || c > 99 || d > 99) return;
          Shape s = {rank, {a, b, c, d}};
          int n = 1;
          for (int i = rank - 1; i >= 0; n *= s.size[i--]) s.stride[i] = n;
          float* p;
          cudaMalloc(&p, 4 * n);
          flip<<<(n + 127) / 128, 128>>>(p, s, n);
        }"""
    assert_both_versions(checked, source)


@pytest.mark.parametrize(
    "work",
    [
        "if (n > 0) add<<<(n + 127) / 128, 128>>>(count, n); add<<<1, 128>>>(count, m); use<<<1, 1>>>(count, p);",
        "both<<<8, 128>>>(count, n, m, p);",
    ],
)
def test_additions_that_are_not_made_take_nothing_from_a_counter(checked, work):
    source = f"""
        __global__ void add(int* count, int n) {{ if (int(blockIdx.x * 128 + threadIdx.x) < n) atomicAdd(count, 1); }}
        __global__ void use(int* count, char* p) {{ p[*count] = 0; }}
        __global__ void both(int* count, int n, int m, char* p) {{
          int i = blockIdx.x * 128 + threadIdx.x;
          if (n > 0 && i < n) atomicAdd(count, 1);
          if (i < m) p[atomicAdd(count, 1) + 1] = 0;
        }}
        void run(int x, int m) {{
          if (m < 9 || m > 128 || x > 999) return;
          int n = x - 5, *count;
          char* p;
          cudaMalloc(&count, 4), cudaMemset(count, 0, 4), cudaMalloc(&p, m + 1 + «n|max(n, 0)»);
          {work}
        }}"""
    assert_both_versions(checked, source)


def test_a_loop_that_steps_over_its_end_goes_on_counting(checked):
    source = """
        __global__ void add(int* count, int n) {
          for (int i = threadIdx.x; i «!=|<» n; i += 128) {
            if (i >= 2 * n) break;
            atomicAdd(count, 1);
          }
        }
        __global__ void use(int* count, char* p) { p[*count] = 0; }
        void run(int n) {
          if (n < 1 || n > 999) return;
          int* count;
          char* p;
          cudaMalloc(&count, 4), cudaMemset(count, 0, 4), cudaMalloc(&p, n + 1);
          add<<<1, 128>>>(count, n), use<<<1, 1>>>(count, p);
        }"""
    assert_both_versions(checked, source)
