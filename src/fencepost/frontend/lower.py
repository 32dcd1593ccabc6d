"""Turns one LLVM function into the IR."""

import re
from collections.abc import Callable
from typing import Any

from fencepost.frontend import intrinsics, ptx
from fencepost.frontend.idioms import Idioms
from fencepost.frontend.llvm import (
    ATOMIC_UPDATES,
    FUNCTION_INDEX,
    INT_PREDICATES,
    KERNEL_CONVENTION,
    OPCODES,
    OPTIONAL_LINKAGE,
    chain,
)
from fencepost.frontend.module import Module, NotLowered
from fencepost.frontend.simd import Vectors
from fencepost.frontend.variables import Variables
from fencepost.ir.nodes import (
    ARRAY_SIZE,
    I1,
    I64,
    ON_PURPOSE,
    PTR,
    QUICK,
    REST,
    VOID,
    Access,
    Block,
    Call,
    Const,
    Function,
    Image,
    Instr,
    Operand,
    Param,
    Phi,
    Slot,
    Symbol,
    Type,
)

STUB = "__device_stub__"
_RENAMED = {"fptrunc": ("float", "convert"), "fpext": ("float", "convert"), "fneg": ("float", "neg")}
_RENAMED |= {f"f{name}": ("float", name) for name in ("add", "sub", "mul", "div")} | {"frem": ("float", "fmod")}
_RENAMED |= {"sitofp": ("itof", "signed"), "uitofp": ("itof", "unsigned")}
_RENAMED |= {"fptosi": ("ftoi", "signed"), "fptoui": ("ftoi", "unsigned")}
_PLAIN = {"sdiv", "udiv", "srem", "urem", "lshr", "ashr", "and", "or", "xor", "trunc", "zext", "sext"}
_RING = {"add", "sub", "mul", "shl"}
_PLAIN |= {"ptrtoint", "inttoptr", *_RING}
_NO_OTHER_CLEANUP = "unreachable"  # clang's default, where the cases list all ways on after a scope's end


def lower(module: Module, name: str) -> Function:
    handle = module.functions[name]
    _prepare(module, handle)
    return Lowering(module, handle).function(name)


def _prepare(module: Module, function: int) -> None:
    """Promotes scalars to registers and puts loops in normal form. Neither removes an access that can fail."""
    llvm = module.llvm
    builder = llvm.CreateBuilderInContext(module.context)
    for instr in list(chain(llvm.GetFirstInstruction(llvm.GetFirstBasicBlock(function)), llvm.GetNextInstruction)):
        if OPCODES[llvm.GetInstructionOpcode(instr)] == "alloca" and _address_is_stored(module, instr):
            # Promotion would hide a use of this variable after its scope; any other use of the address prevents it.
            llvm.PositionBuilderBefore(builder, llvm.GetNextInstruction(instr))
            llvm.BuildPtrToInt(builder, instr, llvm.Int64TypeInContext(module.context), b"")
    llvm.DisposeBuilder(builder)
    options = llvm.CreatePassBuilderOptions()
    error = llvm.RunPassesOnFunction(function, b"mem2reg,loop-simplify,lcssa", 0, options)
    llvm.DisposePassBuilderOptions(options)
    if error:
        raise RuntimeError(f"LLVM's passes failed on {llvm.name(function)}")


def _address_is_stored(module: Module, alloca: int) -> bool:
    llvm = module.llvm
    users = llvm.users(alloca)
    return any(OPCODES[llvm.GetInstructionOpcode(u)] == "store" and llvm.GetOperand(u, 0) == alloca for u in users)


# `stream << manipulator`, whose model passes over the call. Only the standard ones can be left to it.
_APPLIES = re.compile("_ZNSolsEPF|_ZNSirsEPFRSi")
_GLOBAL_SPACE = 1  # of NVPTX, to which `__ldg` casts its pointer


