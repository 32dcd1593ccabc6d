"""Runs each repaired example at the size from its bug report, and compares it with PyTorch. It needs nvcc and a GPU."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

Pairs = list[tuple[torch.Tensor, torch.Tensor]]  # ours, and the reference


def struct(ints: tuple[int, ...], sizes: tuple[int, ...] = ()) -> ctypes.Structure:
    types = [ctypes.c_int] * len(ints) + [ctypes.c_size_t] * len(sizes)
    fields = {"_fields_": [(f"f{n}", type_) for n, type_ in enumerate(types)]}
    return type("Struct", (ctypes.Structure,), fields)(*ints, *sizes)


def call(function: Any, *args: Any) -> None:
    function(*(ctypes.c_void_p(a.data_ptr()) if isinstance(a, torch.Tensor) else a for a in args))


def conv_workspace(library: Any) -> Pairs:
    """128 images of 3 x 256 x 256"""
    images, weights, result = torch.randn(128, 3, 256, 256), torch.randn(16, 3, 3, 3), torch.empty(128, 16, 256, 256)
    call(library.convolve, images, weights, result, 128, 3, 16, 256)
    return [(result, functional.conv2d(images.cuda(), weights.cuda(), padding=1))]


def block_jacobi(library: Any) -> Pairs:
    """11,820 points"""
    jacobian, residual, result = torch.randn(11820, 12, 3), torch.randn(11820, 3), torch.empty(11820, 3)
    blocks, (rows, columns) = jacobian.mT @ jacobian, torch.triu_indices(3, 3)
    call(library.precondition, blocks[:, rows, columns].contiguous(), residual, result, 11820, ctypes.c_float(1e-3))
    return [(result, torch.linalg.solve(blocks * (1 + 1e-3 * torch.eye(3)), residual))]


def block_matching(library: Any) -> Pairs:
    """3846 x 2885"""
    width, height, shifts = 3846, 2885, range(-4, 5)
    pixels = torch.randint(256, (height, width), dtype=torch.uint8)
    ys, xs = (torch.arange(0, size - 5, 3).clamp(max=size - 8) for size in (height, width))
    nearest = torch.empty(len(ys), len(xs), 4, 3, dtype=torch.int32)
    call(library.match_blocks, pixels, nearest, width, height)
    image = pixels.cuda().double()
    padded = functional.pad(image, (4, 4, 4, 4), value=torch.inf)
    squares = ((image - padded[4 + y : 4 + y + height, 4 + x : 4 + x + width]) ** 2 for y in shifts for x in shifts)
    distances = torch.stack([64 * functional.avg_pool2d(s[None], 8, 1)[0][ys][:, xs] for s in squares], -1).cpu()
    chosen = ((nearest[..., 1] + 4) * 9 + nearest[..., 2] + 4).long()
    return [(nearest[..., 0], distances.topk(4, largest=False).values), (nearest[..., 0], distances.gather(2, chosen))]


def pool3d(library: Any) -> Pairs:
    """7 x 1 x 3 x 3 x 3 with a channel stride of 1234, and 4 x 6 x 33 x 33 x 33 with gaps"""
    pairs = []
    for batch, channels, side, strides in ((7, 1, 3, (27, 1234)), (4, 6, 33, (240_000, 40_000))):
        for is_max, pool in enumerate((functional.avg_pool3d, functional.max_pool3d)):
            layout = (batch, channels, side, side, side), (*strides, side * side, side, 1)
            volumes, theirs = (torch.randn(batch * strides[0]).as_strided(*layout) for _ in range(2))
            expected = pool(leaf := volumes.clone().requires_grad_(), 2)
            gradient, result = torch.randn(expected.shape), torch.empty(expected.shape)
            call(library.pool3d, volumes, result, gradient, theirs, struct((batch, channels, side), strides), is_max)
            expected.backward(gradient)
            pairs += [(result, expected.detach()), (theirs, leaf.grad)]
    return pairs


def dilated_conv3d(library: Any) -> Pairs:
    """96 x 111 x 63 x 111, kernel 4, dilation 2"""
    volume, weights = torch.randn(96, 111, 63, 111), torch.randn(4, 96, 4, 4, 4) / 64
    result = torch.empty(4, 105, 57, 105)
    call(library.convolve3d, volume, weights, result, struct((96, 111, 63, 111, 4, 2)), 4)
    return [(result, functional.conv3d(volume.cuda(), weights.cuda(), dilation=2))]


def compare(example: Callable[[Any], Pairs], scratch: str) -> None:
    source, built = Path(__file__).with_name(f"{example.__name__}.cu"), f"{scratch}/{example.__name__}.so"
    subprocess.run(["nvcc", "-DFIXED", "-arch=native", "-shared", "-Xcompiler=-fPIC", source, "-o", built], check=True)
    pairs = [(ours.double(), theirs.cpu().double()) for ours, theirs in example(ctypes.CDLL(built))]
    for ours, theirs in pairs:
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4)
    print(f"{source.name}: {example.__doc__}: largest difference {max((a - b).abs().max() for a, b in pairs):.1e}")


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    with tempfile.TemporaryDirectory() as folder:
        for each in (conv_workspace, block_jacobi, block_matching, pool3d, dilated_conv3d):
            compare(each, folder)
