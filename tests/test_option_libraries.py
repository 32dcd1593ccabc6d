"""Programs that leave their command line to a library, for whose header there is a stand-in."""

import pytest
from variants import assert_both_versions, outcome

from fencepost.ir.options import Declared, Kind, Takes
from fencepost.replay.options import Refused, values

HEADS = {
    "CLI11": '#include <CLI/CLI.hpp>\nint main(int argc, char** argv) { CLI::App app{"test"};',
    "cxxopts": '#include <cxxopts.hpp>\nint main(int argc, char** argv) { cxxopts::Options all("test", "");',
    "argparse": '#include <argparse/argparse.hpp>\nint main(int argc, char** argv) { argparse::ArgumentParser p("t");',
    "gflags": "#include <gflags/gflags.h>\n",
    "boost": """#include <boost/program_options.hpp>\nnamespace po = boost::program_options;
        int main(int argc, char** argv) { po::options_description all("test"); po::variables_map vm;""",
}
PARSE = "CLI11_PARSE(app, argc, argv);"
STORE = "po::store(po::parse_command_line(argc, argv, all), vm); po::notify(vm);"
FLAGS = "int main(int argc, char** argv) { gflags::ParseCommandLineFlags(&argc, &argv, true);"
TESTED = "if (n < «101|100») a[n] = 0;"
# The library, the witness (None: any), and a program with `int a[100]`.
PROGRAMS = [
    ("CLI11", "--size 100", f'int n = 4; app.add_option("-n,--size", n); {PARSE} {TESTED}'),
    ("CLI11", "-n 100", f'size_t n = 4; app.add_option("-n", n)->check(CLI::Range(1, «100|99»)); {PARSE} a[n] = 0;'),
    (
        "CLI11",
        "",
        f'int n = 4; app.add_option("-n", n)->default_val(«100|99»)->check(CLI::Range(9)); {PARSE} a[n] = 0;',
    ),
    ("CLI11", "", f'int n = «-1|0»; app.add_option("-n", n)->check(CLI::Range(9)); {PARSE} a[n] = 0;'),
    (
        "CLI11",
        "-n 0",
        f'int n = 1; app.add_option("-n", n)«|->check(CLI::PositiveNumber)»; {PARSE} if (n < 9) a[n - 1] = 0;',
    ),
    (
        "CLI11",
        "-n 128",
        f'int n = 8; app.add_option("-n", n)->check(CLI::IsMember({{8, «128|64»}})); {PARSE} a[n] = 0;',
    ),
    (
        "CLI11",
        "7 100",
        f'int m = 7, n = 4; app.add_option("m", m); app.add_option("n", n); {PARSE} if (m == 7) {TESTED}',
    ),
    (
        "CLI11",
        "x --size 100",
        f"""std::string f; int n; app.add_option("file", f)->required(); app.add_option("--size", n)->required();
        {PARSE} {TESTED}""",
    ),
    ("CLI11", "--big", f'bool big = false; app.add_flag("-b,--big", big); {PARSE} a[big ? «100|99» : 0] = 0;'),
    ("CLI11", "--safe=false", f'bool on = true; app.add_flag("--safe", on); {PARSE} a[on ? 0 : «100|99»] = 0;'),
    ("CLI11", "-v -v", f'auto v = app.add_flag("-v"); {PARSE} if (v->count() == 2) a[«100|99»] = 0;'),
    (
        "CLI11",
        "--mode gpu",
        f'std::string m = "cpu"; app.add_option("--mode", m); {PARSE} if (m == "gpu") a[«100|99»] = 0;',
    ),
    ("CLI11", "", f'std::string m = "cpu"; app.add_option("--mode", m); {PARSE} if (m == "cpu") a[«100|99»] = 0;'),
    ("CLI11", "--in x", f'std::string f; app.add_option("--in", f); {PARSE} if (!f.empty()) a[«100|99»] = 0;'),
    (
        "CLI11",
        "--mode c",
        f"""std::string m = "a"; app.add_option("--mode", m)->check(CLI::IsMember({{"a", "b"«, "c"|»}})); {PARSE}
        if (m != "a" && m != "b") a[100] = 0;""",
    ),
    ("CLI11", None, f'double x = 0; app.add_option("-x", x); {PARSE} if (x > 3) a[«100|99»] = 0;'),
    ("CLI11", "-n 100", f'std::optional<int> o; app.add_option("-n", o); {PARSE} int n = o.value_or(0); {TESTED}'),
    (
        "CLI11",
        None,
        f'std::vector<int> d{{1, 2}}; app.add_option("-d", d)«|->expected(2)»; {PARSE} a[d.size() < 2 ? 100 : 0] = 0;',
    ),
    (
        "CLI11",
        "run -n 100",
        f"""int n = 4; app.add_subcommand("list"); auto run = app.add_subcommand("run"); run->add_option("-n", n);
        run->callback([&] {{ {TESTED} }}); app.require_subcommand(1); {PARSE}""",
    ),
    (
        "CLI11",
        "-x -y",
        f'auto x = app.add_flag("-x"), y = app.add_flag("-y"); «|x->excludes(y);» {PARSE} if (*x && *y) a[100] = 0;',
    ),
    ("CLI11", None, f'int n = 4; app.add_option("-n", n); if (argc < 2) return 1; {PARSE} a[«100|99»] = 0;'),
    (
        "cxxopts",
        "--size 100",
        f"""all.add_options()("h,help", "")("n,size", "", cxxopts::value<int>()->default_value("4"));
        auto r = all.parse(argc, argv); if (r.count("help")) {{ std::cout << all.help(); return 0; }}
        int n = r["size"].as<int>(); {TESTED}""",
    ),
    (
        "cxxopts",
        "",
        """int n; all.add_options()("n", "", cxxopts::value(n)->default_value("«0x64|099»"));
        if (!all.parse(argc, argv).count("n")) a[n] = 0;""",
    ),
    (
        "cxxopts",
        "",
        """all.add_options()("n", "", cxxopts::value<unsigned>()); auto r = all.parse(argc, argv); unsigned n;
        try { n = r["n"].as<unsigned>() % 100; } catch (const cxxopts::exceptions::exception&) { n = «100|99»; }
        a[n] = 0;""",
    ),
    (
        "cxxopts",
        "--in x --big",
        """all.add_options()("in", "", cxxopts::value<std::string>())("big", ""); all.parse_positional({"in"});
        auto r = all.parse(argc, argv); if (!r.count("in")) return 1; a[r["big"].as<bool>() ? «100|99» : 0] = 0;""",
    ),
    (
        "cxxopts",
        "",
        """all.add_options()("d", "", cxxopts::value<std::vector<int>>()->default_value("1,«100|99»"));
        auto r = all.parse(argc, argv); if (!r.count("d")) a[r["d"].as<std::vector<int>>()[1]] = 0;""",
    ),
    (
        "argparse",
        "--size 100",
        f"""p.add_argument("-n", "--size").default_value(4).scan<'i', int>().help("");
        try {{ p.parse_args(argc, argv); }} catch (const std::exception& e) {{ std::cerr << e.what() << p; return 1; }}
        int n = p.get<int>("size"); {TESTED}""",
    ),
    (
        "argparse",
        "100",
        f"""p.add_argument("n").action([](const std::string& s) {{ return std::stoi(s); }}); p.parse_args(argc, argv);
        int n = p.get<int>("n"); {TESTED}""",
    ),
    (
        "argparse",
        "--big",
        'p.add_argument("--big").flag(); p.parse_args(argc, argv); if (p["--big"] == true) a[«100|99»] = 0;',
    ),
    ("argparse", "-n 100", f'int n = 4; p.add_argument("-n").store_into(n); p.parse_args(argc, argv); {TESTED}'),
    (
        "argparse",
        "-n 128",
        """p.add_argument("-n").scan<'d', int>().choices(8, «128|64»); p.parse_args(argc, argv);
        if (auto n = p.present<int>("-n")) a[*n] = 0;""",
    ),
    (
        "argparse",
        "run --mode gpu",
        """argparse::ArgumentParser run("run"); run.add_argument("--mode").default_value("cpu"); p.add_subparser(run);
        p.parse_args(argc, argv); if (p.is_subcommand_used(run) && run.get("--mode") == "gpu") a[«100|99»] = 0;""",
    ),
    (
        "argparse",
        None,
        """p.add_argument("-d").nargs(2).required().scan<'i', int>(); p.parse_args(argc, argv);
        auto d = p.get<std::vector<int>>("-d"); if (d.size() == 2) a[«100|99»] = d[1];""",
    ),
    ("gflags", "--n 100", f'DEFINE_int32(n, 4, ""); {FLAGS} int n = FLAGS_n; {TESTED}'),
    ("gflags", "--on=false", f'DEFINE_bool(on, true, ""); {FLAGS} a[FLAGS_on ? 0 : «100|99»] = 0;'),
    ("gflags", "--mode gpu", f'DEFINE_string(mode, "", ""); {FLAGS} if (FLAGS_mode == "gpu") a[«100|99»] = 0;'),
    (
        "boost",
        "--size 100",
        f"""int n; all.add_options()("help,h", "")("size,n", po::value<int>(&n)->default_value(4), ""); {STORE}
        if (vm.count("help")) {{ std::cout << all; return 0; }} {TESTED}""",
    ),
    (
        "boost",
        "--n 100",
        f"""po::options_description more; more.add_options()("n", po::value<long>()->required()); all.add(more); {STORE}
        long n = vm["n"].as<long>(); {TESTED}""",
    ),
    (
        "boost",
        "--big",
        f'bool big; all.add_options()("big", po::bool_switch(&big)); {STORE} a[big ? «100|99» : 0] = 0;',
    ),
    (
        "boost",
        "--n 100",
        f'all.add_options()("n", po::value<int>()->notifier([](int n) {{ {TESTED} }})); {STORE}',
    ),
]


