"""Options of a command line, which a loop reads."""

import pytest
from variants import assert_both_versions, versions

HEAD = "#include <getopt.h>\n#include <stdlib.h>\n#include <string.h>\n#include <strings.h>\n"
BODY = "int a[100]; if (n < «101|100») a[n] = 0; return 0; }"
PARSERS = {
    ("-n", "100"): """int n = 1, m = 2, c; while ((c = getopt(argc, argv, "vm:n:")) != -1)
        switch (c) { case 'm': m = atoi(optarg); break; case 'n': n = atoi(optarg); break; }""",
    ("--rows", "100"): """static struct option all[] = {{"rows", 1, 0, 'r'}, {0}}; int n = 1, c;
        while ((c = getopt_long(argc, argv, "", all, 0)) != -1) if (c == 'r') n = atoi(optarg);""",
    ("--size", "100"): """int n = 1, m = 2; for (int i = 1; i + 1 < argc; ++i)
        if (!strcmp(argv[i], "--other")) m = atoi(argv[++i]);
        else if (!strcmp(argv[i], "--size")) n = atoi(argv[++i]);""",
    ("-n=100",): """int n = 1; for (int i = 1; i < argc; ++i)
        if (strlen(argv[i]) > 3 && !strncasecmp(argv[i], "-n=", 3)) n = atoi(argv[i] + 3);""",
    ("--big",): """int n = 1; for (int i = 1; i < argc; ++i) if (!strcmp(argv[i], "--big")) n = 100;""",
}


@pytest.mark.parametrize("command", PARSERS, ids=" ".join)
def test_the_witness_is_a_command_line(checked, command):
    source = f"{HEAD}int main(int argc, char** argv) {{ {PARSERS[command]}\n{BODY}"
    (finding,) = assert_both_versions(checked, source, name="a.c", entry=None).findings
    assert finding.command == command


@pytest.mark.parametrize("command", [*PARSERS][:4], ids=" ".join)
@pytest.mark.parametrize(("body", "group"), [("return !malloc(n * 4); }", "large"), (versions(BODY)[0], "ordinary")])
def test_the_value_of_an_option_decides_the_group(checked, command, body, group):
    source = f"{HEAD}int main(int argc, char** argv) {{ {PARSERS[command]}\n{body}"
    assert [finding.group for finding in checked(source, name="a.c", entry=None).findings] == [group]


UNGUARDED = """if (n <= 0 || n > 100000) return 1;
    float* d; cudaMalloc(&d, n * sizeof(float)); fill<<<(n + 255) / 256, 256>>>(d); cudaFree(d); }"""
LOOP = "int n = 1024; for (int i = 1; i < argc; ++i) "
SAMPLE = (
    'if (checkCmdLineFlag(argc, (const char**)argv, "n")) n = getCmdLineArgumentInt(argc, (const char**)argv, "n");'
)


def overrun_behind(checked, parser):
    head = (
        HEAD + "#include <helper_cuda.h>\n__global__ void fill(float* a) { a[blockIdx.x * 256 + threadIdx.x] = 1; }\n"
    )
    head += """int kilos(int argc, char** argv, const char* name) { int n = 0;
        for (int i = 1; i + 1 < argc; ++i) if (!strcmp(argv[i], name)) n = atoi(argv[++i]);
        return n < 100 ? n * 1000 : 0; }"""
    (finding,) = checked(f"{head}int main(int argc, char** argv) {{ {parser}\n{UNGUARDED}", entry=None).findings
    return finding


@pytest.mark.parametrize(
    ("parser", "command"),
    [
        (PARSERS["-n", "100"].replace("n = 1,", "n = 1024,"), ("-n", "1")),
        (PARSERS["--size", "100"].replace("n = 1,", "n = 1024,"), ("--size", "1")),
        (PARSERS["-n=100",].replace("n = 1;", "n = 1024;"), ("-n=1",)),
        (LOOP + 'if (!strcmp(argv[i], "-n") && i + 1 < argc) n = atoi(argv[++i]);', ("-n", "1")),
        ("int n = 1024;" + SAMPLE, ("-n=1",)),
    ],
    ids=["getopt", "two options", "joined", "guarded", "samples"],
)
def test_an_option_gets_its_least_value_and_a_condition(checked, parser, command):
    finding = overrun_behind(checked, parser)
    assert finding.command == command
    assert finding.condition == (f"argv[{command[0].partition('=')[0]}] % 256 != 0",)


@pytest.mark.parametrize(
    "parser",
    [
        LOOP + 'if (!strcmp(argv[i], "-n") && i + 1 < argc) n = atoi(argv[++i]) % 1000 + 1;',
        LOOP + 'if (!strcmp(argv[i], "--odd")) n = 7; else if (!strncmp(argv[i], "-n=", 3)) n = atoi(argv[i] + 3);',
        'int n = kilos(argc, argv, "-n");',
        "int n = 1000;" + SAMPLE,
    ],
    ids=["changed", "set by a flag too", "changed by a helper", "faults without it"],
)
def test_no_condition_names_an_option_that_does_not_decide_it(checked, parser):
    assert not [clause for clause in overrun_behind(checked, parser).condition if "argv[-n]" in clause]


