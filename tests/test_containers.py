"""Containers that grow in loops, and the algorithms on them."""

import pytest
from variants import assert_both_versions, outcome, versions

from fencepost.ir import titles

HEADERS = "algorithm cassert cstdlib cstring list map queue random set stack string unordered_map unordered_set vector"


def program(body, before=""):
    includes = "".join(f"#include <{name}>\n" for name in HEADERS.split())
    return f"{includes}{before}\nvoid run(int n) {{\nif (n < 1 || n > 1000) return;\n{body}\n}}"


OVERRUNS = {
    "a count of what an inner loop appends": """
        struct Record { char name[50]; float value; }; std::vector<Record> all(1); int count = 1;
        for (int i = 0; i < n; ++i) while (rand() % 9 && count < 9999) {
          if (rand() % 7 == 1) break;
          all.push_back({}), ++count;
        }
        for (int i = 0; i «<=|<» count; ++i) all[i].value = 0;""",
    "indices that a filter pushes": """
        std::vector<int> marks(«n|n + 1»), kept;
        for (int i = 0; i <= n; ++i) if (rand() % 2 == 0) kept.push_back(i);
        for (int i : kept) marks[i] = 1;""",
    "what a vector held before it grew": """
        std::vector<int> a{«9|2»};
        char t[4];
        for (int i = 0; i < n; ++i) if (rand() & 1) a.push_back(1);
        for (int x : a) t[x] = 0;""",
    "what overwrites a pushed value": """
        std::vector<int> a;
        char t[4];
        for (int i = 0; i < n; ++i) a.push_back(1);
        a[n / 2] = «4|3»;
        for (int x : a) t[x] = 0;""",
    "rows that are pushed": """
        std::vector<int> starts{1}, columns{0}, x(n);
        for (int i = 0; i < n; ++i) {
          for (int j = 0; j < n; ++j) if (rand() % 10 == 0) columns.push_back(j);
          starts.push_back(columns.size());
        }
        for (int i = 0; i < n; ++i)
          for (int j = starts[i]; j «<=|<» starts[i + 1]; ++j) x[columns[j]]++;""",
    "a vector that is resized": """
        std::vector<int> a;
        for (int i = 0; i < n; ++i) { a.resize(i + 1); a[«i + 1|i»] = i; }""",
    "ranges that are appended": """
        std::vector<float> all, part(3);
        for (int i = 0; i < n; ++i) all.insert(all.end(), part.begin(), part.end());
        memset(malloc(4 * all.size() «- 1|»), 0, 4 * all.size());""",
    "strings that are pushed": """
        std::vector<std::string> names;
        for (int i = 0; i < n; ++i) names.push_back(std::to_string(i));
        std::vector<char> t(names.size());
        t[«n|n - 1»] = 0;""",
    "the parts of a line": """
        std::vector<std::string> parts; std::string line(n, 'x'); size_t from = 0, to; char t[4];
        while ((to = line.find(',', from)) != line.npos) parts.push_back(line.substr(from, to - from)), from = to + 1;
        parts.push_back(line.substr(from));
        if (parts.back().size() < «5|4») strcpy(t, parts.back().c_str());""",
    "sorted results with names": """
        struct Result { std::string name; float time; }; std::vector<Result> all; char t[4];
        for (int i = 0; i < n; ++i) all.push_back({"name", 1});
        std::sort(all.begin(), all.end(), [](const Result& a, const Result& b) { return a.time < b.time; });
        for (auto& each : all) if (each.name.size() < «5|4») strcpy(t, each.name.c_str());""",
    "a few rows of times": """
        std::vector<std::vector<double>> times(2); std::vector<char> t(n);
        for (int i = 0; i < n; ++i) for (int row = 0; row < 2; ++row) times[row].push_back(i);
        t[std::minmax_element(times[1].begin(), times[1].end()).second - times[1].begin() + «1|0»] = 0;""",
    "shuffled indices": """
        std::vector<int> order(n), t(n); for (int i = 0; i < n; ++i) order[i] = i;
        std::random_shuffle(order.begin(), order.end());
        for (int i : order) t[i + «1|0»] = 0;""",
    "shuffled structs": """
        struct Edge { int from, to; }; std::vector<Edge> all(n); std::vector<int> t(n); std::mt19937 engine(1);
        for (int i = 0; i < n; ++i) all[i] = {i, i + 1};
        std::shuffle(all.begin(), all.end(), engine);
        for (int i = 0; i < n; ++i) t[all[i].«to|from»] = 0;""",
    "a shuffled array of structs": """
        struct Point { float x, y, z; }; Point* all = new Point[n];
        std::random_shuffle(all, all + n + «1|0»);""",
    "keys and values": """
        char t[100];
        std::map<int, int> m;
        for (int i = 0; i < n; ++i) m[i % «101|100»] = i % 100;
        for (auto& p : m) t[p.first] = t[p.second];""",
    "a value that is tested": """
        char t[10];
        std::unordered_map<int, int> m;
        for (int i = 0; i < n; ++i) m[i] = i;
        auto it = m.find(n - 1);
        if (it != m.end() && it->second < «11|10») t[it->second] = 0;""",
    "as many rounds as elements": """
        std::set<int> s;
        for (int i = 0; i < n; ++i) s.insert(i);
        char* t = new char[s.size()];
        int j = «1|0»;
        for (int x : s) t[j++] = x & 1;""",
    "insertions that succeed": """
        char* t = new char[«n - 1|n»];
        int k = 0;
        std::unordered_set<long> s;
        for (long i = 0; i < n; ++i) if (s.insert(i).second) t[k++] = 1;""",
    "a set of a range": """
        std::vector<int> v(n);
        for (int i = 0; i < n; ++i) v[i] = i;
        std::set<int> s(v.begin(), v.end());
        char* t = new char[«n - 1|n»];
        for (int x : s) t[x] = 1;""",
    "copies and moves": """
        char t[8];
        std::set<int> s, copy;
        for (int i = 0; i < n; ++i) s.insert(i % «9|8»);
        copy = s;
        std::set<int> moved(std::move(copy));
        for (int x : moved) t[x] = 0;""",
    "strings as keys": """
        std::map<std::string, int> m;
        for (int i = 0; i < n; ++i) m[std::to_string(i)] = i;
        char* t = new char[«n - 1|n»];
        for (auto& p : m) t[p.second] = 1;""",
    "a queue": """
        char* seen = new char[n];
        std::queue<int> q;
        q.push(0);
        while (!q.empty()) { int u = q.front(); q.pop(); seen[u] = 1; if (u + 1 «<=|<» n) q.push(u + 1); }""",
    "a stack of pairs": """
        char* seen = new char[n];
        std::stack<std::pair<int, int>> s;
        s.push({0, 0});
        while (!s.empty()) {
          auto p = s.top();
          s.pop();
          seen[p.first] = 1;
          if (p.first + «1|2» < n) s.emplace(p.first + 2, 1);
        }""",
    "a list": """
        char* t = new char[«n - 1|n»];
        std::list<int> l;
        for (int i = 0; i < n; ++i) l.push_front(i);
        for (int x : l) t[x] = 0;""",
    "an end that an insertion has left alone": """
        char t[1];
        std::set<int> s;
        for (int i = 0; i < n; ++i) s.insert(i);
        auto it = s.find(-1);
        s.insert(-5);
        if (it == s.end()) t[«1|0»] = 0;""",
    "a few rounds keep a map exact": """
        char t[4];
        std::map<int, int> m;
        for (int i = 0; i < 3; ++i) m[i] = i * 2;
        t[m[«2|1»]] = 0;""",
    "a comparison that indexes": """
        int* order = new int[n + 1];
        float* keys = new float[«n|n + 1»]();
        for (int i = 0; i <= n; ++i) order[i] = i;
        std::stable_sort(order, order + n + 1, [&](int a, int b) { return keys[a] > keys[b]; });""",
    "sorted pairs": """
        std::vector<std::pair<float, int>> pairs;
        for (int i = 0; i < n; ++i) pairs.push_back({-1.f * i, i});
        std::sort(pairs.begin(), pairs.end());
        char* t = new char[«n - 1|n»];
        for (int i = 0; i < n; ++i) t[pairs[i].second] = 0;""",
    "the middle of a partial sort": """
        std::vector<int> v(n);
        std::partial_sort(v.begin(), v.begin() + «3|std::min(3, n)», v.end());""",
    "the extremes": """
        std::vector<int> v(n + 1);
        for (int i = 0; i <= n; ++i) v[i] = i;
        int lo = *std::min_element(v.begin() + «1|0», v.end()), hi = *std::max_element(v.begin(), v.end());
        std::vector<int> counts(hi - lo + 1);
        for (int x : v) counts[x - lo]++;""",
    "a maximum that a later loop finds": """
        std::vector<int> v(n);
        for (int i = 0; i < n; ++i) v[i] = rand() % 5000 + 1;
        int most = 0;
        for (int i = 0; i < n; ++i) if (v[i] > most) most = v[i];
        std::vector<int> counts(most «|+ 1»);
        for (int x : v) counts[x]++;""",
    "a test that a later loop makes": """
        std::vector<int> v(n);
        char t[10];
        for (int i = 0; i < n; ++i) v[i] = (10 + 3 * i) % 11;
        for (int i = «1|0»; i < n; ++i) if (v[i] > 9) return;
        for (int i = 0; i < n; ++i) t[v[i]] = 0;""",
    "a test that stops early": """
        std::vector<int> v(n);
        char t[10];
        for (int i = 0; i < n; ++i) v[i] = i % 11;
        int k = 0;
        while (k < n && v[k] < 10) ++k;
        for (int i = 0; i < «n|k»; ++i) t[v[i]] = 0;""",
}