def program(library, body):
    return f"#include <iostream>\nint a[100];\n{HEADS[library]}\n{body}\nreturn 0; }}\n"


@pytest.mark.parametrize(("library", "command", "body"), PROGRAMS, ids=[f"{p[0]} {p[1]}" for p in PROGRAMS])
def test_options_are_inputs(checked, library, command, body):
    (finding,) = assert_both_versions(checked, program(library, body), name="a.cpp", entry=None).findings
    assert command in (None, " ".join(finding.command))


def test_many_options_do_not_multiply_the_paths(checked):
    others = "".join(f'std::string s{n} = "a"; app.add_option("--s{n}", s{n});\n' for n in range(70))
    body = f'int n = 4; {others} app.add_option("-n", n); {PARSE} {TESTED}'
    (finding,) = assert_both_versions(checked, program("CLI11", body), name="a.cpp", entry=None).findings
    assert finding.command == ("-n", "100")


@pytest.mark.parametrize(
    "body",
    [
        f'int n = 4; app.add_option("-n", n)->transform(CLI::AsSizeValue(false)); {PARSE} if (n < 100) a[n] = 0;',
        'int n = 4; app.add_option("-n", n); const char* own[] = {"", "-n", "-1"}; app.parse(3, own); a[n % 9] = 0;',
        f'int n = 4; app.add_flag("-v", n); {PARSE} if (n < 100) a[n] = 0;',
        f'std::string s = "-1"; app.add_option("-s", s); {PARSE} a[std::stoi(s) % 9] = 0;',
        f"int n = 4; app.add_option(argv[0], n); {PARSE}",
        f'int n = 4; if (argc > 3) for (int i = 0; i < argc; ++i) app.add_option("-n", n); {PARSE} a[n] = 0;',
    ],
)
def test_what_is_not_followed_is_not_proved(checked, body):
    report = checked(program("CLI11", body), name="a.cpp", entry=None)
    assert report.verdict != "safe"
    assert not any("internal error" in unknown.reason for unknown in report.unknown)


