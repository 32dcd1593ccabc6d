"""PyTorch's C++ interface. Its value types run as they are written; whatever touches a tensor is modelled here."""

from __future__ import annotations

import re
from functools import cache

from fencepost.models.machine import Model
from fencepost.models.torch import contents, factories, operations, parts, queries, runtime, unmodelled, views
from fencepost.models.torch.calls import OPERATIONS, SUPPORT, is_readable

__all__ = ["NAMESPACE", "contents", "factories", "find", "operations", "parts", "queries", "runtime", "views"]

NAMESPACE = re.compile(r"_ZN[KRO]*(2at|3c10|5torch|6caffe2)")
_OPERATION = re.compile(
    r"(?:^| )(?:at|torch)::(?:Tensor(?:Base)?::|(?:native::|cuda::detail::)(?=canUse32))?(\w+)(?:<.*>)?$"
)
# These would read a tensor's record with PyTorch's own layout.
_INTERNAL = re.compile(r"(^| )(c10::(TensorImpl|IValue)::|torch::autograd::)|<c10::TensorImpl.*>::(use_count|unique)")


@cache
def find(title: str, has_body: bool) -> Model | None:
    """None if the function's own body is to be run."""
    if found := next((model for pattern, model in SUPPORT if pattern.search(title)), None):
        return found
    head = title.partition("(")[0]
    if "Tensor" in title and (named := _OPERATION.search(head)) and named[1] in OPERATIONS and is_readable(title):
        return OPERATIONS[named[1]]
    return None if has_body and not _INTERNAL.search(head) else unmodelled.call