def test_an_option_without_an_argument_leaves_optarg_null(checked):
    source = (
        HEAD + """int main(int argc, char** argv) { return getopt(argc, argv, "«n|n:»") == 'n' && atoi(optarg); }"""
    )
    (finding,) = assert_both_versions(checked, source, "null-pointer", name="a.c", entry=None).findings
    assert finding.command == ("-n",)


def test_a_value_may_be_missing_after_the_last_word(checked):
    source = f"""{HEAD}int main(int argc, char** argv) {{ int n = 0;
        for (int i = 1; i < argc - «0|1»; ++i) if (!strcmp(argv[i], "-n")) n = atoi(argv[++i]); return n; }}"""
    (finding,) = assert_both_versions(checked, source, "null-pointer", name="a.c", entry=None).findings
    assert finding.command == ("-n",)


def test_variadic_arguments_are_followed(checked):
    source = """#include <stdarg.h>
        static void set(int unused, ...) {
            va_list rest; va_start(rest, unused);
            int* a = va_arg(rest, int*); double x = va_arg(rest, double); a[va_arg(rest, int)] = x; va_end(rest);
        }
        void run(int n) { int a[4]; if (n < «5|4») set(0, a, 1.5, n); }"""
    assert_both_versions(checked, source, name="a.c")


def test_a_function_that_looks_up_an_option(checked):
    source = f"""{HEAD}static int option(int argc, char** argv, const char* name) {{
            int value = 1, length = strlen(name);
            for (int i = 1; i < argc; ++i)
                if (strlen(argv[i]) > length && !strncmp(argv[i], name, length)) value = atoi(argv[i] + length);
            return value;
        }}
        int main(int argc, char** argv) {{
            int a[100];
            if (option(argc, argv, "-n=") < «101|100») a[option(argc, argv, "-n=")] = 0;
        }}"""
    (finding,) = assert_both_versions(checked, source, name="a.c", entry=None).findings
    assert finding.command == ("-n=100",)


def test_one_option_sets_two_sizes_and_another_a_name(checked):
    source = f"""{HEAD}int main(int argc, char** argv) {{
        int rows = 3, columns = 3, other = 5, c; const char* name = "a";
        while ((c = getopt(argc, argv, "f:g:m:")) != -1) switch (c) {{
            case 'f': name = optarg; break;
            case 'g': other = atoi(optarg); break;
            case 'm': rows = columns = atoi(optarg); break;
        }}
        int a[100];
        if (other && rows < «101|100») a[columns] = strlen(name); }}"""
    (finding,) = assert_both_versions(checked, source, name="a.c", entry=None).findings
    assert finding.command == ("-m", "100")


def test_an_option_that_is_not_found_does_not_give_its_placeholder(checked):
    source = f"""{HEAD}static int option(int argc, char** argv, const char* name) {{
            int value = -1, found = 0, length = strlen(name);
            for (int i = 1; i < argc; ++i)
                if (strlen(argv[i]) > length && !strncmp(argv[i], name, length))
                    value = atoi(argv[i] + length), found = 1;
            return found ? value : 0;
        }}
        int main(int argc, char** argv) {{ int n = option(argc, argv, "-n="); {BODY}"""
    (finding,) = assert_both_versions(checked, source, name="a.c", entry=None).findings
    assert finding.command == ("-n=100",)


@pytest.mark.parametrize(
    "test",
    [
        'strlen(name) > 3 && !strcmp(name + strlen(name) - 3, "bin")',
        '(dot = strrchr(name, 46)) && !strcmp(dot, ".bin")',
    ],
)
def test_a_witness_has_the_extension_that_the_program_looks_for(checked, test):
    source = f"""
        #include <stdio.h>
        #include <string.h>
        int main(int argc, char** argv) {{
          if (argc != 2) return 1;
          char *name = argv[1], *dot, table[8];
          unsigned n = 0;
          if ({test}) fread(&n, 4, 1, fopen(name, "rb"));
          if (n «<=|<» 8) table[n] = 0;
        }}"""
    report = assert_both_versions(checked, source, name="a.c", entry="main")
    assert report.findings[0].command == ("x.bin",)


def test_a_witness_has_the_operands_after_the_options(checked):
    source = (
        HEAD
        + """int main(int argc, char** argv) {
          int c, deep = 0; char table[8];
          while ((c = getopt(argc, argv, "d")) != -1) if (c == 'd') deep = 1; else return 1;
          if (argc - optind != 2) return 1;
          int n = atoi(argv[optind + 1]);
          if (deep && n >= 0 && n «<=|<» 8) table[n] = 0;
        }"""
    )
    report = assert_both_versions(checked, source, name="a.c", entry="main")
    assert report.findings[0].command == ("-d", "x", "8")


def test_a_witness_has_the_floats_that_the_program_tests(checked):
    source = (
        HEAD
        + """int main(int argc, char** argv) {
          if (argc != 3) return 1;
          double share = atof(argv[1]); int n = atof(argv[2]); char table[8];
          if (!(share > 0 && share < 1)) return 1;
          if (n >= 0 && n «<=|<» 8) table[n] = 0;
        }"""
    )
    share, n = map(float, assert_both_versions(checked, source, name="a.c", entry="main").findings[0].command)
    assert (share, int(n)) == (0.5, 8)