OWN_COPY = """#define CXXOPTS__VERSION_MAJOR 3
namespace cxxopts { struct Options { Options(const char*) {} void parse(int, char**) { a[100] = 0; } void rare() {} }; }
"""


@pytest.mark.parametrize(
    ("header", "use", "found", "note"),
    [
        (OWN_COPY, "", [], "the code of cxxopts is not checked"),
        (OWN_COPY, "all.rare();", ["out-of-bounds"], "cxxopts is followed as it is written"),
        (OWN_COPY.partition("\n")[2], "", ["out-of-bounds"], None),
    ],
    ids=["replaced", "lacking", "namesake"],
)
def test_a_copy_in_the_project_is_replaced_only_where_the_stand_in_will_do(checked, tmp_path, header, use, found, note):
    (tmp_path / "cxxopts.hpp").write_text(header)
    body = f'int main(int argc, char** argv) {{ cxxopts::Options all("a"); {use} all.parse(argc, argv); }}'
    report = checked(f'int a[100];\n#include "cxxopts.hpp"\n{body}', name="a.cpp", entry=None)
    assert outcome(report) == found
    assert [text[: len(note or "")] for text in report.assumptions if "cxxopts" in text] == [note] * bool(note)


def declared(word, takes=Takes.ONE, kind=Kind.INTEGER, most=1, inner=()):
    return Declared(word, takes, kind, False, (1, most), (0, 9), (), inner)


OPTIONS = [
    declared("file", kind=Kind.TEXT),
    declared("--n"),
    declared("--fast", Takes.TRUTH),
    declared("--dims", Takes.SEVERAL, most=2),
    declared("--odd", kind=Kind.OPAQUE),
    declared("run", Takes.COMMAND, inner=(declared("--n"),)),
]


def test_a_plain_command_line_is_read():
    words = ["x", "--dims", "1", "2", "--fast=false", "run", "--n", "3"]
    assert list(values(OPTIONS, words)) == [["x"], [], ["0"], ["1", "2"], [], ["1"], ["3"]]


@pytest.mark.parametrize(
    "line",
    ["x y", "--n", "--n 10", "--n 07", "--n x", "--n=1", "--n 1 --n 1", "--m 1", "--dims 1 2 3", "--odd 1", "run"],
)
def test_a_command_line_that_a_library_may_refuse_is_no_witness(line):
    with pytest.raises(Refused):
        list(values(OPTIONS, line.split()))
