"""The part of LLVM's C API that lowering needs. Handles are plain integers, and 0 is null."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, cast

import cffi

from fencepost.errors import UsageError

# Signatures as `result:arguments`: h handle, u unsigned, i int, q 64-bit, d double, s C string, p pointer, v void.
_SIGNATURES = {
    "h:": "ContextCreate CreatePassBuilderOptions",
    "h:h": """GetFirstFunction GetNextFunction GetFirstGlobal GetNextGlobal GetFirstBasicBlock GetNextBasicBlock
        GetFirstInstruction GetNextInstruction TypeOf GetElementType GetModuleDataLayout GetAllocatedType
        GetGEPSourceElementType GetCalledValue GetInitializer GlobalGetValueType GetReturnType GetSubprogram
        GetFirstUse GetNextUse GetUser GetTypeAttributeValue DIScopeGetFile CreateBuilderInContext GetNormalDest
        GetUnwindDest AliasGetAliasee Int64TypeInContext ValueAsMetadata GetFirstGlobalAlias GetNextGlobalAlias
        InstructionGetDebugLoc DILocationGetScope GetFirstDbgRecord GetNextDbgRecord DbgVariableRecordGetVariable""",
    "u:h": """GetValueKind GetTypeKind GetInstructionOpcode GetConstOpcode GetIntTypeWidth GetNumOperands CountParams
        CountIncoming GetAlignment GetICmpPredicate GetFCmpPredicate GetNumSuccessors GetNumArgOperands GetNSW
        GetVolatile GetAtomicRMWBinOp IsDeclaration GetLinkage IsGlobalConstant GetPointerAddressSpace GetNumIndices
        CountStructElementTypes GetVectorSize GetFunctionCallConv DISubprogramGetLine TypeIsSized GetNumClauses
        GetMDNodeNumOperands DILocationGetLine DILocationGetColumn GetNumMaskElements GetDINodeTag
        IsFunctionVarArg GetMetadataKind DITypeGetAlignInBits DITypeGetFlags DbgRecordGetKind""",
    "h:hu": "GetOperand GetParam GetIncomingValue GetIncomingBlock GetSuccessor StructGetTypeAtIndex "
    "GetAggregateElement GetSwitchCaseValue GetMetadata DbgVariableRecordGetValue",
    "u:hsu": "GetMDKindIDInContext",
    "u:hs": "GetNamedMetadataNumOperands",
    "v:hsp": "GetNamedMetadataOperands",
    "i:hu": "GetMaskValue",
    "q:h": "ConstIntGetSExtValue GetArrayLength2 GetEnumAttributeValue DITypeGetSizeInBits DITypeGetOffsetInBits",
    "q:hh": "ABISizeOfType StoreSizeOfType",
    "u:hh": "ABIAlignmentOfType",
    "q:hhu": "OffsetOfElement",
    "d:hp": "ConstRealGetDouble",
    "p:hp": "GetValueName2 DIFileGetFilename GetInlineAsmAsmString GetInlineAsmConstraintString "
    "GetStringAttributeValue GetRawDataValues DITypeGetName GetMDString",
    "p:h": "GetIndices GetStructName GetSection PrintValueToString GetErrorMessage",
    "h:sqsu": "CreateMemoryBufferWithMemoryRangeCopy",
    "u:hhp": "ParseBitcodeInContext2",
    "h:hshh": "RunPassesOnFunction",
    "u:sq": "GetEnumAttributeKindForName",
    "h:huu": "GetEnumAttributeAtIndex GetCallSiteEnumAttribute",
    "h:husu": "GetStringAttributeAtIndex",
    "h:hh": "MetadataAsValue",
    "v:hp": "GetMDNodeOperands",
    "v:hh": "PositionBuilderBefore",
    "h:hhhs": "BuildPtrToInt",
    "v:h": "ContextDispose DisposeBuilder DisposePassBuilderOptions",
}
_C_TYPES = {"h": "uintptr_t", "u": "unsigned", "i": "int", "q": "long long", "d": "double", "s": "const char *"}
_C_TYPES |= {"p": "void *", "v": "void"}

# Enumerations of llvm-c/Core.h, by position.
_OPCODES = """- ret br switch indirectbr invoke - unreachable add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem
    shl lshr ashr and or xor alloca load store getelementptr trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext
    ptrtoint inttoptr bitcast icmp fcmp phi call select - - va_arg extractelement insertelement shufflevector
    extractvalue insertvalue fence cmpxchg atomicrmw resume landingpad addrspacecast cleanupret catchret catchpad
    cleanuppad catchswitch fneg callbr freeze ptrtoaddr"""
_VALUE_KINDS = """argument block - - - function alias ifunc variable blockaddress expression array struct vector undef
    zero data data int float null token metadata asm instruction undef"""
_TYPE_KINDS = "void half float double fp80 fp128 fp128 label int function struct array ptr vector metadata - - - bfloat"
OPCODES, VALUE_KINDS, TYPE_KINDS = (dict(enumerate(names.split())) for names in (_OPCODES, _VALUE_KINDS, _TYPE_KINDS))
INT_PREDICATES = dict(enumerate(("eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"), 32))
ATOMIC_UPDATES = dict(enumerate(("exchange", "add", "sub", "and", "nand", "or", "xor", "smax", "smin", "umax", "umin")))
ATOMIC_UPDATES |= {11: "fadd", 12: "fsub", 13: "fmax", 14: "fmin", 15: "increment", 16: "decrement"}
EXTERNAL_LINKAGE, LOCAL_LINKAGES, OPTIONAL_LINKAGE = 0, (8, 9), 12
KERNEL_CONVENTION = 71
FUNCTION_INDEX = 2**32 - 1


class Llvm:
    """`llvm.GetOperand(...)` calls `LLVMGetOperand`."""

    def __init__(self, library: Path) -> None:
        self.ffi = cffi.FFI()
        self._signatures = {name: sig for sig, names in _SIGNATURES.items() for name in names.split()}
        self.ffi.cdef("void *dlopen(const char *, int); void *dlsym(void *, const char *); void free(void *);")
        self._libc = cast(Any, self.ffi.dlopen(None))
        self._library = self._libc.dlopen(bytes(library), os.RTLD_LAZY)
        if not self._library:
            raise UsageError(f"cannot load {library}")
        self._demangle = self._bind("__cxa_demangle", "p:shhh")
        self._length = self.ffi.new("size_t *")

    def _bind(self, symbol: str, signature: str) -> Any:
        arguments = ", ".join(_C_TYPES[letter] for letter in signature[2:]) or "void"
        address = self._libc.dlsym(self._library, symbol.encode())
        if not address:
            raise UsageError(f"this libLLVM has no {symbol}")
        return self.ffi.cast(f"{_C_TYPES[signature[0]]} (*)({arguments})", address)

    def __getattr__(self, name: str) -> Any:
        function = self._bind(f"LLVM{name}", self._signatures[name])
        setattr(self, name, function)
        return function

    def raw(self, getter: Callable[..., Any], handle: int) -> bytes:
        self._length[0] = 0
        start = getter(handle, self._length)
        return bytes(self.ffi.buffer(start, self._length[0])) if start else b""

    def text(self, getter: Callable[..., Any], handle: int) -> str:
        return self.raw(getter, handle).decode(errors="surrogateescape")

    def name(self, value: int) -> str:
        return self.text(self.GetValueName2, value)

    def string(self, start: Any) -> str:
        data = self.ffi.string(self.ffi.cast("char *", start)) if start else b""
        return bytes(data).decode(errors="replace")  # type: ignore[arg-type]

    def take(self, string: Any) -> str:
        """Reads and frees a string that the library allocated."""
        text = self.string(string)
        self._libc.free(string)
        return text

    def demangle(self, name: str) -> str:
        plain = self._demangle(name.encode(errors="replace"), 0, 0, 0) if name.startswith("_Z") else None
        if not plain and (found := re.match(r"_Z(\d+)", name)):  # libstdc++ does not know clang's newest forms
            return name[found.end() :][: int(found[1])]
        return self.take(plain) if plain else name

    def users(self, value: int) -> list[int]:
        return list(map(self.GetUser, chain(self.GetFirstUse(value), self.GetNextUse)))

    def operands(self, value: int) -> list[int]:
        return [self.GetOperand(value, i) for i in range(self.GetNumOperands(value))]

    def node_operands(self, node: int) -> list[int]:
        out = self.ffi.new("uintptr_t[]", self.GetMDNodeNumOperands(node))
        self.GetMDNodeOperands(node, out)
        return list(out)

    def attribute_kind(self, name: bytes) -> int:
        return int(self.GetEnumAttributeKindForName(name, len(name)))


def chain(first: int, step: Callable[[int], int]) -> Iterator[int]:
    while first:
        yield first
        first = step(first)


@cache
def load(library: Path) -> Llvm:
    return Llvm(library)