def test_a_witness_sets_the_variables_that_the_program_needs(checked):
    source = (
        HEAD
        + """int main() {
          char table[8];
          if (!getenv("ROWS")) return 1;
          int n = atoi(getenv("ROWS"));
          if (n >= 0 && n «<=|<» 8) table[n] = 0;
        }"""
    )
    witness = assert_both_versions(checked, source, name="a.c", entry="main").findings[0].witness
    assert (witness["getenv(ROWS)"], witness["number@a.c:8"]) == (1, 8)


@pytest.mark.parametrize(
    ("body", "wrong"),
    [
        ('if (!getenv("A")) setenv("A", "1", 1); return getenv("A")[0];', "fault"),
        ('if (getenv("A")) return 0; setenv("A", "1", 1); char t[2]; if (getenv("A")) t[2] = 0;', "safe"),
    ],
)
def test_a_variable_that_the_program_sets_is_no_input(checked, body, wrong):
    assert checked(HEAD + f"int main() {{ {body} }}", "a.c", "main").verdict != wrong


def test_a_cleared_array_still_ends_after_a_bounded_copy(checked):
    source = (
        HEAD
        + """int main(int argc, char** argv) {
          char name[32] = {0}; strcpy(name, "ab"); memset(name, 0, 32);
          if (argc > 1) strncpy(name, argv[1], «32|31»);
          return strlen(name);
        }"""
    )
    faulty, fixed = (checked(version, "a.c", "main") for version in versions(source))
    assert faulty.verdict != "safe" and fixed.verdict == "safe"


@pytest.mark.parametrize("compare", ["strncmp", "strncasecmp"])
def test_an_argument_with_a_prefix_is_as_long_as_the_prefix(checked, compare):
    source = f"""
        #include <stdlib.h>
        #include <string.h>
        int main(int argc, char** argv) {{
          int device = 0;
          for (int i = 1; i < argc; i++)
            if (!{compare}(argv[i], "dev=", «2|4»)) device = atoi(&argv[i][4]);
          return device;
        }}"""
    assert_both_versions(checked, source, name="program.c", entry="main")


def test_a_table_of_long_options_with_no_end_is_read_only_for_a_long_option(checked):
    source = """#include <getopt.h>
        int main(int argc, char** argv) {
          struct option all[] = {{"size", 1, 0, 's'}«|, {0}»};
          while (getopt_long(argc, argv, "s:", all, 0) != -1) continue;
        }"""
    (finding,) = assert_both_versions(checked, source, name="main.c", entry="main").findings
    assert any("==--" in name for name in finding.witness)


def test_the_arguments_are_copied_into_a_vector_of_strings(checked):
    source = """#include <string>
        #include <vector>
        int main(int argc, char** argv) {
          std::vector<std::string> words(argv + 1, argv + argc); int n = 1, t[9];
          for (size_t i = 0; i + 1 < words.size(); i++) if (words[i] == "-n") n = std::stoi(words[i + 1]);
          if (n >= 0 && n «<=|<» 9) t[n] = 0;
        }"""
    assert_both_versions(checked, source, name="main.cpp", entry="main")


def test_a_table_of_strings_keeps_their_ends_until_one_is_written(checked):
    source = """#include <stdlib.h>
        #include <string.h>
        int main(int argc, char** argv) {
          char** words = malloc(argc * sizeof *words); size_t total = 0;
          for (int i = 0; i < argc; i++) words[i] = strdup(argv[i]);
          «if (argc > 2) words[2][strlen(words[2])] = 'x';|»
          for (int i = 0; i < argc; i++) total ^= strlen(words[i]);
          return total;
        }"""
    assert_both_versions(checked, source, name="main.c", entry="main")


def test_a_witness_has_the_number_after_a_word_that_std_find_has_found(checked):
    source = """#include <algorithm>
        #include <sstream>
        #include <string>
        int get(char** begin, char** end, const std::string& word, int value) {
          char** at = std::find(begin, end, word);
          if (at != end && ++at != end) { std::istringstream text(*at); text >> value; }
          return value;
        }
        int main(int argc, char** argv) {
          int w = get(argv, argv + argc, "-w", 1), h = get(argv, argv + argc, "-h", 1), t[9];
          if (w == 4097 && h == 613) t[«9|8»] = 0;
        }"""
    (finding,) = assert_both_versions(checked, source, name="main.cpp", entry="main").findings
    assert [name.partition("==")[2] for name in finding.witness if name != "argc"] == ["-w", "4097", "-h", "613"]


def test_getopt_on_a_vast_count_ends(checked):
    source = f"""{HEAD}void run(int count, char** words) {{ int a[1];
        if (count > 1 << 30) a[getopt(count, words, "a")] = 0; }}"""
    report = checked(source, name="a.c", timeout=5)
    assert report.verdict == "unknown"
    assert not any("was lost" in unknown.reason for unknown in report.unknown)
