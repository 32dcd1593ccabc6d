"""Contracts of library functions."""

import ctypes
import importlib
import pkgutil
import re

from fencepost.ir.nodes import Program, link_name
from fencepost.models import algorithms, formatting, streams, torch
from fencepost.models.machine import MODELS, Call, Machine, Model

__all__ = ["Call", "Machine", "Model", "find"]

for _module in pkgutil.iter_modules(__path__):  # each registers its models
    importlib.import_module(f"{__name__}.{_module.name}")

# Libraries whose functions read or write buffers. Passing over one of them could hide a fault.
_TOUCHES_BUFFERS = re.compile(
    r"cu(da|blas|dnn|rand|sparse|fft|solver)?[A-Z]|nccl|npp[is][A-Z]|nvjpeg[A-Z]|"
    r"(__)?(str|stp|wcs|w?mem|v?sn?printf)|llvm\.|__cuda|"
    r"(p?read|p?write|recv|send|f?gets|qsort|bsearch|mremap|_?longjmp|_?setjmp|pthread_create|bcopy)$|"
    r"(p?(read|write)v2?|mbsn?r?towcs|fgetws|v?swprintf|iconv|q?[ef]cvt_r|q?gcvt|memccpy|get(pw|gr)\w+_r)$|"
    r"gz(f?read|f?write|gets)|(un)?compress2?$|(in|de)flate$|BZ2_|LZ4_|ZSTD_|png_(read|write)_(rows?|image)|"
    r"jpeg_(read|write)_scanlines|TIFF(Read|Write)|H5D(read|write)|nc_(get|put)_var|fftw[fl]?_execute|LAPACKE_|"
    r"gl(Tex(Sub)?Image|(Read|Draw)Pixels|Buffer(Sub)?Data)|"
    r"__kmpc_fork|GOMP_|cblas_|MPI_|_ZNSt6thread15_M_start_thread|pthread_mutex_(un)?lock|"
    r"_ZNK?S[tido]\w*EPK?c[lm]"  # a member of the C++ library that is given characters and their count
)
_SYSTEM = re.compile(r"_ZN?K?S[tsiod]|nvml[A-Z]|omp_")
_C_LIBRARY = ctypes.CDLL("libc.so.6")
# NVTX's header defines these, and calls a profiler through a table.
_ANNOTATION = re.compile(
    r"(_ZL?\d+)?nvtx(Domain)?((Mark|RangePush|RangeStart|Name[A-Z]\w+?)(A|W|Ex)|RangePop|RangeEnd)"
)
# Writing to a C++ stream changes nothing that the program indexes with.
_STREAM_OUTPUT = re.compile(
    r"_ZNSolsE|_ZNSo(9_M_insert|3put|5flush)|_ZSt16__ostream_insert|_ZStlsI(?!.*string_view).*basic_ostream|"
    r"_ZSt(4endl|4ends|5flush)I"
)


def find(program: Program, symbol: str) -> Model | None:
    """The model for a function; None if its own body is to be run."""
    name = link_name(symbol).replace("__cudaCDP2", "cuda")  # the runtime, as kernels call it
    if _STREAM_OUTPUT.match(name):
        return streams.insert
    stem = ".".join(name.split(".")[:2]) if re.match(r"llvm\.(?!nvvm)", name) else re.sub(r"_(v2|ptsz|ptds)$", "", name)
    if _ANNOTATION.match(name):
        return lambda machine, call: machine.assume("NVTX's annotations do nothing")
    if found := formatting.find(name):
        return found
    function = program.function(symbol)
    if torch.NAMESPACE.match(name) and not (function and function.place and function.place.in_user_code):
        return torch.find(program.title(symbol), function is not None)
    if function and algorithms.is_run_as_written(name, function.title):
        return None
    if function and (stem not in MODELS or (function.place and function.place.in_user_code)):
        return None
    if re.match(r"_ZSt\d+__throw_|_ZSt\d+__glibcxx_assert_fail", name):
        return MODELS["__cxa_bad_cast"]
    if stem in MODELS or _TOUCHES_BUFFERS.match(name):
        return MODELS.get(stem) or _unmodelled
    return _of_the_system if _is_of_the_system(name) else _unknown


def _is_of_the_system(name: str) -> bool:
    """Those that load code are not, since that code may be the user's."""
    return bool(_SYSTEM.match(name)) or (
        name.isidentifier() and not name.startswith("dl") and hasattr(_C_LIBRARY, name)
    )


def is_modelled(symbol: str) -> bool:
    """Whether it belongs to a library that is known here, so that no file of the user's has to define it."""
    name = link_name(symbol)
    return name in MODELS or bool(_TOUCHES_BUFFERS.match(name) or _STREAM_OUTPUT.match(name))


def _unmodelled(machine: Machine, call: Call) -> None:
    machine.unsupported(f"`{call.title}` has no model")
    machine.clobber(call.args)


def _unknown(machine: Machine, call: Call) -> None:
    machine.assume(f"`{call.title}` has no body here: it is taken to be safe and to free nothing (add its source file)")
    machine.clobber(call.args)
    _may_throw(machine, call)


def _of_the_system(machine: Machine, call: Call) -> None:
    machine.assume(f"`{call.title}` has no body here: it is taken to be safe and to free nothing")
    machine.clobber(call.args, by_system=True)
    if "(" in call.title:  # of the C++ library
        _may_throw(machine, call)


def _may_throw(machine: Machine, call: Call) -> None:
    """Of a function with no body. One that never returns is likely to throw, so nothing is assumed of it."""
    if machine.may_be_caught:
        if machine.never_returns:
            machine.unsupported(f"`{call.title}` may throw, and its handler is not followed")
        else:
            machine.assume("a function with no body throws nothing")
