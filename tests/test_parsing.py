"""The values that an argument or a line may have, by the way in which it is read."""

import pytest
from variants import assert_both_versions, versions

HEAD = "#include <cstdio>\n#include <cstdlib>\n#include <cstring>\n#include <sstream>\n#include <string>\n"


def program(body):
    return f"{HEAD}int main(int argc, char** argv) {{ if (argc < 2) return 0; char table[12]; {body} }}"


@pytest.mark.parametrize(
    ("reading", "most"),
    [
        ("long n = atol(argv[1])", 2**63 - 1),
        ("auto n = std::stoll(argv[1])", 2**63 - 1),
        ("auto n = strtoull(argv[1], nullptr, 10)", 2**64 - 1),
        ('unsigned n = 0; sscanf(argv[1], "%u", &n)', 2**32 - 1),
        ("long n = 0; std::istringstream(argv[1]) >> n", 2**63 - 1),
        ("long n = atoi(argv[1])", 2**31 - 1),
    ],
)
def test_an_argument_has_the_range_of_its_reader(checked, reading, most):
    source = program(f"{reading}; if (n «>=|>» {most}UL) table[12] = 0;")
    report = assert_both_versions(checked, source, name="program.cpp", entry="main")
    assert report.findings[0].witness["argv[1]"] == most


def test_an_assumption_leaves_an_argument_wide(checked):
    source = program("if (atol(argv[1]) > 5000000000) table[«12|11»] = 0;")
    assert_both_versions(checked, source, name="program.cpp", entry="main", assume=("argv[1] > 4",))


@pytest.mark.parametrize(
    "body",
    [
        "long n = argc > 2 ? atoi(argv[1]) : atol(argv[1]); if (n > 5000000000) table[«12|11»] = 0;",
        "long n = argc > 2 ? atol(argv[1]) : atoi(argv[1]); if (n > 5000000000) table[«12|11»] = 0;",
        "if (atoi(argv[1]) < 12) table[strtol(argv[1], nullptr, «16|10»)] = 0;",
        "if (atoi(argv[1]) < 12) table[strtol(argv[1], nullptr, «0|10»)] = 0;",
        'unsigned n = 0; if (atoi(argv[1]) < 12) sscanf(argv[1], "«%x|%u»", &n); table[n] = 0;',
        "*table = 0; if (!fgets(table, 12, stdin)) «|return 0»; table[strlen(table) - 1] = 0;",
    ],
)
def test_two_reads_may_differ_and_one_may_fail(checked, body):
    assert [checked(each, "program.cpp", "main").verdict == "safe" for each in versions(program(body))] == [False, True]


def test_what_is_taken_for_granted_is_printed(checked):
    report = checked(program('int n = 0; sscanf(argv[1], "%d", &n);'), "program.cpp", "main")
    assert "an argument fits each type that it is read as" in report.assumptions
    assert any("a read that fails" in assumption for assumption in report.assumptions)


@pytest.mark.parametrize(
    "comparison",
    [
        'strcmp(argv[1], "a")',
        'strcmp("z", argv[1])',
        'std::string(argv[1]).compare("a")',
        'std::string("z").compare(0, 1, "a")',
        '(strcpy(table, "z"), strcmp(table, "a"))',
        '(strcpy(table, "Z"), strncasecmp(table, "a", 1))',
        '(strcpy(table, "z"), memcmp(table, "a", 1))',
    ],
)
def test_only_the_sign_of_a_comparison_is_known(checked, comparison):
    source = program(f"int order = {comparison}; if (order > 0) table[«order|order > 0»] = 0;")
    assert [checked(each, "program.cpp", "main").verdict == "safe" for each in versions(source)] == [False, True]


@pytest.mark.parametrize(
    ("call", "assumption"),
    [
        ("", "`argc` is at most 4096"),
        ('getopt(argc, argv, "n:")', "options come before the other arguments"),
        ("fseek(stdin, 4, SEEK_SET)", "files open, seek and have no I/O errors"),
        ("getpagesize()", "a page has 4096 bytes"),
    ],
)
def test_what_is_taken_for_granted_of_the_system_is_printed(checked, call, assumption):
    report = checked("#include <unistd.h>\n" + program(f"{call};"), "program.cpp", "main")
    assert any(printed.startswith(assumption) for printed in report.assumptions)
