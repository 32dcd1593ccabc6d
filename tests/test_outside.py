"""Strings, files, streams and containers on the host. Each program is the body of `main`."""

import ctypes

import pytest
from variants import assert_both_versions

NAMES = "algorithm cmath cstdio cstdlib cstring fstream stdexcept iostream list map random sstream string vector"
HEADERS = "".join(f"#include <{name}>\n" for name in NAMES.split())
CLASSES = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit"
OVERRUN = "out-of-bounds"
TWO = "if (argc != 2) return 1; "
FILE = 'FILE* f = fopen("data", "r"); '
GROWN = TWO + "int n = atoi(argv[1]); std::vector<int> v; for (int i = 0; i < n; ++i) "
THROWS = TWO + "int n = atoi(argv[1]); try { if (n > 7) throw "

# (body, the verdict or the finding's kind, part of the witness)
PROGRAMS = [
    (TWO + "char name[8]; strcpy(name, argv[1]);", OVERRUN, {"strlen(argv[1])": 8}),
    (TWO + "char name[8]; if (strlen(argv[1]) < 8) strcpy(name, argv[1]);", "safe", {}),
    (TWO + 'char name[8]; snprintf(name, 8, "%s.txt", argv[1]); a[strlen(name)] = 0;', "safe", {}),
    (TWO + 'char name[4]; sprintf(name, "%d", atoi(argv[1]) % 1000);', "safe", {}),
    (TWO + 'char name[16]; sprintf(name, "%.2f", atoi(argv[1]) / 4.0);', "safe", {}),
    (TWO + 'char name[12]; sprintf(name, "%.2f", atoi(argv[1]) + 1e8);', OVERRUN, {}),
    (GROWN + "v.push_back(rand()); if (n) a[0] = *std::max_element(v.begin(), v.end());", "safe", {}),
    (GROWN + "v.push_back(i); auto p = std::lower_bound(v.begin(), v.end(), 3); if (p != v.end()) *p = 0;", "safe", {}),
    (TWO + "int b[8] = {}; *std::upper_bound(b, b + atoi(argv[1]) % 9, 3) = 0;", OVERRUN, {"argv[1]": 8}),
    ("a[typeid(float) == typeid(double) ? 8 : strlen(typeid(int*).name()) + 5] = 0;", "safe", {}),
    ("a[typeid(float) != typeid(double) ? 8 : 0] = 0;", OVERRUN, {}),
    (TWO + 'if (!strcmp(argv[1], "-v")) a[8] = 0;', OVERRUN, {"argv[1]==-v": 1}),
    (TWO + "a[std::stoi(argv[1])] = 0;", OVERRUN, {"argv[1]": 8}),
    (TWO + "a[strtoul(argv[1], 0, 10) % 8] = 0;", "safe", {}),
    (TWO + 'int n; sscanf(argv[1], "%d", &n); a[n] = 0;', OVERRUN, {"argv[1]": 8}),
    (TWO + "int n; std::istringstream(argv[1]) >> n; a[n] = 0;", OVERRUN, {"argv[1]": 8}),
    ("a[atoi(argv[1]) % 8] = 0;", "null-pointer", {"argc": 1}),
    ("for (int i = 1; i < argc; ++i) for (char* p = argv[i]; *p; ++p) a[*p & 7]++;", "safe", {}),
    (FILE + 'int rows; fscanf(f, "%d", &rows); a[rows] = 0;', OVERRUN, {"rows@main.cpp:16": 8}),
    (FILE + "int head[3]; fread(head, 4, 3, f); a[head[2]] = 0;", OVERRUN, {"head[8:12]@main.cpp:16": 8}),
    (FILE + "fread(a, 4, 9, f);", OVERRUN, {}),
    (FILE + 'for (int k; fscanf(f, "%d", &k) == 1;) a[k] = 0;', OVERRUN, {}),
    (FILE + 'for (int k; fscanf(f, "%d", &k) == 1;) a[k & 7] = 0;', "safe", {}),
    (FILE + 'char s[64]; for (int j, k; fgets(s, 64, f);) if (sscanf(s, "%d %d", &j, &k) == 2) a[k] = 0;', OVERRUN, {}),
    (FILE + 'char line[64]; while (fgets(line, 64, f)) if (char* p = strtok(line, " ")) a[0] = *p;', "safe", {}),
    (FILE + 'char word[8]; fscanf(f, "%s", word);', OVERRUN, {}),
    (FILE + 'char word[8]; fscanf(f, "%7s", word);', "safe", {}),
    ("int n; std::cin >> n; a[n] = 0;", OVERRUN, {"n@main.cpp:16": 8}),
    ('std::ifstream in("data"); int w, h; in >> w >> h; if (w < 4 && h < 2) a[4 * h + w] = 0;', "safe", {}),
    ('std::ifstream in("data"); std::string line; while (std::getline(in, line)) a[line.size() % 8]++;', "safe", {}),
    ("std::string s; for (int n = 0; n < 8 && std::getline(std::cin, s);) a[n++] = std::stoi(s);", "safe", {}),
    ('std::string s = "abc"; s += "defgh"; a[s.size()] = 0;', OVERRUN, {}),
    ('std::string s = "abc"; s += s; a[s.find("ca") + s.substr(1).size()] = 0;', "safe", {}),
    (TWO + 'std::string s = std::string(argv[1]) + "." + std::to_string(argc); a[0] = s[s.size() - 1];', "safe", {}),
    ("const char* p; { std::string s(40, 1); p = s.c_str(); } a[0] = *p;", "use-after-free", {}),
    ("a[toupper('c') - 'A' + !isspace(' ') + (ispunct('+') ? 6 : 0)] = 0;", OVERRUN, {}),
    (TWO + "if (isdigit(*argv[1])) a[(*argv[1] - '0') / 2] = 0;", "safe", {}),
    ("time_t t = time(0); a[localtime(&t)->tm_wday] = 0;", "safe", {}),
    ("time_t t = time(0); a[gmtime(&t)->tm_mon] = 0;", OVERRUN, {"tm_mon()": 8}),
    ('time_t t = 0; char s[9]; a[strftime(s, 8, "%H", gmtime(&t))] = 0; a[strlen(s)] = 0;', "safe", {}),
    ('time_t t = 0; char s[9]; strftime(s, 10, "%c", gmtime(&t));', OVERRUN, {}),
    ("float x[2]; sincosf(argc, x, x + 2);", OVERRUN, {}),
    ("bsearch(a, a, 20, 4, [](const void*, const void* p) { return *(int*)p; });", OVERRUN, {}),
    ("std::mt19937 g(1); std::uniform_int_distribution<int> d(0, 7); a[d(g)] = 0;", "safe", {}),
    ("std::mt19937 g(1); std::uniform_int_distribution<int> d(0, 8); a[d(g)] = 0;", OVERRUN, {}),
    ("std::map<int, int> m; m[3] = 7; m[1] = 8; a[m[3]] = 0;", "safe", {}),
    ("std::map<int, int> m; m[3] = 7; m[1] = 8; a[m.begin()->second] = 0;", OVERRUN, {}),
    ("std::list<int> l{8}, m{1, 7}; l.splice(l.begin(), m); l.swap(m); a[m.front()] = a[l.size() + 7];", "safe", {}),
    ("std::list<int> l{8}, m{1, 7}; l.splice(l.begin(), m); l.swap(m); m.reverse(); a[m.front()] = 0;", OVERRUN, {}),
    (GROWN + "v.push_back(i); for (int i = 0; i < n; ++i) a[0] = v[i];", "safe", {}),
    (GROWN + "v.push_back(i); if (n) a[0] = v[n];", OVERRUN, {"argv[1]": 1}),
    (GROWN + "if (i % 3) v.emplace_back(i); for (int x : v) a[0] = x; v.push_back(1); a[0] = v.back();", "safe", {}),
    (GROWN + "if (i % 3) v.push_back(i); if (n) a[0] = v[n - 1];", "null-pointer", {"argv[1]": 1}),
    (GROWN + "v.push_back(i); std::sort(v.begin(), v.end()); std::sort(a, a + 8, std::greater<int>());", "safe", {}),
    ("std::sort(a, a + 9);", OVERRUN, {}),
    (THROWS + 'std::out_of_range("n"); } catch (std::exception& e) { puts(e.what()); n = 0; } a[n] = 0;', "safe", {}),
    (THROWS + 'std::out_of_range("n"); } catch (std::logic_error&) {} a[n] = 0;', OVERRUN, {"argv[1]": 8}),
    (THROWS + 'std::out_of_range("n"); } catch (std::runtime_error&) {} a[n] = 0;', "safe", {}),
    (THROWS + "n - 1; } catch (float) { return 1; } catch (int k) { a[k] = 0; }", OVERRUN, {"argv[1]": 9}),
    (THROWS + '"no"; } catch (const char* why) { a[why[2]] = 0; }', "safe", {}),
    ("int* p; try { std::vector<int> v(3); p = &v[0]; v.at(argc); } catch (...) { *p = 0; }", "use-after-free", {}),
    ("try { try { throw 8; } catch (...) { throw; } } catch (int k) { a[k] = 0; }", OVERRUN, {}),
    ("for (int i = 0; i < argc; ++i) try { if (i > 7) throw 1; a[i] = 0; } catch (int) {}", "safe", {}),
]