class Lowering:
    def __init__(self, module: Module, handle: int) -> None:
        self.module, self.llvm, self.handle = module, module.llvm, handle
        self.registers: dict[int, int] = {}
        handles = chain(self.llvm.GetFirstBasicBlock(handle), self.llvm.GetNextBasicBlock)
        self.blocks = {b: Block(i) for i, b in enumerate(handles)}
        self.block = next(iter(self.blocks.values()))
        self.current, self.idioms, self.variables = 0, Idioms(module), Variables(module, handle)
        self.vectors = Vectors(self)
        self.rest: int | None = None
        self.after_last_call: set[Block] = set()
        self.align = self.llvm.attribute_kind(b"align")

    def function(self, name: str) -> Function:
        llvm, module = self.llvm, self.module
        params = [self._param(i) for i in range(llvm.CountParams(self.handle))]
        if module.side == "host" and llvm.IsFunctionVarArg(llvm.GlobalGetValueType(self.handle)):
            params.append(REST)
            self.rest = self.register(0)
        for handle, block in self.blocks.items():
            for instruction in chain(llvm.GetFirstInstruction(handle), llvm.GetNextInstruction):
                self.block, self.current = block, instruction
                self._instruction(OPCODES.get(llvm.GetInstructionOpcode(self.current), "-"))
        bound = llvm.GetStringAttributeAtIndex(self.handle, FUNCTION_INDEX, b"nvvm.maxntid", 12)
        return Function(
            name,
            llvm.demangle(llvm.name(self.handle)),
            params,
            module.type(llvm.GetReturnType(llvm.GlobalGetValueType(self.handle))),
            list(self.blocks.values()),
            module.function_place(self.handle),
            int(llvm.text(llvm.GetStringAttributeValue, bound).split(",")[0]) if bound else None,
            is_kernel=llvm.GetFunctionCallConv(self.handle) == KERNEL_CONVENTION,
            is_stub=STUB in name,
        )

    def _param(self, index: int) -> Param:
        llvm = self.llvm
        value = llvm.GetParam(self.handle, index)
        self.register(value)
        byval = llvm.GetEnumAttributeAtIndex(self.handle, index + 1, llvm.attribute_kind(b"byval"))
        align = llvm.GetEnumAttributeAtIndex(self.handle, index + 1, self.align)
        copied = self.module.size(llvm.GetTypeAttributeValue(byval)) if byval else 0
        name = llvm.name(value) or f"arg{index + 1}"
        return Param(name, self.module.type_of(value), copied, llvm.GetEnumAttributeValue(align) if align else 1)

    def register(self, value: int) -> int:
        return self.registers.setdefault(value, len(self.registers))

    def operand(self, value: int) -> Operand:
        if self.module.kind(value) in ("instruction", "argument"):
            return self.register(value)
        found = self.module.constant(value)
        return self._assembled(found.type, found.value) if isinstance(found.value, Image) else found

    def _assembled(self, type_: Type, image: Image) -> Operand:
        """The addresses in a constant, such as a pointer to a member function, are put in by instructions."""
        whole: Operand = Const(type_, Image(image.data))
        for at, symbol in image.addresses:
            whole = self.temporary("insert", type_, (whole, Const(PTR, symbol)), type_, (at, PTR))
        return whole

    def emit(self, op: str, values: list[int], info: Any = None, targets: tuple[Block, ...] = ()) -> Instr:
        type_ = self.module.type_of(self.current)
        if op == "float" and info in ("div", "sqrt") and self.module.has_fast_math:
            info = QUICK + info
        source = self.module.type_of(values[0]) if values else VOID
        dest = None if type_ is VOID else self.register(self.current)
        args = tuple(map(self.operand, values))
        instr = Instr(op, dest, type_, args, info, source, self.module.place(self.current), targets)
        self.block.body.append(instr)
        return instr

    def temporary(self, op: str, type_: Type, args: tuple[Operand, ...], source: Type, info: Any = None) -> int:
        dest = self.register(-len(self.registers) - 1)
        self.block.body.append(Instr(op, dest, type_, args, info, source, self.module.place(self.current)))
        return dest

    def _instruction(self, opcode: str) -> None:
        values = self.llvm.operands(self.current)
        try:
            if opcode in _HANDLERS:
                _HANDLERS[opcode](self, values)
            elif values and self.module.type_of(values[0]).kind == "pack":
                self.vectors.operation(opcode, values)
            elif opcode in _RING and self.llvm.GetNSW(self.current):
                self.emit(opcode, values, "signed")
            elif opcode in _RENAMED:
                self.emit(_RENAMED[opcode][0], values, _RENAMED[opcode][1])
            elif opcode in _PLAIN:
                self.emit(opcode, values, ON_PURPOSE if self.idioms.drops_bits(self.current, opcode, values) else None)
            elif opcode == "icmp" and any(map(self.may_be_absent, values)):
                self.emit("opaque", [], "whether a weak symbol is defined")
            elif opcode == "icmp":
                self.emit("icmp", values, INT_PREDICATES[self.llvm.GetICmpPredicate(self.current)])
            elif opcode == "fcmp":
                self.emit("fcmp", values, self.llvm.GetFCmpPredicate(self.current))
            else:
                raise NotLowered(f"the instruction `{opcode}`")
        except NotLowered as error:
            self.emit("unsupported", [], str(error))
            if not self.llvm.GetNextInstruction(self.current):
                self.block.body.append(Instr("stop"))

    def may_be_absent(self, value: int) -> bool:
        """The C++ library's own tests are for threads, which are taken to be there."""
        if self.module.kind(value) not in ("function", "variable") or self.llvm.GetLinkage(value) != OPTIONAL_LINKAGE:
            return False
        return bool((place := self.module.place(self.current)) and place.in_user_code)

    def successors(self) -> tuple[Block, ...]:
        count = self.llvm.GetNumSuccessors(self.current)
        return tuple(self.blocks[self.llvm.GetSuccessor(self.current, i)] for i in range(count))

    def br(self, values: list[int]) -> None:
        targets = self.successors()
        if len(targets) == 1:
            self.emit("jump", [], targets=targets)
        else:
            self.emit("branch", values[:1], targets=targets)

    def switch(self, values: list[int]) -> None:
        targets = self.successors()
        cases = [self.llvm.GetSwitchCaseValue(self.current, i) for i in range(1, len(targets))]
        if cases and self.llvm.name(self.llvm.GetSuccessor(self.current, 0)) == _NO_OTHER_CLEANUP:
            targets = (targets[-1], *targets[1:-1])
            cases.pop()
        self.emit("switch", [values[0], *cases], targets=targets)

    def phi(self, values: list[int]) -> None:
        sources = [self.blocks[self.llvm.GetIncomingBlock(self.current, i)] for i in range(len(values))]
        type_ = self.module.type_of(self.current)
        incoming: dict[Block, Operand] = {}
        own, self.block = self.block, Block(0)  # what makes a constant goes to the function's start
        for block, value in zip(sources, values, strict=True):
            try:
                incoming[block] = self.operand(value)
            except NotLowered:
                incoming[block] = Const(type_, None)
        next(iter(self.blocks.values())).body[:0] = self.block.body
        own.phis.append(Phi(self.register(self.current), type_, incoming))

    def alloca(self, values: list[int]) -> None:
        handle = self.llvm.GetAllocatedType(self.current)
        name = self.llvm.name(self.current).removesuffix(".addr")
        size, element = self.module.size(handle), self.module.element_size(handle)
        align = self.llvm.GetAlignment(self.current)
        self.emit("alloca", values, Slot(name, size, align, element, self.variables.at(self.current)))

    def access(self, update: str = "") -> Access:
        return Access(self.llvm.GetAlignment(self.current), bool(self.llvm.GetVolatile(self.current)), update)

    def load_or_store(self, op: str, values: list[int]) -> None:
        access, size = self.access(), self.module.type_of(values[0] if op == "store" else self.current).size
        if self.module.side == "device":
            access = access._replace(align=self.module.alignments.of(self.current, values[-1], size, access.align))
            space = self.llvm.GetPointerAddressSpace(self.llvm.TypeOf(values[-1]))
            access = access._replace(is_global=op == "load" and space == _GLOBAL_SPACE)
        if op == "store" and self.module.type_of(values[0]) is PTR:
            access = access._replace(variable=self.variables.at(values[1]))
        self.emit(op, values, access)

    def copy_alignments(self, arguments: list[int], aligns: tuple[int, ...]) -> tuple[int, ...]:
        if self.module.side != "device" or self.module.kind(arguments[2]) != "int":
            return aligns
        size, needed = self.llvm.ConstIntGetSExtValue(arguments[2]), self.module.alignments.of
        return *(needed(self.current, arguments[n], size, aligns[n], aligns[1 - n]) for n in (0, 1)), *aligns[2:]

    def getelementptr(self, values: list[int]) -> None:
        if self.module.type_of(self.current).kind != "ptr":
            raise NotLowered("a vector of addresses")
        fixed, scaled = self.module.address_steps(self.current)
        steps = tuple((step, self.module.type_of(index).bits) for index, step in scaled)
        self.emit("offset", [values[0], *(index for index, _ in scaled)], (fixed, steps))

    def member_offset(self, aggregate: int) -> int:
        indices = self.llvm.ffi.cast("unsigned *", self.llvm.GetIndices(self.current))
        total, handle = 0, self.llvm.TypeOf(aggregate)
        for i in range(self.llvm.GetNumIndices(self.current)):
            step, handle = self.module.member(handle, indices[i])
            total += step
        return total

    def lane_offset(self, values: list[int]) -> int:
        if self.module.kind(values[-1]) != "int":
            raise NotLowered("a vector lane chosen at run time")
        return self.module.member(self.llvm.TypeOf(values[0]), self.llvm.ConstIntGetSExtValue(values[-1]))[0]

    def insert(self, values: list[int], offset: int) -> None:
        self.emit("insert", values[:2], (offset, self.module.type_of(values[1])))

    def select(self, values: list[int]) -> None:
        if self.module.type_of(values[0]) is I1:
            self.emit("select", values, ARRAY_SIZE if self.idioms.sizes_array(self.current, values) else None)
        else:
            self.emit("opaque", [], "vector arithmetic")

    def cmpxchg(self, values: list[int]) -> None:
        type_, pair = self.module.type_of(values[1]), self.module.type_of(self.current)
        pointer, expected, new = map(self.operand, values)
        old = self.temporary("atomic", type_, (pointer, new, expected), I64, self.access("compare"))
        same = self.temporary("icmp", I1, (old, expected), type_, "eq")
        half = self.temporary("insert", pair, (Const(pair, None), old), pair, (0, type_))
        self.emit("insert", [], (type_.size, I1)).args = (half, same)

    def call(self, values: list[int], catches: bool = False) -> None:
        llvm, module = self.llvm, self.module
        callee, arguments = llvm.GetCalledValue(self.current), values[: llvm.GetNumArgOperands(self.current)]
        known = None
        if _APPLIES.match(llvm.name(callee)) and not llvm.name(arguments[1]).startswith("_ZSt"):
            callee, arguments = arguments[1], arguments[:1]
        if module.kind(callee) == "asm":
            text = llvm.text(llvm.GetInlineAsmAsmString, callee)
            constraints = llvm.text(llvm.GetInlineAsmConstraintString, callee)
            if module.side == "device":
                return self.ptx(text, constraints, arguments)
            known = intrinsics.host_assembly(text, constraints)
        elif self.rest is not None and llvm.name(callee).startswith("llvm.va_start"):
            self.runtime_call("__fp_va_start", arguments).args += (self.rest,)
            return None
        elif llvm.name(callee) == "llvm.assume" and len(promise := values[1:-1]) == 2:  # a pointer and its alignment
            self.runtime_call("__fp_promise_aligned", promise)
            return None
        elif module.side == "host" and self.vectors.call(llvm.name(callee), arguments):
            return None
        elif module.kind(callee) == "function":
            types = [module.type_of(a) for a in (self.current, *arguments)]
            known = intrinsics.lookup(llvm.name(callee), types, bool(llvm.IsDeclaration(callee)))
        if known is None:
            if is_last := self.call_is(b"noreturn"):
                invokes = OPCODES[llvm.GetInstructionOpcode(self.current)] == "invoke"
                self.after_last_call.add(self.blocks[llvm.GetNormalDest(self.current)] if invokes else self.block)
            aligns = tuple(map(self.promised_align, range(len(arguments))))
            if llvm.name(callee).startswith("llvm.memcpy"):
                aligns = self.copy_alignments(arguments, aligns)
            kinds, byval = tuple(map(module.type_of, arguments)), llvm.attribute_kind(b"byval")
            copies = any(llvm.GetCallSiteEnumAttribute(self.current, i + 1, byval) for i in range(len(arguments)))
            plain = not copies and all(type_.size <= 8 for type_ in kinds)
            names = self.variables.held_in(self.current), self.variables.at(arguments[0]) if arguments else ""
            ending = not self.call_is(b"nounwind"), is_last
            info = Call(kinds, aligns, catches, plain, *names, self.returned_classes(), *ending)
            self.emit("call", [callee, *arguments], info)
        elif known.op != "nothing":
            self.emit(known.op, [arguments[n] for n in known.order] or arguments[known.keep], known.info)

    def call_is(self, attribute: bytes) -> bool:
        return bool(
            self.llvm.GetCallSiteEnumAttribute(self.current, FUNCTION_INDEX, self.llvm.attribute_kind(attribute))
        )

    def promised_align(self, argument: int) -> int:
        attribute = self.llvm.GetCallSiteEnumAttribute(self.current, argument + 1, self.align)
        return int(self.llvm.GetEnumAttributeValue(attribute)) if attribute else 1

    def returned_classes(self) -> tuple[str, ...]:
        place = self.llvm.GetCallSiteEnumAttribute(self.current, 1, self.llvm.attribute_kind(b"sret"))
        return self.module.classes(self.llvm.GetTypeAttributeValue(place)) if place else ()

    def ptx(self, text: str, constraints: str, arguments: list[int]) -> None:
        module, name = self.module, f"device{self.module.index}:ptx.{self.current}"
        returns, count = module.type_of(self.current), constraints.count("=")
        members = [module.member(self.llvm.TypeOf(self.current), n) for n in range(count) if count > 1]
        outputs = [(at, module.type(handle)) for at, handle in members] or [(0, returns)] * count
        inputs = [module.constant(a) if module.kind(a) == "int" else module.type_of(a) for a in arguments]
        try:
            function = ptx.translate(name, text, constraints, returns, outputs, inputs)
        except ptx.Malformed:
            raise intrinsics.not_understood(text) from None
        if not ptx.is_opaque(function):
            module.assembled[name] = function
            call = self.emit("call", arguments, Call(tuple(map(module.type_of, arguments)), (), False))
            call.args, call.source = (Const(PTR, Symbol(name)), *call.args), PTR
        elif outputs:
            self.emit("opaque", [], "inline PTX")

    def invoke(self, values: list[int]) -> None:
        pad = self.llvm.GetFirstInstruction(self.llvm.GetUnwindDest(self.current))
        while OPCODES[self.llvm.GetInstructionOpcode(pad)] == "phi":
            pad = self.llvm.GetNextInstruction(pad)
        # A handler that only terminates (around a destructor, say) catches nothing.
        terminates = self.llvm.name(self.llvm.GetUnwindDest(self.current)).startswith("terminate.")
        self.call(values, catches=self.llvm.GetNumClauses(pad) > 0 and not terminates)
        ways = self.llvm.GetNormalDest(self.current), self.llvm.GetUnwindDest(self.current)
        self.block.body.append(Instr("jump", targets=tuple(self.blocks[way] for way in ways)))

    def runtime_call(self, name: str, values: list[int]) -> Instr:
        """For an instruction that a model carries out."""
        instr = self.emit("call", values, Call(tuple(map(self.module.type_of, values)), (1,) * len(values), False))
        instr.args = (Const(PTR, Symbol(f"host:{name}")), *instr.args)
        return instr

    def unreachable(self, values: list[int]) -> None:
        """After a function that never returns, and has no body here, the program has ended."""
        if self.block in self.after_last_call:
            self.runtime_call("abort", [])
        self.emit("stop", [])

    def resume(self, values: list[int]) -> None:
        self.runtime_call("__fp_resume", values)
        self.block.body.append(Instr("stop"))


