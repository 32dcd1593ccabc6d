"""The ways in which modern C++ gets from its command line to its work."""

import pytest
from variants import assert_both_versions, outcome, versions

HEADERS = "algorithm charconv cstring filesystem fstream functional iostream map sstream unordered_map vector"
HEAD = "".join(f"#include <{name}>\n" for name in HEADERS.split())
HEAD += """namespace fs = std::filesystem; using std::string; int cells[100];
void idle(int) {}
void work(int n) { if (n >= 0 && n < «101|100») cells[n] = 0; }
int main(int argc, char** argv) {
"""
# With the witness; None: any.
MAINS = {
    "a table of functions": (
        "b 100",
        """std::unordered_map<string, std::function<void(int)>> all = {{"a", idle}, {"b", work}};
        if (argc < 3) return 1; auto found = all.find(argv[1]);
        if (found != all.end()) found->second(atoi(argv[2]));""",
    ),
    "a view of a word": ("go 100", 'if (argc > 2 && std::string_view(argv[1]) == "go") work(atoi(argv[2]));'),
    "a string from a view": (
        "--n=100",
        """int n = 1; for (int i = 1; i < argc; ++i) { std::string_view word = argv[i];
        if (word.substr(0, 4) == "--n=") n = std::stoi(string(word.substr(4))); } work(n);""",
    ),
    "from_chars": (
        "100",
        """if (argc < 2) return 1; int n = 0; std::string_view word = argv[1];
        if (std::from_chars(word.data(), word.data() + word.size(), n).ec == std::errc()) work(n);""",
    ),
    "a search of the words": (
        "-n 100",
        """std::vector<string> words(argv + 1, argv + argc); static const string none = "1";
        auto at = std::find(words.begin(), words.end(), "-n");
        work(std::stoi(at != words.end() && ++at != words.end() ? *at : none));""",
    ),
    "keys beside values": (
        "--n=100",
        """std::vector<string> keys, values; int n = 1;
        for (int i = 1; i < argc; ++i) { string word = argv[i]; size_t at = word.find('=');
            if (word[0] == '-' && word[1] == '-' && at != word.npos)
                keys.push_back(string(word, 2, at - 2)), values.push_back(string(word, at + 1)); }
        for (size_t i = 0; i < keys.size(); ++i) if (keys[i] == string("n")) std::istringstream(values[i]) >> n;
        work(n);""",
    ),
    "a map of words": (
        "-n 100",
        """std::map<string, string> all; for (int i = 1; i + 1 < argc; i += 2) all[argv[i]] = argv[i + 1];
        work(all.count("-n") ? std::stoi(all["-n"]) : 1);""",
    ),
    "paths": (
        None,
        """if (argc < 3) return 1; fs::path in = argv[1], out = in.parent_path() / "out";
        if (!fs::is_regular_file(in)) return 1; fs::create_directories(out); out /= in.filename();
        std::ofstream file(out.replace_extension("bin")); std::cout << fs::absolute(in); work(atoi(argv[2]));""",
    ),
    "a file's size": (None, 'work(fs::file_size("a") % 1000);'),
    "a folder": (
        None,
        'int n = 0; for (auto& file : fs::directory_iterator(".")) n += file.is_regular_file(); work(n);',
    ),
}


@pytest.mark.parametrize("name", MAINS)
def test_the_work_is_reached(checked, name):
    command, body = MAINS[name]
    (finding,) = assert_both_versions(checked, f"{HEAD}{body} }}", name="a.cpp", entry=None).findings
    assert command in (None, " ".join(finding.command))


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ('fs::path("a/b.tar.gz").stem()', "b.tar"),
        ('fs::path("a.b/c").extension()', ""),
        ('fs::path("a/.rc").extension()', ""),
        ('fs::path("a/b.cu").extension()', ".cu"),
        ('fs::path("a/b/").filename()', ""),
        ('fs::path("a//b").parent_path()', "a"),
        ('fs::path("/a").parent_path()', "/"),
        ('fs::path("a") / "b"', "a/b"),
        ('fs::path("a/") / "b"', "a/b"),
        ('fs::path("a") / "/b"', "/b"),
        ('fs::path("a/b.c").replace_extension("d")', "a/b.d"),
        ('fs::path("a/b").replace_filename("c")', "a/c"),
    ],
)
def test_known_paths_are_exact(checked, expression, text):
    body = f'if (({expression}).string() «==|!=» "{text}") cells[100] = 0; }}'
    assert_both_versions(checked, versions(HEAD)[1] + body, name="a.cpp", entry=None)


@pytest.mark.parametrize(
    "use",
    [
        'const char* p = all["x"].c_str(); «all.clear();|» return *p;',
        'const char* p = all["x"].c_str(); «all["x"] = string(99, 1);|» return *p;',
        'const char* p = all["x"].c_str(); for (int i = 0; i < argc; ++i) { cells[0] = *p; «all.erase("x");|» }',
        'string& r = all["x"]; auto n = r.size(); for (int i = 0; i < argc; ++i) { *cells = r[n]; «all["x"] = "";|» }',
        'all["x"] = "-1"; int n = std::stoi(all["x"]); if (n < 100« | && n >= 0») cells[n] = 0;',
    ],
)
def test_a_string_in_a_map_may_be_any_other_one(checked, use):
    body = f"std::map<string, string> all; for (int i = 1; i + 1 < argc; i += 2) all[argv[i]] = argv[i + 1]; {use} }}"
    faulty, fixed = (checked(versions(HEAD)[1] + text, "a.cpp", None, timeout=8) for text in versions(body))
    assert faulty.verdict != "safe"
    assert outcome(fixed) == []
