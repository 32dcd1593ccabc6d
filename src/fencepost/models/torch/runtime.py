"""What surrounds tensors: errors, reference counts, lists of sizes, streams and guards."""

from __future__ import annotations

from fencepost.ir.nodes import I8, I64, PTR, VOID, Space, int_type
from fencepost.ir.tensors import ALIGNMENT, CODES, parameter_types
from fencepost.models.machine import MODELS, Call, Machine, model
from fencepost.models.tensors import Value
from fencepost.models.torch.calls import read_sizes, support
from fencepost.models.torch.queries import options
from fencepost.models.torch.tensor import CPU, CUDA, Tensor, Torch

_PROPERTIES_BYTES = 1032
_GUARD = r"(Optional)?(CUDA|Device|CUDAStream|Stream|CUDAMultiStream)Guard|AutoGradMode|NoGradGuard|InferenceMode"
_GUARD += r"|AutoDispatchBelow\w+|AutoNonVariableTypeMode"


@model("__fp_torch_throw")
@support(
    r"^c10::detail::torch(CheckFail|InternalAssertFail)|::maybe_wrap_dim_slow|^c10::ThrowEnforce|^c10::Error::Error"
)
@support(r"TypeMeta::error_unsupported_typemeta|^c10::report_overflow")
def _throw(machine: Machine, call: Call) -> None:
    machine.throw()


@support(r"^c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::(retain_|reset_)\(")
def _count_holder(machine: Machine, call: Call) -> None:
    machine.tensors.hold(machine.tensors.data_of(call.args[0]), 1 if "::retain_(" in call.title else -1)


@support(rf"^(c10|at|c10::cuda)::({_GUARD})::(~?({_GUARD})|set_\w+|reset\w*)\(")
@support(r"^c10::cuda::(CUDAStream::synchronize|setCurrentCUDAStream|set_device|device_synchronize)\(")
@support(r"^c10::cuda::CUDACachingAllocator::(emptyCache|recordStream)\(|^torch::cuda::synchronize|::record_stream\(")
@support(r"^at::Context::(alertNotDeterministic|lazyInit\w+)\(|^c10::Scalar::~Scalar|^at::TensorBase::print")
@support(r"^c10::RegisterOperators::~?RegisterOperators\(")
def _nothing(machine: Machine, call: Call) -> None:
    return None


@support(
    r"^at::Tensor(Base)?::(set_requires_grad|requires_grad_)\(|^(c10|at|caffe2)::operator<<\(std::(basic_)?ostream"
)
@support(r"ostream.*& c10::operator<<|c10::RegisterOperators::op[<(]")
def _first(machine: Machine, call: Call) -> Value:
    return call.args[0]


@support(r"^c10::cuda::c10_cuda_check_implementation")
def _check_status(machine: Machine, call: Call) -> None:
    machine.tensors.require(machine.tensors.eq(machine.tensors.number(call.args[0], 32), 0))


@support(r"^c10::TensorOptions::TensorOptions\(\)")
def _default_options(machine: Machine, call: Call) -> None:
    """Its own code sets bit fields one by one in a byte that starts out unknown."""
    machine.tensors.poke(call.args[0], 0, 8, options(Torch(machine), CODES["float32"], CPU, 0))


@support(r"^caffe2::TypeMeta::itemsize\(|^c10::elementSize\(")
def _item_size(machine: Machine, call: Call) -> Value:
    e = machine.tensors
    dtype = e.number(e.peek(call.args[0], 0, int_type(16)), 16) if "Meta" in call.title else e.number(call.args[0], 8)
    return machine.integer(Torch(machine).item_size(dtype))


@support(r"^c10::(HeaderOnly)?ArrayRef<long>::equals\(")
def _equal_sizes(machine: Machine, call: Call) -> Value:
    torch, e, (mine, first, count) = Torch(machine), machine.tensors, call.args
    own = read_sizes(torch, e.peek(mine, 0, PTR), e.number(e.peek(mine, 8, I64)), is_used=False)
    return machine.integer(torch.flag(torch.same(own, read_sizes(torch, first, e.number(count), is_used=False))))


