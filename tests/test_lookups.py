"""Lookups of an input in a table whose entries are fixed, as launchers choose a tile or a mode."""

import pytest
from variants import assert_both_versions

HEAD = "".join(f"#include <{name}>\n" for name in ("algorithm", "functional", "list", "map", "set", "unordered_map"))
HEAD += "#include <string>\nvoid run(int n, const std::string& s) { if (n < 1 || n > 100) return; char a[6];\n"
LOOKUPS = {
    "a map of numbers": "const std::map<int, int> m = {{4, 0}, {1, 1}, {8, «6|5»}, {2, 3}}; a[m.at(n)] = 0;",
    "a map of words": 'const std::map<std::string, int> m = {{"sum", 0}, {"max", «6|5»}, {"min", 2}}; a[m.at(s)] = 0;',
    "a set": "const std::set<int> sizes = {1, 3, «6|5»}; if (sizes.count(n)) a[n] = 0;",
    "a hash table": "const std::unordered_map<int, int> m = {{1, 0}, {7, «6|5»}}; a[m.at(n)] = 0;",
    "a hash table by words": """
        std::unordered_map<std::string, int> m; m["rows"] = n; m["cols"] = 5; a[m[«"rows"|"cols"»]] = 0;""",
    "a list": "std::list<int> l = {1, «6|5»}; if (std::find(l.begin(), l.end(), n) != l.end()) a[n] = 0;",
    "functions by name": """
        std::map<std::string, std::function<void()>> m = {{"x", [&] { a[0] = 0; }}, {"y", [&] { a[«6|5»] = 0; }}};
        m.at(s)();""",
    "a bisection": "static const int t[] = {1, 2, 4, 8, 16, «64|128»}; a[std::lower_bound(t, t + 6, n) - t] = 0;",
    "a table with a last row of null": """
        static const struct Row { const char* name; int at; } t[] = {{"a", 1}, {"b", «6|5»}, {0, 9}};
        for (const Row* row = t; row->name; row++) if (s == row->name) a[row->at] = 0;""",
    "a table with a last row of 0": """
        static const struct Row { int most, at; } t[] = {{8, 1}, {64, «6|5»}, {0, 9}};
        for (const Row* row = t; row->most; row++) if (n <= row->most) { a[row->at] = 0; break; }""",
}


@pytest.mark.parametrize("name", LOOKUPS)
def test_each_entry_is_followed(checked, name):
    assert_both_versions(checked, HEAD + LOOKUPS[name] + "}", name="a.cpp")


def test_the_hash_of_a_word_is_that_of_the_library(checked):
    native = {"rows": 14555054065193132448, "12345678": 10113836418918046885}
    native["a longer key than eight"] = 4301397335100055683
    same = " && ".join(f'std::hash<std::string>{{}}("{word}") == {number}ul' for word, number in native.items())
    assert_both_versions(checked, HEAD + f"a[{same} ? «6|5» : «0|6»] = 0; }}", name="a.cpp")
