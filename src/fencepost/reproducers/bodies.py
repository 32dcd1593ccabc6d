"""The code of a reproducer: a call of the entry on a witness, or one recorded launch."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fencepost.ir.labels import RANK, RANK_COUNT, STANDARD_INPUT, null_label, odd_label, size_label, string_in
from fencepost.ir.nodes import short_title
from fencepost.ir.tensors import DTYPES, parameter_types
from fencepost.record import describe
from fencepost.record.trace import Event
from fencepost.render.source import plain
from fencepost.reproducers.commands import Build
from fencepost.results import Argument, Finding, Signature

_AMPLE = 1 << 26  # bytes, behind a pointer whose length the fault does not depend on
_ASAN = "detect_leaks=0:allocator_may_return_null=1:protect_shadow_gap=0:verify_asan_link_order=0"
_ANY_POINTER = "struct AnyPointer { void* p; template <class T> operator T*() const { return (T*)p; } };"
_EMPTY_BLOCKS = """\
// AddressSanitizer lets a program use one byte of a block of none.
LINKAGE void* __real_calloc(size_t, size_t);
LINKAGE void* __wrap_calloc(size_t count, size_t size) {
  void* block = __real_calloc(count, size);
  if (!count || !size) __asan_poison_memory_region(block, 1);
  return block;
}
LINKAGE void* __wrap_malloc(size_t size) { return __wrap_calloc(size, 1); }"""
_FILES = """\
#include <sys/stat.h>
#include <unistd.h>
static void fencepost_write(const char* name, const char* bytes, size_t count) {
  FILE* file = fopen(name, "wb");
  if (!file || fwrite(bytes, 1, count, file) != count || fclose(file)) perror(name), exit(2);
}"""
_ALLOCATORS = {"managed": "cudaMallocManaged", "pinned": "cudaMallocHost"}


class NotWritten(Exception):
    """The message says why."""


class Body(NamedTuple):
    lines: list[str]  # that follow the user's source
    unset: list[str]  # inputs of the witness that the program cannot be given


def _literal(text: str) -> str:
    data = text.encode(errors="surrogateescape")
    return '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'


def _number(value: float) -> str:
    return str(value) + ("ull" if value >= 2**63 else "") if value > -(2**63) else f"({value + 1} - 1)"


def _callable(title: str) -> str:
    name = title.replace("(anonymous namespace)::", "")
    if not re.fullmatch(r"[\w:<>, *&()-]+", name):
        raise NotWritten(f"`{title}` cannot be named from another function")
    return name


def _program(build: Build, helpers: list[str], statements: list[str], unset: list[str]) -> Body:
    linkage = "" if build.is_c else 'extern "C" '
    headers = ["stdio.h", "stdlib.h", "string.h", *["cuda_runtime.h"] * build.uses_cuda]
    if build.on_host:
        helpers = [*helpers, f'{linkage}const char* __asan_default_options(void) {{ return "{_ASAN}"; }}']
    if build.wraps_malloc:
        headers.append("sanitizer/asan_interface.h")
        helpers += _EMPTY_BLOCKS.replace("LINKAGE ", linkage).splitlines()
    ending = ["return 0;"]
    if build.uses_cuda:
        ending = [
            "cudaError_t error = cudaDeviceSynchronize();",
            "if (error == cudaSuccess) error = cudaGetLastError();",
            'if (error != cudaSuccess) fprintf(stderr, "%s\\n", cudaGetErrorString(error));',
            "return error != cudaSuccess;",
        ]
    head = (
        f"{linkage}int __wrap_main(void) {{  // runs in place of the program's main"
        if build.wraps_main
        else "int main(void) {"
    )
    after = [*(f"#include <{name}>" for name in headers), "", *helpers, *[""] * bool(helpers), head]
    return Body([*after, *(f"  {line}" for line in (*statements, *ending)), "}"], unset)


def of_entry(finding: Finding, signature: Signature, build: Build) -> Body:
    left, helpers, statements = dict(finding.witness), list[str](), list[str]()
    linkage = "" if build.is_c else 'extern "C" '
    statements += _files(finding.files, helpers)
    if finding.command is not None:
        words = ["program", *finding.command]
        helpers.append(f"{linkage}int __real_main(int, char**);")
        statements += [f"static char word{n}[] = {_literal(word)};" for n, word in enumerate(words)]
        statements.append(f"char* words[] = {{{''.join(f'word{n}, ' for n in range(len(words)))}NULL}};")
        statements.append(f"__real_main({len(words)}, words);")
        left = {
            name: n
            for name, n in left.items()
            if not re.match(r"(strlen\()?argv\[", name) and name != signature.arguments[0].name
        }
    elif signature.function == "main":
        helpers.append(f"{linkage}int __real_main(void);")
        statements.append("__real_main();")
    else:
        values = [_argument(argument, finding, left, build, statements) for argument in signature.arguments]
        call = f"{_callable(signature.function)}({', '.join(values)});"
        helpers += [_ANY_POINTER] * any("AnyPointer" in line for line in (call, *statements))
        refused = 'catch (const c10::Error& refusal) { fprintf(stderr, "%s\\n", refusal.what_without_backtrace()); }'
        statements += [f"try {{ {call} }}", refused] if build.uses_torch else [call]
    if build.uses_torch:
        helpers.insert(0, "#include <ATen/ATen.h>")
        statements.insert(
            0, 'setenv("PYTORCH_NO_CUDA_MEMORY_CACHING", "1", 1);  // a sanitizer cannot see inside the pool'
        )
    if build.ranks:  # all of them run
        left = {name: n for name, n in left.items() if name not in (RANK, RANK_COUNT)}
        if finding.command is None and signature.function != "main":
            statements[:0] = ["MPI_Init(NULL, NULL);"]
            statements.append("MPI_Finalize();")
    if (chosen := left.pop("rand()", None)) is not None:
        helpers.append(f"{linkage}int rand(void){' throw()' * (not build.is_c)} {{ return {chosen}; }}")
    if "harness" in build.recipe.needs:
        helpers += _harness(left, build)
    return _program(build, helpers, statements, [f"{name}={value}" for name, value in left.items()])


def _files(files: dict[str, bytes], helpers: list[str]) -> list[str]:
    """They are made in a new folder, so that no file of the user's is overwritten."""
    if any(os.path.isabs(name) or ".." in Path(name).parts for name in files):
        raise NotWritten("it needs other contents in a file outside the working folder")
    if not files:
        return []
    helpers += _FILES.splitlines()
    statements = ['char folder[] = "fencepost-XXXXXX";', "if (!mkdtemp(folder) || chdir(folder)) return 2;"]
    folders = dict.fromkeys(str(folder) for name in files for folder in reversed(Path(name).parents[:-1]))
    statements += [f"mkdir({_literal(folder)}, 0777);" for folder in folders]
    for name, data in files.items():
        statements.append(
            f"fencepost_write({_literal(name)}, {_literal(data.decode('ascii', 'surrogateescape'))}, {len(data)});"
        )
    if STANDARD_INPUT in files:
        statements.append(f'if (!freopen({_literal(STANDARD_INPUT)}, "r", stdin)) return 2;')
    return statements