_HANDLERS: dict[str, Callable[[Lowering, list[int]], object]] = {
    "br": Lowering.br,
    "switch": Lowering.switch,
    "phi": Lowering.phi,
    "alloca": Lowering.alloca,
    "getelementptr": Lowering.getelementptr,
    "select": Lowering.select,
    "cmpxchg": Lowering.cmpxchg,
    "call": Lowering.call,
    "invoke": Lowering.invoke,
    "landingpad": lambda self, v: self.runtime_call("__fp_landing", v),
    "resume": Lowering.resume,
    "ret": lambda self, v: self.emit("return", v),
    "unreachable": Lowering.unreachable,
    "load": lambda self, v: self.load_or_store("load", v),
    "store": lambda self, v: self.load_or_store("store", v),
    "atomicrmw": lambda self, v: self.emit(
        "atomic", v, self.access(ATOMIC_UPDATES.get(self.llvm.GetAtomicRMWBinOp(self.current), "other"))
    ),
    "fence": lambda self, v: self.emit("barrier", [], "fence"),
    "bitcast": lambda self, v: self.emit("extract", v, 0),
    "addrspacecast": lambda self, v: self.emit("copy", v),
    "freeze": lambda self, v: self.emit("copy", v),
    "extractvalue": lambda self, v: self.emit("extract", v, self.member_offset(v[0])),
    "extractelement": lambda self, v: self.emit("extract", v[:1], self.lane_offset(v)),
    "insertvalue": lambda self, v: self.insert(v, self.member_offset(v[0])),
    "insertelement": lambda self, v: self.insert(v, self.lane_offset(v)),
    "shufflevector": lambda self, v: self.vectors.operation("shufflevector", v),
}