@pytest.mark.parametrize("name", OVERRUNS)
def test_an_overrun_is_found_and_its_repair_proved(checked, name):
    assert_both_versions(checked, program(OVERRUNS[name]), name="a.cpp")


DANGLING = {
    "an erased element": """
        std::map<int, int> m;
        for (int i = 0; i < n; ++i) m[i] = i;
        int& first = m[0];
        «m.erase(0)|m[n] = 1»;
        first = 1;""",
    "a map that an earlier round has cleared": """
        std::map<int, int> m;
        int* first = &m[0];
        for (int i = 0; i < n; ++i) { *first = 1; m[i + 1] = i; «if (i == 5) m.clear();|» }""",
    "a vector that an insertion has moved": """
        std::vector<int> a(1), part(3);
        int* p = a.data();
        for (int i = 0; i < n; ++i) a.insert(a.end(), part.begin(), part.end());
        «|p = a.data();»
        *p = 1;""",
}


@pytest.mark.parametrize("name", DANGLING)
def test_a_reference_dies_with_its_element(checked, name):
    assert_both_versions(checked, program(DANGLING[name]), "use-after-free", name="a.cpp")


UNPROVED = {
    "a member that no constructor sets": (
        "struct S { int a; S(int x) { if (x) a = x; } };",
        "std::vector<S> v; char t[4]; for (int i = 0; i < n; ++i) v.emplace_back(i & 1); for (auto& s : v) t[s.a] = 0;",
    ),
    "an iterator that unknown code is given": (
        "void change(std::map<int, int>::iterator);",
        "std::map<int, int> m; char t[4]; for (int i = 0; i < n; ++i) m[i] = 1; change(m.begin()); t[m[0]] = 0;",
    ),
    "a pop too many": (
        "",
        "std::queue<int> q; for (int i = 0; i < n; ++i) q.push(i); for (int i = 0; i <= n; ++i) q.pop();",
    ),
    "the end as an element": (
        "int seen;",
        "std::set<int> s; for (int i = 0; i < n; ++i) s.insert(i); seen = *s.find(n);",
    ),
    "a member with no contract": (
        "int seen;",
        "std::set<int> s; for (int i = 0; i < n; ++i) s.insert(i); s.clear(); seen = *s.rbegin();",
    ),
    "a comparison with a memory": (
        "char calls[400]; int count;",
        "std::vector<int> v(n); std::sort(v.begin(), v.end(), [](int a, int b) { return calls[count++] = a > b; });",
    ),
    "a test of the other elements": (
        "",
        """std::vector<int> v(2 * n); char t[10];
        for (int i = 0; i < 2 * n; ++i) v[i] = rand() % 11;
        for (int i = 0; i < n; ++i) assert(v[2 * i] < 10);
        for (int i = 0; i < n; ++i) t[v[2 * i + 1]] = 0;""",
    ),
}


