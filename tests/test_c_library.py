"""How much of a buffer the C and C++ libraries read and write: no less, and no more."""

import pytest
from variants import OVERRUN, assert_both_versions, outcome, versions

NAMES = "cstdio cstdlib cstring fstream iostream sstream string string_view unistd.h"
HEAD = "".join(f"#include <{name}>\n" for name in NAMES.split())
TAG = "char tag[4] = {'R', 'I', 'F', 'F'}, to[16] = {}; "
FREED = 'char* p = strdup("a"); «free(p);|» '
BODIES = [
    (TAG + "to[strnlen(tag, «5|4»)] = 0;", OVERRUN),
    (TAG + "strncpy(to, tag, n % «6|5»);", OVERRUN),
    (TAG + "strncat(to, tag, «5|4»);", OVERRUN),
    (TAG + "free(strndup(tag, «5|4»));", OVERRUN),
    (TAG + 'sprintf(to, "%.«5|4»s", tag);', OVERRUN),
    (TAG + 'printf("%.*s", n % «6|5», tag);', OVERRUN),
    (TAG + 'to[0] = strncmp(tag, "RIFFX", n % «6|5»);', OVERRUN),
    (TAG + 'to[0] = strncmp(tag, "«RIFF|R»", 8);', OVERRUN),
    (TAG + "std::cout << std::string_view(tag, «5|4»);", OVERRUN),
    (TAG + "std::string(99, 'a').copy(to, «17|16»);", OVERRUN),
    (TAG + 'std::ifstream("a").readsome(to, «17|16»);', OVERRUN),
    (TAG + "setvbuf(stdout, to, _IOFBF, «17|16»);", OVERRUN),
    (TAG + 'stpcpy(to, "abc")[«13|12»] = 0;', OVERRUN),
    ("char text[] = \"abc\"; text[0] = !memchr(text, «'x'|'c'», 100);", OVERRUN),
    ("unsigned seeds[2] = {}; rand_r(seeds + «2|1»);", OVERRUN),
    (TAG + "std::cout.rdbuf(std::cerr.rdbuf()); to[std::cout.widen(«16|15»)] = 0;", OVERRUN),
    (TAG + "to[div(n, «17|16»).rem] = 0;", OVERRUN),
    ("((int*)reallocarray(valloc(4), 3, 4))[«3|2»] = 0;", OVERRUN),
    (FREED + "std::cout << p;", "use-after-free"),
    (FREED + "printf(p);", "use-after-free"),
    (FREED + "unlink(p);", "use-after-free"),
    ('auto* s = new std::string("a"); «delete s;|» std::cout << *s;', "use-after-free"),
]


@pytest.mark.parametrize(("body", "kind"), BODIES)
def test_extent(checked, body, kind):
    assert_both_versions(checked, f"{HEAD}void run(int n) {{ {body} }}", kind, name="a.cpp")


@pytest.mark.parametrize(
    "body",
    [
        "std::string s(20, 'a'); const char* p = s.c_str(); s.reserve(1000); putchar(*p);",
        "char to[8]; std::stringstream s; s.rdbuf()->sgetn(to, n);",
        "std::cin.rdbuf()->sbumpc();",
    ],
)
def test_what_is_not_followed_is_not_safe(checked, body):
    assert checked(f"{HEAD}void run(int n) {{ {body} }}", name="a.cpp").verdict == "unknown"


CLASSES = """struct A { virtual ~A() {} }; struct Other { virtual ~Other() {} int cells[2]; };
    struct One : A { int x; }; struct Two : One, Other {}; struct Left : virtual A {}; struct Low : Left, Other {};"""


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("A* a = n ? new «A|Two» : (A*)new One; dynamic_cast<One*>(a)->x = 1;", "null-pointer"),
        ("A* a = new Two; dynamic_cast<Other*>(a)->cells[n % «3|2»] = 1;", OVERRUN),
        ("A* a = new «Left|Low»; dynamic_cast<Other*>(a)->cells[1] = 1;", "null-pointer"),
    ],
)
def test_dynamic_cast(checked, body, kind):
    assert_both_versions(checked, f"{CLASSES} void run(int n) {{ {body} }}", kind, name="a.cpp")


