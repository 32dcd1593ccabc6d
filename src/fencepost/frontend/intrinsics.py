"""Calls and inline assembly that are operations of the IR rather than functions."""

import re
from typing import Any, NamedTuple

from fencepost.frontend.module import NotLowered
from fencepost.ir.nodes import STRICT, VOID, Access, Type


class Known(NamedTuple):
    op: str
    info: Any = None
    keep: slice = slice(None)  # the arguments that become operands
    order: tuple[int, ...] = ()  # or these, where their order changes


_NONE, _FIRST, _LAST = slice(0), slice(1), slice(-1, None)
_REGISTERS = {"tid": "thread", "ctaid": "block", "ntid": "block_size", "nctaid": "grid_size"}
_BUILTINS = {"threadIdx": "thread", "blockIdx": "block", "blockDim": "block_size", "gridDim": "grid_size"}
_INTEGER = {"min": "smin", "llmin": "smin", "max": "smax", "llmax": "smax", "ullmin": "umin", "ullmax": "umax"}
_INTEGER |= {n: n for n in ("smin", "smax", "umin", "umax", "abs", "bswap", "fshl", "fshr", "mulhi", "umulhi")}
_INTEGER |= {"labs": "abs", "llabs": "abs", "ctlz": "clz", "clz": "clz", "clzll": "clz", "cttz": "ctz"}
_INTEGER |= {"ctpop": "popcount", "popc": "popcount", "popcll": "popcount", "ffs": "ffs", "ffsll": "ffs"}
_INTEGER |= {"brev": "reverse", "brevll": "reverse", "bitreverse": "reverse", "mul24": "mul24", "umul24": "umul24"}
_INTEGER |= {"mul64hi": "mulhi", "umul64hi": "umulhi"}
_UNARY = ("abs", "clz", "ctz")
_FLOAT = {"minnum": "fmin", "maxnum": "fmax", "fmuladd": "fma", "nearbyint": "rint", "roundeven": "rint"}
_MATH = """fmin fmax fabs floor ceil trunc round rint sqrt fma fmod exp exp2 exp10 expm1 log log2 log10 log1p pow
    tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc rsqrt cbrt hypot copysign tgamma lgamma saturate
    sin cos remainder fdim ldexp scalbn powi nextafter lround llround lrint llrint ilogb logb"""
_FLOAT |= {name: name for name in _MATH.split()}
_OTHER_MATH = re.compile(
    r"([jy][01n]|gamma|drem|significand|scalb(ln)?|nexttoward|pow10|finite|__(isinf|isnan|finite))[fl]?"
)
_IGNORED = re.compile(
    r"llvm\.(dbg|assume|experimental\.noalias|invariant|prefetch|stackrestore|va_end|nvvm\.nanosleep)"
    r"|llvm\.nvvm\.cp\.async\.(commit|wait)\."
)
_PURE = re.compile(
    r"llvm\.(is\.fpclass|stacksave|readcyclecounter|(minimum|maximum|frexp|modf|sincos|[us](add|sub)\.sat)\.|nvvm\.("
    r"read\.ptx\.sreg|tex\.|tld4|(add|mul|div|fma|rcp|sqrt|rsqrt|ex2|lg2|sin|cos|fmin|fmax|fabs|saturate)\.|prmt|"
    r"[a-z]+2[a-z0-9]+\.|fns|idp[24]a|match\.|redux\.|mma\.|wmma\.\w+\.mma|sad\.))"
)
_ON_VECTORS = re.compile(r"llvm\.(x86\.|(?!nvvm|masked|vp|experimental)[\w.]+\.v\d+(i|b?f)\d+$)")
# The two halves of a grid's barrier in cooperative groups, which spin on memory of the driver's.
_GRID_BARRIER = re.compile(r"_ZN18cooperative_groups.*7detailsL?\d+sync_grids_(arrive|wait)E")


def lookup(name: str, types: list[Type], is_declaration: bool) -> Known | None:
    """`types` holds the result's type, then the arguments'."""
    if found := re.match(r"_ZN\d+__cuda_builtin_(\w+)_t17__fetch_builtin_([xyz])Ev", name):
        return Known("special", (_BUILTINS[found[1]], "xyz".index(found[2])), _NONE)
    if found := _GRID_BARRIER.match(name):
        return Known("barrier", "block_grid", _NONE) if found[1] == "wait" else Known("opaque", name, _NONE)
    if not is_declaration:
        return None
    if name.startswith("llvm.nvvm.") and (known := _nvvm(name.removeprefix("llvm.nvvm."), types)):
        return known
    if name.startswith("llvm.") and (known := _generic(name)):
        return known
    if name == "__nvvm_reflect":
        return Known("opaque", name, _NONE)
    if _ON_VECTORS.match(name) and all(t.kind != "ptr" for t in types):
        return Known("nothing") if types[0] is VOID else Known("opaque", "vector arithmetic", _NONE)
    if any(t.kind in ("ptr", "pack") for t in types):
        return None
    return _arithmetic(name, types)