def _allocation(name: str, size: object, build: Build) -> str:
    if build.uses_cuda and not (build.on_host and size != "bytes"):
        return f"void* {name} = NULL; cudaMallocManaged(&{name}, {size}, cudaMemAttachGlobal);"
    return f"void* {name} = calloc({size}, 1);"


def _argument(
    argument: Argument, finding: Finding, left: dict[str, int | float], build: Build, statements: list[str]
) -> str:
    name, local = argument.name, re.sub(r"\W", "_", f"arg_{argument.name}")
    if argument.kind in ("int", "float"):
        return f"/*{local[4:]}*/ {_number(left.pop(name, 1))}"
    if left.pop(null_label(name), 0):
        return "NULL"
    if argument.parts:
        return "&" * (argument.kind == "address") + _object(argument, local, finding, left, build, statements)
    each, odd = left.pop(f"each({name})", 0), left.pop(odd_label(name), None)
    if argument.kind == "ptr":
        count = left.pop(f"len({name})", _AMPLE // argument.element)
        statements.append(_allocation(local, count * argument.element, build))
        for value, first, step in ((each, 0, "i++"), (odd, 1, "i += 2")):
            if value is None or not (value or first) or argument.element > 8:
                continue
            type_ = "long long" if isinstance(value, int) else "float" if argument.element == 4 else "double"
            statements.append(f"{{ {type_} each = {_number(value)}; for (size_t i = {first}; i < {count}; {step})")
            statements.append(f"    memcpy((char*){local} + i * {argument.element}, &each, {argument.element}); }}")
        return local if build.is_c else f"AnyPointer{{{local}}}"
    if argument.kind == "other":
        raise NotWritten(f"the parameter `{name}` is an object; check through a harness that makes one")
    for key in [key for key in left if key.startswith(f"{name}.")]:
        del left[key]
    if (shape := finding.tensors.get(name)) is None:
        return "std::nullopt"
    sizes, strides = (", ".join(map(str, numbers)) for numbers in (shape.sizes, shape.strides))
    device = "at::kCUDA" if shape.on_device and build.uses_cuda else "at::kCPU"
    options = f"at::device({device}).dtype(at::ScalarType({shape.dtype}) /*{DTYPES[shape.dtype].name}*/)"
    statements.append(
        f"auto {local} = at::empty_strided({{{sizes}}}, {{{strides}}}, {options}).fill_({_number(each)});"
    )
    if odd is not None:
        statements.append(f"{local}.as_strided({{{shape.extent // 2}}}, {{2}}, 1).fill_({_number(odd)});")
    return local


def _object(
    argument: Argument, local: str, finding: Finding, left: dict[str, int | float], build: Build, statements: list[str]
) -> str:
    statements.append(f"{_callable(argument.spelling)} {local}{' = {0}' if build.is_c else '{}'};")
    for part in argument.parts:
        member = local + part.name.removeprefix(argument.name).replace("->", ".")
        if part.kind == "string":
            statements.append(f"{member} = {_literal(string_in(left, part.name))};")
            for key in [key for key in left if key == size_label(part.name) or key.startswith(f"{part.name}==")]:
                del left[key]
        elif part.kind == "vector":
            count, each = left.pop(size_label(part.name), None), _number(left.pop(f"each({part.name})", 0))
            statements += [f"{member}.reserve({_AMPLE // part.element});"] * (count is None)
            statements.append(f"{member}.resize({count or 0}, {each});")
            if (odd := left.pop(odd_label(part.name), None)) is not None:
                statements.append(f"for (size_t i = 1; i < {member}.size(); i += 2) {member}[i] = {_number(odd)};")
        elif part.kind == "ptr":
            statements.append(f"{member} = {_argument(part, finding, left, build, statements)};")
        else:
            statements.append(f"{member} = (__typeof__({member})){_number(left.pop(part.name, 0))};")
    return local


def _harness(left: dict[str, int | float], build: Build) -> Iterator[str]:
    between = _number(left.pop("fencepost_between()", 0))
    yield "long long fencepost_any(const char* name, long long lo, long long hi) {"
    for name in [name for name in left if "@" not in name and name not in ("multiProcessorCount", "totalGlobalMem")]:
        yield f"  if (!strcmp(name, {_literal(name)})) return {_number(left.pop(name))};"
    yield from ("  return lo;", "}")
    yield "long long fencepost_between(long long lo, long long hi) {"
    yield f"  return {between} < lo ? lo : {between} > hi ? hi : {between};\n}}"
    yield f"void* fencepost_buffer(size_t bytes) {{ {_allocation('p', 'bytes', build)} return p; }}"
    yield "void fencepost_discard(void) { exit(0); }"


def of_launch(event: Event, title: str, build: Build) -> Body:
    """The buffers hold zeros."""
    if event.args is None:
        raise NotWritten("the runtime refused the launch before its arguments were recorded")
    statements = []
    for n, (size, kind, _, _) in enumerate(event.buffers):
        allocator = _ALLOCATORS.get(kind, "cudaMalloc")
        statements.append(f"char* buffer{n}; {allocator}(&buffer{n}, {size}); cudaMemset(buffer{n}, 0, {size});")
    statements += [
        f"cudaFree{'Host' * (b.kind == 'pinned')}(buffer{n});" for n, b in enumerate(event.buffers) if b.freed
    ]
    for n, (data, text) in enumerate(zip(event.args, describe.arguments(event), strict=True)):
        pointers = [pointer for pointer in event.pointers if pointer.argument == n]
        if len(data) == 8 and pointers:
            statements.append(f"char* arg{n} = buffer{pointers[0].buffer} + {pointers[0].offset};")
            continue
        statements.append(f"alignas(16) unsigned char arg{n}[] = {{{', '.join(map(str, data))}}};  // {plain(text)}")
        statements += [f"*(char**)(arg{n} + {p.at}) = buffer{p.buffer} + {p.offset};" for p in pointers]
    overload = (
        f"(void (*)({_callable(', '.join(parameter_types(title)))}))"
        if parameter_types(title) and "<" not in short_title(title)
        else ""
    )
    grid, block = (", ".join(map(str, sizes)) for sizes in (event.grid, event.block))
    name = _callable(short_title(title.replace("(anonymous namespace)::", "")))
    launcher = "cudaLaunchCooperativeKernel" if "Cooperative" in event.api else "cudaLaunchKernel"
    statements.append(f"const void* kernel_address = (const void*){overload}{name};")
    if event.shared and not any(error.relation == "refused" for error in event.errors):
        statements.append(
            f"cudaFuncSetAttribute(kernel_address, cudaFuncAttributeMaxDynamicSharedMemorySize, {event.shared});"
        )
    statements.append(f"void* args[] = {{{''.join(f'&arg{n}, ' for n in range(len(event.args)))}NULL}};")
    statements.append(f"{launcher}(kernel_address, dim3({grid}), dim3({block}), args, {event.shared}, 0);")
    return _program(build, [], statements, [])