def test_a_string_holds_a_whole_file(checked):
    source = """void run() { std::ifstream f("a"); std::string s(std::istreambuf_iterator<char>(f), {});
        if (s.size() > 8) s[«99|8»] = 0; }"""
    faulty, fixed = (checked(HEAD + text, name="a.cpp").verdict for text in versions(source))
    assert (faulty, fixed) == ("unknown", "safe")


JUMP = """#include <setjmp.h>
    static jmp_buf back;
    void run(int n) {
      int t[4];
      if (setjmp(back)) t[4] = 0;
      if (%s) longjmp(back, 1);
      t[n «%% 5|& 3»] = 0;
    }"""


def test_a_longjmp_that_cannot_happen_hides_nothing(checked):
    assert_both_versions(checked, JUMP % "n % 2 == 2", name="a.c")


def test_a_longjmp_that_can_happen_is_not_proved(checked):
    assert ["longjmp" in reason for reason in outcome(checked(versions(JUMP % "n == 9")[1], "a.c"))] == [True]


@pytest.mark.parametrize("fill", ['fread(tag, 4, 1, fopen("a", "rb"))', "memcpy(tag, &n, 4)"])
def test_a_cleared_string_keeps_its_end_when_a_word_is_put_before_it(checked, fill):
    source = f"""#include <stdio.h>
        #include <string.h>
        int run(int n) {{ char tag[«4|5»] = {{0}}; {fill}; return strlen(tag); }}"""
    faulty, fixed = (checked(text, "a.c").verdict for text in versions(source))
    assert faulty != "safe" == fixed


def test_a_name_in_a_folder_has_up_to_255_letters(checked):
    source = """#include <dirent.h>
        #include <string.h>
        void run() {
          DIR* folder = opendir("."); char name[«255|256»];
          for (struct dirent* entry; (entry = readdir(folder));) strcpy(name, entry->d_name);
          closedir(folder);
        }"""
    faulty, fixed = (checked(text, "a.c").verdict for text in versions(source))
    assert faulty != "safe" == fixed


def test_the_words_of_each_line_are_taken_in_a_loop(checked):
    source = """#include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        void run() {
          FILE* file = fopen("a", "r"); char line[1024]; int row[«2|3»];
          while (fgets(line, sizeof line, file)) {
            int n = 0;
            for (char* word = strtok(line, " ,"); word; word = strtok(NULL, " ,")) if (n < 3) row[n++] = atoi(word);
          }
        }"""
    faulty, fixed = (checked(text, "a.c", timeout=20).verdict for text in versions(source))
    assert faulty != "safe" == fixed


TEXTS = {
    "letters that change in place": "for (int i = 0; line[i] «or i == 9|»; i++) line[i] += 32; return strlen(line);",
    "the place after a number": """float x; int k = 999; char* p = line;
        while (sscanf(p, "%f«,|»%n", &x, &k) == 1) p += k; return 0;""",
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_loop_stays_inside_a_line(checked, name):
    source = f"{HEAD}int run() {{ char line[10]; if (!fgets(line, 10, stdin)) return 0; {TEXTS[name]} }}"
    faulty, fixed = (checked(text, "a.cpp", timeout=10).verdict for text in versions(source))
    assert faulty != "safe" == fixed


def test_a_witness_does_not_choose_the_place_that_sscanf_reports(checked):
    source = f"""{HEAD}int main(int argc, char** argv) {{
          int n, k; return argc > 1 && sscanf(argv[1], "%d%n", &n, &k) == 1 ? argv[1][k] : 0;
        }}"""
    assert checked(source, "a.cpp", entry="main").verdict == "safe"


def test_the_size_of_a_file_has_room_for_one_more_byte(checked):
    source = f"""{HEAD}void run() {{
          FILE* file = fopen("a", "rb"); fseek(file, 0, SEEK_END); «int|long» n = ftell(file); free(malloc(n + 1));
        }}"""
    assert_both_versions(checked, source, "integer-overflow", name="a.cpp")


@pytest.mark.parametrize(
    ("call", "verdict"), [("syscall(186)", "safe"), ("sched_getparam(0, &n)", "unknown"), ("mine()", "unknown")]
)
def test_the_c_library_changes_a_global_only_if_it_is_given_it(checked, call, verdict):
    source = f"""long syscall(long, ...); int sched_getparam(int, void*), mine(void), n = 3, a[4];
        void run(void) {{ {call}; a[n] = 0; }}"""
    assert checked(source, name="a.c").verdict == verdict