@pytest.mark.parametrize(("body", "expected", "witness"), PROGRAMS, ids=range(len(PROGRAMS)))
def test_main(checked, body, expected, witness):
    report = checked(f"{HEADERS}int main(int argc, char** argv) {{ int a[8];\n{body} }}", "main.cpp", None, timeout=60)
    assert ([f.kind for f in report.findings] or [report.verdict]) == [expected], report.unknown
    assert not report.unknown
    assert all(witness.items() <= f.witness.items() for f in report.findings), report.findings[0].witness


def test_a_scanned_word_is_no_longer_than_its_line(checked):
    body = FILE + 'char line[99], word[8]; if (fgets(line, 32, f)) sscanf(line, "%s", word);'
    (finding,) = checked(f"{HEADERS}int main() {{ {body} }}", "main.cpp", None).findings
    assert finding.message.startswith("write of 32 bytes")


@pytest.mark.parametrize(("read", "verdict"), [("size(f)", "unknown"), ("size(f) + 1", "fault")])
@pytest.mark.parametrize(
    "ask", ["fseek(f, 0, SEEK_END); return ftell(f);", 'return std::ifstream("data", std::ios::ate).tellg();']
)
def test_no_finding_rests_on_a_file_with_two_sizes(checked, ask, read, verdict):
    size = f"long size(FILE* f) {{ {ask} }}"
    body = f"{FILE} char* p = (char*)malloc(size(f)); memset(p, 0, {read});"
    assert checked(f"{HEADERS}{size} int main() {{ {body} }}", "main.cpp", None).verdict == verdict


