"""Exceptions that outlive a handler, are in two at once, or come from code that is not there."""

import pytest
from variants import assert_both_versions, outcome

PROGRAM = """#include <err.h>
#include <exception>
#include <stdexcept>
[[noreturn]] void die();
[[noreturn]] void leave() noexcept;
void work();
struct Index { int value; };
void run(int n) {
  int a[8];
  %s
}"""
KEPT = "std::exception_ptr e; try { if (n > «8|7») throw Index{7}; } catch (...) { e = std::current_exception(); } "
OVERRUNS = [
    "try { throw n % «9|8»; } catch (...) { try { throw; } catch (int k) { a[k] = 0; } }",
    "try { throw «8|7»; } catch (int& k) { try { throw; } catch (...) {} a[k] = 0; }",
    "try { try { throw «8|7»; } catch (...) { try { throw 1.0; } catch (...) {} throw; } } catch (int k) { a[k] = 0; }",
    "try { std::rethrow_exception(std::make_exception_ptr(n % «9|8»)); } catch (int k) { a[k] = 0; }",
    KEPT + "try { if (e) std::rethrow_exception(e); a[n] = 0; } catch (const Index& i) { a[i.value] = 0; }",
    KEPT + "auto copy = e; e = nullptr; if (!copy) a[n] = 0;",
    """try { throw «8|7»; } catch (...) {
         try { std::rethrow_exception(std::current_exception()); } catch (int k) { a[k] = 0; } }""",
    "a[std::current_exception() ? 9 : «8|7»] = 0;",
]


@pytest.mark.parametrize("body", OVERRUNS)
def test_handlers_are_followed(checked, body):
    assert_both_versions(checked, PROGRAM % body, name="a.cpp")


@pytest.mark.parametrize(
    "body",
    [
        """int* p; std::exception_ptr e;
           try { throw 1; } catch (int& k) { p = &k; «|e = std::current_exception();» } *p = 0;""",
        "int* p; try { try { throw 1; } catch (int& k) { p = &k; throw; } } catch (...) { «|*p = 0;» } «*p = 0;|»",
    ],
)
def test_an_exception_lives_as_long_as_its_last_holder(checked, body):
    assert_both_versions(checked, PROGRAM % body, "use-after-free", name="a.cpp")


def test_a_missing_function_that_never_returns_may_throw(checked):
    report = checked(PROGRAM % "try { if (n > 7) die(); } catch (...) { a[n] = 0; }", "a.cpp")
    assert outcome(report) == ["`die()` may throw, and its handler is not followed"]


@pytest.mark.parametrize(
    "body",
    [
        "if (n > 7) die(); a[n] = 0;",
        'try { if (n > 7) errx(1, "n"); a[n] = 0; } catch (...) {}',
        "try { if (n > 7) leave(); work(); a[n] = 0; } catch (...) {}",
    ],
)
def test_it_ends_the_program_if_nothing_can_catch_it(checked, body):
    assert checked(PROGRAM % body, "a.cpp").verdict == "safe"


@pytest.mark.parametrize(("body", "is_said"), [("try { work(); } catch (...) { a[n] = 0; }", True), ("work();", False)])
def test_the_report_says_that_other_missing_functions_throw_nothing(checked, body, is_said):
    assert ("a function with no body throws nothing" in checked(PROGRAM % body, "a.cpp").assumptions) == is_said
