"""Lesser parts of the C and C++ libraries, through which a fault must not slip."""

import pytest
from variants import assert_both_versions, outcome

NAMES = """atomic cstdio cstdlib cstring ctime fstream iomanip iostream memory sstream
           arpa/inet.h sys/random.h sys/uio.h unistd.h"""
PROGRAM = (
    "".join(f"#include <{name}>\n" for name in NAMES.split())
    + """extern "C" int nvmlDeviceGetName(void*, char*, unsigned);
int a[8], at;
std::ostream& mark(std::ostream& to) { a[at] = 1; return to; }
std::istream& skip(std::istream& from) { a[at] = 1; return from; }
template <class T> void show(T* manipulator) { std::cout << manipulator; }
void run(int n) {
  %s
}"""
)
BODIES = [
    "fread_unlocked(a, 4, n % «10|9», stdin);",
    "fwrite_unlocked(a, 4, n % «10|9», stdout);",
    "fgets_unlocked((char*)a, «33|32», stdin);",
    "pread64(0, a, «33|32», 0);",
    "getrandom(a, n % «34|33», 0);",
    "explicit_bzero(a, «33|32»);",
    "char b[64] = {}; swab(b, a, «34|33»);",
    "pipe(a + «7|6»);",
    "double d[«2|3»]; getloadavg(d, 9);",
    "char b[«15|16»]; inet_ntop(AF_INET, a, b, 99);",
    "char b[«25|26»]; time_t t = 0; ctime_r(&t, b);",
    'mbstowcs((wchar_t*)a, "«12345678|1234567»", 99);',
    "nvmlDeviceGetName(0, (char*)a, «64|32»);",
    "at = n % «9|8»; std::cout << 1 << mark << std::endl;",
    "at = n % «9|8»; std::cin >> skip;",
    "std::ostream& logger(); logger() << 1; a[n % «9|8»] = 0;",
    "at = n % «9|8»; show(std::flush<char, std::char_traits<char>>); show(std::hex); show(mark);",
    'char b[8]; sprintf(b, "%0*d%.*s", 4, n % 100, «4|3», "abcdef");',
    "char word[8]; std::cin >> «|std::setw(8) >>» word;",
    'char word[8]; std::ifstream f("data"); f.width(«9|8»); f >> word;',
    'char word[8]; std::fstream f("data"); f.width(8); «f << 1;|» f >> word;',
    "char word[8]; std::string s; std::cin >> std::setw(8) >> word; «std::cin >> word;|»",
    'std::istringstream s("1"); if (n > «8|7») s.setstate(std::ios::failbit); if (s) a[n] = 0;',
    'std::istringstream s("1"); s.setstate(std::ios::failbit); «s.clear();|» if (!s.fail()) a[8] = 0;',
    "auto p = std::make_shared<int>(«8|7»); std::weak_ptr<int> w = p; if (auto q = w.lock()) a[*q] = 0;",
    "auto p = std::make_shared<int>(); std::weak_ptr<int> w = p; «p.reset();|» if (!w.lock()) a[8] = 0;",
    "std::atomic<int> i(7); int old = «7|6»; i.compare_exchange_strong(old, 8); a[i] = 0;",
    "std::atomic<int> i(-1); int old = «-2|-1»; i.compare_exchange_strong(old, 0); a[i] = 0;",
]


@pytest.mark.parametrize("body", BODIES)
def test_faults_are_found_and_repairs_proved(checked, body):
    assert_both_versions(checked, PROGRAM % body, name="a.cpp")


@pytest.mark.parametrize(
    "body",
    [
        'std::istringstream s("10"); s >> std::setbase(8) >> at; a[at - 2] = 0;',
        'std::istringstream s("10"); s.setf(std::ios::oct, std::ios::basefield); s >> at; a[at - 2] = 0;',
        'std::istringstream s("ab cdefghijk"); char word[4]; s >> word;',
        "std::string s; std::cin >> std::setw(7) >> s; a[s.size()] = 0;",
        'std::stringstream s("9"); s << 1; s >> at; a[at] = 0;',
        'char b[4]; sprintf(b, "%2$s%1$s", "a", "bc");',
    ],
)
def test_sound_code_that_is_not_followed_exactly_is_no_fault(checked, body):
    assert not checked(PROGRAM % body, "a.cpp").findings


@pytest.mark.parametrize(
    "body",
    [
        'std::stringstream s("1"); s << 9; s >> at; a[at] = 0;',
        'std::stringstream s; s.str("1"); if (n) s.write("9", 1); s >> at; a[at] = 0;',
        'std::stringstream s("1"); for (int i = 0; i < n; ++i) s << i; s >> at; a[at] = 0;',
        'std::stringstream s; char word[4]; s.width(4); s << "abcdefg"; s >> word;',
    ],
)
def test_output_changes_what_a_stringstream_gives(checked, body):
    assert checked(PROGRAM % body, "a.cpp").verdict != "safe"


def test_a_word_is_limited_by_its_array_from_cpp20(checked):
    body = "char word[8]; std::cin >> word; a[strlen(word)] = 0;"
    assert checked(PROGRAM % body, "a.cpp", std="c++20").verdict == "safe"


def test_one_that_fills_buffers_and_has_no_contract_is_not_taken_to_be_safe(checked):
    assert outcome(checked(PROGRAM % "iovec v = {a, 99}; readv(0, &v, 1);", "a.cpp")) == ["`readv` has no model"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("atexit([] { a[8] = 0; });", "runs at exit"),
        ("static struct Last { ~Last() { a[8] = 0; } } last;", "runs at exit"),
        ("std::ifstream f; f.exceptions(std::ios::failbit);", "a stream throws nothing"),
    ],
)
def test_the_report_says_what_is_left_out(checked, body, said):
    assert any(said in sentence for sentence in checked(PROGRAM % body, "a.cpp").assumptions)
    assert not any(said in sentence for sentence in checked(PROGRAM % "", "a.cpp").assumptions)


def test_a_function_that_is_marked_to_run_at_exit_is_said_to_be_left_out(checked):
    report = checked("int a[8]; __attribute__((destructor)) void last() { a[8] = 0; } void run() {}", "a.cpp")
    assert any("runs at exit" in sentence for sentence in report.assumptions)