@pytest.mark.parametrize("name", UNPROVED)
def test_what_may_fault_is_not_safe(checked, name):
    before, body = UNPROVED[name]
    report = checked(program(body, before), "a.cpp", timeout=10)
    assert report.findings or report.unknown


def test_a_sort_says_what_it_assumes(checked):
    _, fixed = versions(program(OVERRUNS["sorted pairs"]))
    report = checked(fixed, "a.cpp")
    assert (outcome(report), "the comparison of a sort is a strict weak order" in report.assumptions) == ([], True)


def test_a_title_is_taken_apart():
    title = titles.parse("std::pair<a<b>, bool> std::set<int, std::less<int> >::emplace<int&>(int&, f<x, y>&&) const")
    assert (title.owner.args, title.function, title.params) == (
        ("int", "std::less<int>"),
        ("emplace", ("int&",)),
        ("int&", "f<x, y>&&"),
    )
    assert titles.parse("std::_List_iterator<int>::operator->() const").function.name == "operator->"
    assert len(titles.parse("void std::sort<int*, L>(int*, int*, operator<<(A&)::{lambda(int, int)#1})").params) == 3


@pytest.mark.parametrize(
    ("type_", "offsets", "size"),
    [
        ("std::pair<char const, std::pair<double, short> >", [0, 8, 16], 24),
        ("std::tuple<int, int, float>&&", [8, 4, 0], 12),
        (f"std::pair<int, {titles.STRING} >", [0, 8], 40),
    ],
)
def test_a_value_is_laid_out_as_the_compiler_does(type_, offsets, size):
    leaves = titles.leaves(type_)
    assert ([leaf.offset for leaf in leaves], titles.size_of(leaves)) == (offsets, size)