def _generic(name: str) -> Known | None:
    if _IGNORED.match(name):
        return Known("nothing")
    if _PURE.match(name):
        return Known("opaque", name, _NONE)
    if name.startswith("llvm.lifetime."):
        return Known("begin" if ".start" in name else "end", keep=_LAST)
    if name.startswith(("llvm.expect", "llvm.threadlocal.address", "llvm.launder", "llvm.ptr.annotation")):
        return Known("copy", keep=_FIRST)
    if name.startswith("llvm.is.constant"):
        return Known("special", ("zero", 0), _NONE)
    if found := re.match(r"llvm\.([us])(add|sub|mul)\.with\.overflow\.i", name):
        return Known("checked", (found[2], found[1] == "s"))
    return None


def _nvvm(name: str, types: list[Type]) -> Known | None:
    if found := re.fullmatch(r"read\.ptx\.sreg\.(n?tid|n?ctaid)\.([xyz])", name):
        return Known("special", (_REGISTERS[found[1]], "xyz".index(found[2])))
    if name in ("read.ptx.sreg.laneid", "read.ptx.sreg.warpsize"):
        return Known("special", ("lane" if "lane" in name else "warp_size", 0))
    if found := re.match(r"(?:barrier0\.|barrier\.cta\.red\.)(popc|and|or)", name):
        return Known("vote", f"block_{found[1]}", _LAST)
    if re.fullmatch(r"barrier0|barrier\.cta\.sync\.(aligned\.)?all", name):
        return Known("barrier", "block", _NONE)
    if re.fullmatch(r"barrier\.cta\.(sync|arrive)\.(aligned\.)?count", name):
        return Known("barrier", "partial", _NONE)
    if name == "bar.warp.sync":
        return Known("barrier", "warp", _NONE)
    if name.startswith(("membar", "fence")):
        return Known("barrier", "fence", _NONE)
    if found := re.fullmatch(r"shfl\.(?:sync\.)?(idx|up|down|bfly)\.[if]32", name):
        return Known("shuffle", found[1], slice(-3, None))
    if found := re.fullmatch(r"vote\.(all|any|uni|ballot)(\.sync)?", name):
        return Known("vote", found[1], order=(1, 0) if found[2] else (0,))
    if re.fullmatch(r"match\.any\.sync\.i(32|64)", name):
        return Known("vote", "match", order=(1, 0))
    if found := re.fullmatch(r"redux\.sync\.(add|u?min|u?max)", name):
        return Known("vote", f"lanes_{found[1]}")
    if name == "activemask":
        return Known("vote", "active")
    if name.startswith(("ldg.", "ldu.")):
        return Known("load", Access(types[0].size, is_global=True), _FIRST)
    if name.startswith("atomic.cas."):
        return Known("atomic", Access(types[0].size, update="compare"), order=(0, 2, 1))
    if found := re.match(r"atomic\.(?:load\.)?(add|exch|max|min|inc|dec|and|or|xor)\.", name):
        update = {"exch": "exchange", "inc": "increment", "dec": "decrement", "max": "other", "min": "other"}
        kind = "fadd" if types[0].kind == "float" else update.get(found[1], found[1])
        return Known("atomic", Access(types[0].size, update=kind))
    return None


def _arithmetic(name: str, types: list[Type]) -> Known | None:
    stem = name.split(".")[1] if name.startswith("llvm.") else name.removeprefix("__nv_")
    if all(t.kind == "int" for t in types):
        if stem in _INTEGER and (stem != name or "abs" in name):
            return Known("integer", _INTEGER[stem], _FIRST if _INTEGER[stem] in _UNARY else slice(None))
    elif len(types) > 1:
        if re.fullmatch(r"(float|double|u?int|longlong)_as_(float|double|u?int|longlong)", stem):
            return Known("extract", 0)
        if found := re.fullmatch(r"(?:float|double)2(u?)(?:int|ll)_r([nzud])", stem):
            mode = {"n": "rint", "z": "trunc", "u": "ceil", "d": "floor"}[found[2]]
            return Known("ftoi", f"{'unsigned' if found[1] else 'signed'} {mode}")
        if found := re.fullmatch(r"(u?)(?:int|ll)2(?:float|double)_rn", stem):
            return Known("itof", "unsigned" if found[1] else "signed")
        if found := re.fullmatch(r"[fd](add|sub|mul|div)_rn", stem):
            return Known("float", STRICT + found[1])
        stem = stem.removeprefix("fast_")
        base = _FLOAT.get(stem) or (_FLOAT.get(stem[:-1]) if stem[-1] in "fl" else None)
        if base in ("lround", "llround", "lrint", "llrint"):
            return Known("ftoi", f"signed {base.lstrip('l')}")
        if base:
            return Known("float", base) if types[0].kind == "float" else Known("opaque", name, _NONE)
    return Known("opaque", name, _NONE) if name.startswith("__nv_") or _OTHER_MATH.fullmatch(name) else None


def host_assembly(text: str, constraints: str) -> Known:
    """Only a compiler barrier, and questions to the processor, are understood."""
    if re.fullmatch(r"\s*(cpuid|xgetbv|rdtscp?)[\s;]*", text) and "*" not in constraints:
        return Known("opaque", "inline assembly", _NONE)
    if text.strip(" \t\n;") or "*" in constraints or "=" in constraints:
        raise not_understood(text)
    return Known("nothing")


def not_understood(assembly: str) -> NotLowered:
    return NotLowered(f"the inline assembly `{' '.join(assembly.split())[:60]}`")