@support(r"^c10::cuda::(get(Current|Default)CUDAStream|getStreamFrom(Pool|External))\(")
def _stream(machine: Machine, call: Call) -> Value:
    """A c10::Stream: a device, and a number."""
    return machine.tensors.pack([(0, 1, CUDA), (1, 1, 0), (2, 2, 0), (4, 4, 0), (8, 8, 0)])


@support(r"^c10::cuda::(CUDAStream::stream|current_device)\(|^c10::detail::LogAPIUsageFakeReturn\(")
@support(r"^c10::cuda::(Maybe)?(Set|Exchange)Device\(")
def _zero(machine: Machine, call: Call) -> int:
    return 0


@support(r"^c10::Sym(Bool|Int)::(expect_true|guard_\w+|statically_known_true)\(")
def _plain_value(machine: Machine, call: Call) -> Value:
    """No size is symbolic in PyTorch's sense."""
    return machine.load(call.args[0], I64 if "guard_int" in call.title else I8)


@support(r"^c10::operator(<|>|<=|>=|==|!=)\((c10::SymInt const&, (int|long)|(int|long), c10::SymInt const&)\)")
def _compare(machine: Machine, call: Call) -> Value:
    e, sign = machine.tensors, call.title.partition("(")[0].removeprefix("c10::operator")
    a, b = (
        e.number(machine.load(arg, I64)) if "SymInt" in type_ else e.number(arg, 32 if type_ == "int" else 64)
        for arg, type_ in zip(call.args, parameter_types(call.title), strict=True)
    )
    opposites = {">": e.le(a, b), "<": e.le(b, a), "!=": e.eq(a, b)}
    truth = e.no(opposites[sign]) if sign in opposites else opposites[{"<=": ">", ">=": "<", "==": "!="}[sign]]
    return machine.integer(Torch(machine).flag(truth))


@support(r"^c10::TensorImpl::numel\(")
def _count(machine: Machine, call: Call) -> Value:
    return machine.integer(Tensor(Torch(machine), call.args[0]).numel)


@support(r"^c10::cuda::CUDACachingAllocator::raw_alloc(_with_stream)?\(")
def _allocate(machine: Machine, call: Call) -> Value:
    return machine.allocate(Space.DEVICE, machine.size(call.args[0]), ALIGNMENT)


@support(r"^c10::cuda::CUDACachingAllocator::raw_delete\(")
def _release(machine: Machine, call: Call) -> None:
    MODELS["cudaFree"](machine, call)


@support(r"^c10::cuda::GetDevice\(")
def _current_device(machine: Machine, call: Call) -> int:
    machine.store(call.args[0], I8, machine.integer(0))
    return 0


@support(r"^c10::cuda::device_count\w*\(|^torch::cuda::(is_available|device_count)\(")
def _one_device(machine: Machine, call: Call) -> int:
    machine.assume("there is one device")
    return 1


@support(r"^c10::get_default_dtype(_as_scalartype)?\(")
def _default_dtype(machine: Machine, call: Call) -> int:
    return CODES["float32"]


@support(r"^at::cuda::warp_size\(")
def _warp_size(machine: Machine, call: Call) -> int:
    return 32


@support(r"^at::cuda::get(Current)?DeviceProperties\(")
def _properties(machine: Machine, call: Call) -> Value:
    place, name = machine.tensors.record(_PROPERTIES_BYTES), "cudaGetDeviceProperties"
    MODELS[name](machine, Call(f"{name}_v2", [place, machine.integer(0)], (1, 1), VOID))
    return place


@support(r"^at::cuda::getCurrentCUDA\w+Handle\(|^at::native::getCudnnHandle\(|^at::globalContext\(")
def _handle(machine: Machine, call: Call) -> Value:
    return machine.tensors.record(8)
