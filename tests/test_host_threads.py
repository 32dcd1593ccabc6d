"""Host threads are run in one order, which shows faults and proves nothing."""

import pytest
from variants import OVERRUN, outcome, versions

HEAD = """#include <condition_variable>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <vector>
__global__ void last(int* p, int n) { p[n - «0|1»] = 0; }
static void work(int n) { int* p; cudaMalloc(&p, n * sizeof *p); last<<<1, 1>>>(p, n); }
"""
STARTS = {
    "std::thread": "std::thread t(work, n); t.join();",
    "detached": "std::thread([=] { work(n); }).detach();",
    "in a vector": "std::vector<std::thread> all; all.emplace_back([&] { work(n); }); for (auto& t : all) t.join();",
    "taking a lock": "std::mutex m; std::thread([&] { std::lock_guard<std::mutex> held(m); work(n); }).join();",
    "started by a thread": "std::thread([=] { std::thread(work, n).join(); }).join();",
    "pthread": """pthread_t t; pthread_create(&t, 0, [](void* n) -> void* { return work(*(int*)n), nullptr; }, &n);
        pthread_join(t, 0);""",
}
# Each would fault if its thread ran at once, which it cannot, or shared its variables.
NOT_FOLLOWED = {
    "a lock is held": """std::mutex m; int size = 0; m.lock();
        std::thread t([&] { m.lock(); work(size); m.unlock(); }); size = n; m.unlock(); t.join();""",
    "a condition": """std::mutex m; std::condition_variable c; int size = 0;
        std::thread t([&] { std::unique_lock<std::mutex> held(m); if (!size) c.wait(held); work(size); });
        m.lock(); size = n; m.unlock(); c.notify_all(); t.join();""",
    "a variable of its own": "static thread_local int size = 1; size = 0; std::thread([] { work(size); }).join();",
}


def programs(body):
    return versions(f"{HEAD}void run(int n) {{ if (n < 1) return; {body} }}")


@pytest.mark.parametrize("name", STARTS)
def test_a_thread_is_followed_and_forbids_safe(checked, name):
    faulty, fixed = map(checked, programs(STARTS[name]))
    assert outcome(faulty) == [OVERRUN]
    assert outcome(fixed) == ["a host thread is checked as if it ended as soon as it starts; other orders are not"]
    assert (fixed.device_settled, fixed.unfinished) == (1, [])


@pytest.mark.parametrize("name", NOT_FOLLOWED)
def test_a_thread_that_cannot_run_at_once_gives_no_fault(checked, name):
    report = checked(programs(NOT_FOLLOWED[name])[1])
    assert (report.findings, report.unfinished) == ([], ["last"])
    assert any("may wait for another" in reason for reason in outcome(report))
