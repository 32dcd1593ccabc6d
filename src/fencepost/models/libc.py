"""The C library, the C++ runtime, and the compiler's memory intrinsics."""

from fencepost.ir.nodes import I8, I32, PTR, Space
from fencepost.models.machine import Call, Machine, Value, model
from fencepost.models.strings import null

AT_EXIT = "code that runs at exit, such as the destructor of a global, is not checked"
_MALLOC_ALIGN = 16
_JMP_BUF = 200  # bytes, in glibc on x86-64


def _heap(machine: Machine) -> Space:
    return Space.DEVICE if machine.on_device else Space.HEAP


@model("malloc _Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t")
def _malloc(machine: Machine, call: Call) -> Value:
    return machine.allocate(_heap(machine), machine.size(call.args[0]), _MALLOC_ALIGN)


@model("calloc")
def _calloc(machine: Machine, call: Call) -> Value:
    return machine.allocate(Space.HEAP, machine.size(call.args[0]) * machine.size(call.args[1]), _MALLOC_ALIGN, True)


def _aligned(machine: Machine, align: Value, size: Value) -> Value:
    return machine.allocate(Space.HEAP, machine.size(size), max(machine.known(align) or 1, _MALLOC_ALIGN))


model("aligned_alloc memalign")(lambda machine, call: _aligned(machine, *call.args))
model("_ZnwmSt11align_val_t _ZnamSt11align_val_t")(lambda machine, call: _aligned(machine, *call.args[::-1]))


@model("posix_memalign")
def _posix_memalign(machine: Machine, call: Call) -> int:
    machine.store(call.args[0], PTR, _aligned(machine, *call.args[1:]))
    return 0


@model("realloc")
def _realloc(machine: Machine, call: Call) -> Value:
    old, size = call.args[0], machine.size(call.args[1])
    new = machine.allocate(Space.HEAP, size, _MALLOC_ALIGN)
    machine.copy(new, old, machine.smaller(size, machine.extent(old)), (None, None))
    machine.release(old, "host")
    return new


@model("free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t")
def _free(machine: Machine, call: Call) -> None:
    machine.release(call.args[0], "device" if machine.on_device else "host")


@model("memcpy memmove llvm.memcpy llvm.memmove")
def _memcpy(machine: Machine, call: Call) -> Value:
    machine.copy(call.args[0], call.args[1], machine.size(call.args[2]), (None, None), call.aligns)
    return call.args[0]


@model("memset llvm.memset")
def _memset(machine: Machine, call: Call) -> Value:
    machine.fill(call.args[0], call.args[1], machine.size(call.args[2]), None, call.aligns[0])
    return call.args[0]


@model("bzero explicit_bzero")
def _bzero(machine: Machine, call: Call) -> None:
    machine.fill(call.args[0], machine.integer(0), machine.size(call.args[1]))


@model(
    """vfprintf putchar putc fputc fflush fclose ferror clearerr fileno isatty
    clock difftime sleep usleep nanosleep getpid _ZNSt8ios_base4InitC1Ev
    __cxa_guard_abort _ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv omp_get_wtime
    close sysconf sched_yield cudaGraphSetConditional
    fegetround nan nanf _Z3nanPKc _Z4nanfPKc __mulsc3 __muldc3 __divsc3 __divdc3"""
)
def _harmless(machine: Machine, call: Call) -> None:
    return None


@model("__cxa_atexit atexit __cxa_thread_atexit at_quick_exit __cxa_at_quick_exit")
def _at_exit(machine: Machine, call: Call) -> int:
    machine.assume(AT_EXIT)
    return 0


@model("fesetround")
def _set_rounding(machine: Machine, call: Call) -> int:
    if machine.known(call.args[0]) != 0:
        machine.unsupported("floats are followed only when they round to the nearest, which `fesetround` changes")
    return 0


@model("perror open open64 access unlink remove rename mkdir system chdir")
def _takes_names(machine: Machine, call: Call) -> None:
    for name in call.args[: 1 + (call.title == "rename")]:
        machine.inspect_text(name)


model("pthread_mutex_init pthread_mutex_destroy")(lambda machine, call: 0)


@model("__fp_va_start")
def _start_list(machine: Machine, call: Call) -> None:
    """x86-64's list, with the registers used up, so that va_arg takes each value from the slots."""
    for at, type_, value in ((0, I32, machine.integer(48)), (4, I32, machine.integer(176)), (8, PTR, call.args[1])):
        machine.store(machine.moved(call.args[0], at), type_, value)


model("llvm.va_copy")(lambda machine, call: machine.copy(call.args[0], call.args[1], 24, (None, None)))


@model("memchr")
def _memchr(machine: Machine, call: Call) -> Value:
    length, text, letter = machine.size(call.args[2]), machine.text(call.args[0]), machine.known(call.args[1])
    if text is not None and letter is not None and (at := (text + b"\0").find(letter & 0xFF)) >= 0:
        length = machine.smaller(length, at + 1)  # it stops there
    machine.inspect(call.args[0], length)
    found = machine.moved(call.args[0], machine.guess(0, length - machine.positive(length)))
    return machine.maybe(found, null(machine), machine.positive(length))


@model("time")
def _time(machine: Machine, call: Call) -> None:
    if machine.known(call.args[0]) != 0:
        machine.fill(call.args[0], None, 8)


@model("gettimeofday clock_gettime getrusage")
def _clock(machine: Machine, call: Call) -> int:
    machine.fill(call.args[call.title != "gettimeofday"], None, 144 if call.title == "getrusage" else 16)
    return 0


@model("__errno_location")
def _errno(machine: Machine, call: Call) -> Value:
    place = machine.variable("__fp_errno")
    machine.fill(place, None, 4)
    return place


@model("__cxa_guard_acquire")
def _guard_acquire(machine: Machine, call: Call) -> int:
    return 1


@model("__cxa_guard_release")
def _guard_release(machine: Machine, call: Call) -> None:
    machine.store(call.args[0], I8, machine.integer(1))


@model("setjmp _setjmp __sigsetjmp")
def _setjmp(machine: Machine, call: Call) -> int:
    machine.fill(call.args[0], None, _JMP_BUF)
    return 0


model("longjmp _longjmp siglongjmp __longjmp_chk")(lambda machine, call: machine.abandon("`longjmp` is not followed"))


@model("exit _exit _Exit quick_exit")
def _exit(machine: Machine, call: Call) -> None:
    machine.stop(None if machine.known(call.args[0]) == 0 else "exits with an error")


@model("abort __assert_fail __assertfail _ZSt9terminatev llvm.trap llvm.debugtrap llvm.ubsantrap __cxa_pure_virtual")
def _abort(machine: Machine, call: Call) -> None:
    text = machine.text(call.args[0]) if "assert" in call.title else None
    message = f"fails the assertion `{text.decode(errors='replace')}`" if text else "aborts"
    if machine.on_device:
        machine.fail(message)
    machine.stop(message)