def test_a_count_that_has_wrapped_to_0_is_found_at_its_vector(checked):
    source = """
        #include <vector>
        void run(int side) {
          if (side > «2048|600») return;
          int cells = side * side * side;
          std::vector<int> corners; std::vector<double> energy;
          corners.resize(8 * cells);
          energy.resize(cells);
          for (int i = 0; i < cells; i++) energy[i] = corners[8 * i + 7];
        }"""
    report = assert_both_versions(checked, source, "integer-overflow", name="mesh.cpp")
    assert {finding.line for finding in report.findings} == {7}
    assert not report.unknown


def test_a_count_that_has_become_negative_is_refused_by_the_library(checked):
    assert checked("#include <vector>\nvoid run(int n) { std::vector<char> v(n + 1); }", "v.cpp").verdict == "safe"


def test_a_vector_that_the_first_round_makes_may_grow(checked):
    source = """#include <vector>
        void run(int n) {
          if (n > 999) return;
          char a[4]; a[n & 4] = 0;
          std::vector<int>* seen = nullptr;
          for (int i = 0; i < n; i++) { if (!seen) seen = new std::vector<int>; seen->push_back(i); }
        }"""
    assert [finding.witness for finding in checked(source, "a.cpp", timeout=20).findings] == [{"n": 4}]


def test_a_map_of_handles_may_grow_in_a_loop(checked):
    body = """
        std::map<std::string, cudaEvent_t> events; std::map<void*, int> sizes; char a[«4|5»];
        for (int i = 0; i < n; i++) { cudaEventCreate(&events[i ? "rest" : "first"]); sizes[a + i % 2] = i % 5; }
        for (auto& each : sizes) a[each.second] = 0;"""
    assert_both_versions(checked, program(body))


@pytest.mark.parametrize("use", ["names.emplace(p, p);", "names[p] = p;", "*names[std::string()];"])
def test_a_pointer_in_a_map_that_grows_is_not_trusted(checked, use):
    body = f"""
        std::map<std::string, const char*> names; char* p = strdup("a");
        for (int i = 0; i < n; i++) names[i ? "" : "first"] = p;
        free(p); {use.replace("*names", "char a[256]; a[0] = *names")}"""
    assert checked(program(body), "a.cpp").verdict != "safe"


def test_a_priority_queue_keeps_its_size(checked):
    body = """std::priority_queue<std::pair<float, int>> best; char a[«7|8»];
        for (int i = 0; i < n; i++) { best.push({rand(), i}); if (best.size() > 7) best.pop(); }
        a[best.size()] = 0;"""
    assert_both_versions(checked, program(body), name="a.cpp")


@pytest.mark.parametrize(
    "change",
    [
        "",
        "all[n / 2] = std::string(99, 1)",
        "all[0] = std::string(99, 1)",
        "all.clear()",
        "std::sort(all.begin(), all.end())",
    ],
)
def test_a_pointer_into_a_lost_string_is_good_until_one_changes(checked, change):
    body = f"""std::vector<std::string> all = {{"first"}};
        for (int i = 0; i < n; ++i) all.push_back("a");
        all.push_back("b");
        const char* kept = all[n / 2].c_str();
        {change};
        malloc(*kept & 1);"""
    assert (checked(program(body), timeout=8).verdict == "safe") == (not change)


@pytest.mark.parametrize("change", ["", "text = std::string(99, 1)"])
def test_so_is_one_from_before_it_was_lost(checked, change):
    body = f'std::string text = "a"; const char* kept = text.c_str(); look(text); {change}; malloc(*kept & 1);'
    assert (checked(program(body, "void look(std::string&);")).verdict == "safe") == (not change)