def test_the_tables_of_character_classes_are_those_of_this_c_library(checked):
    libc = ctypes.CDLL(None)
    tests = [
        f"!is{n}({c}) != {int(not getattr(libc, f'is{n}')(c))}" for n in CLASSES.split() for c in b"\t 0Fg~\x7f\xe9"
    ]
    body = f"int a[1]; char c = 'A'; return a[{' + '.join(f'({test})' for test in tests)} + tolower(c) - 'a'];"
    assert checked(f"#include <ctype.h>\nint run() {{ {body} }}", "classes.c").verdict == "safe"


def test_a_loop_that_unknown_data_may_leave_does_not_end_a_replay(checked):
    report = checked("""
        __global__ void k(float* p, int i) { p[i] = i; }
        void run(int n) {
          float* p; cudaMallocManaged(&p, 4ull * n);
          if (n < 100000) return;
          k<<<n, 1024>>>(p, 0);
          for (int i = 0; i < n; ++i) if (p[i] > 1) break;
          k<<<1, 1>>>(p, n);
        }""")
    assert [(f.kind, f.witness) for f in report.findings] == [(OVERRUN, {"n": 100000})]


def test_a_long_array_of_random_indices_stays_known_to_a_replay(checked):
    report = checked("""
        #include <stdlib.h>
        __global__ void k(float* table, int* ids, int n) { table[ids[n - 1] + 8] = 0; }
        void run(int n) {
          int* ids; float* table; cudaMallocManaged(&ids, 4ull * n); cudaMalloc(&table, 32);
          for (int i = 0; i < n; ++i) ids[i] = rand() % 8;
          if (n > 50000000) k<<<1, 1>>>(table, ids, n);
        }""")
    assert [(f.kind, f.witness["n"]) for f in report.findings] == [(OVERRUN, 50000001)]


def test_the_last_sizes_that_a_loop_has_read_keep_their_relations(checked):
    source = """#include <cstdio>
        #include <cstdlib>
        __global__ void clear(char* d, int cols) { d[blockIdx.y * cols + blockIdx.x] = 0; }
        void read(int frames, int& rows, int& cols, int& size) {
          for (int t = 0; t < frames; t++) {
            FILE* f = fopen("frame", "r");
            if (!f || fscanf(f, "%d %d", &rows, &cols) != 2 || rows > 60000 || cols > 30000) exit(1);
            size = «(rows - 1)|rows» * cols;
            fclose(f);
          }
        }
        void run(int frames) {
          int rows, cols, size;
          char* d;
          read(frames, rows, cols, size);
          if (!frames || !rows || !cols) return;
          cudaMalloc(&d, size);
          clear<<<dim3(cols, rows), 1>>>(d, cols);
        }"""
    assert_both_versions(checked, source)
