"""Deformable convolution.

Paddle's kernel gives no gradient to the offset of a tap that lies exactly one cell outside the image. With padding
and zero offsets, which is how training starts, every border tap does.
"""

from __future__ import annotations

import itertools

import paddlify_rt as rt
from paddlify_rt._core import Tensor, exporting, kernels, sizes

from ._precision import in_full_precision


def _sample(images: Tensor, y: Tensor, x: Tensor, gain: Tensor | float) -> Tensor:
    """Bilinear samples [image, point, channel] of [image, channel, height, width], which is zero outside."""
    channels, height, width = images.shape[1:]
    table = images.permute(0, 2, 3, 1).reshape(-1, channels)
    first_cells = kernels.positions(sizes(images)[0], images).unsqueeze(1) * (height * width)
    top, left = y.detach().floor(), x.detach().floor()
    rows, columns = ((top, 1 - (y - top)), (top + 1, y - top)), ((left, 1 - (x - left)), (left + 1, x - left))
    total = None
    for (row, row_share), (column, column_share) in itertools.product(rows, columns):
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        cells = first_cells + rt.where(inside, row, 0.0).long() * width + rt.where(inside, column, 0.0).long()
        share = row_share * column_share * inside * gain
        term = kernels.gather(table, cells.flatten(), 0) * share.reshape(-1, 1)
        total = term if total is None else total + term
    return rt.reshape(total, (-1, y.shape[1], channels))


def _check_shape(name: str, tensor: Tensor, batch: int, *expected: int) -> None:
    if list(tensor.shape[1:]) != list(expected) or (not exporting() and tensor.shape[0] != batch):
        raise RuntimeError(f"the {name} must have shape {[batch, *expected]}, but has {list(tensor.shape)}")


@in_full_precision
def deform_conv2d(
    input: Tensor,
    weight: Tensor,
    offset: Tensor,
    mask: Tensor,
    bias: Tensor,
    stride_h: int,
    stride_w: int,
    pad_h: int,
    pad_w: int,
    dilation_h: int,
    dilation_w: int,
    groups: int,
    offset_groups: int,
    use_mask: bool,
) -> Tensor:
    if input.ndim != 4 or weight.ndim != 4:
        raise RuntimeError(f"deform_conv2d needs a 4-D input and weight, but got {input.ndim}-D and {weight.ndim}-D")
    if min(stride_h, stride_w, dilation_h, dilation_w) < 1 or min(pad_h, pad_w) < 0:
        raise RuntimeError("stride and dilation must be positive, and padding must not be negative")
    batch, channels, height, width = input.shape
    filters, group_channels, kernel_h, kernel_w = weight.shape
    if group_channels * groups != channels or filters % groups or channels % offset_groups:
        raise RuntimeError(
            f"{channels} channels do not fit a weight of shape {list(weight.shape)} "
            f"in {groups} groups with {offset_groups} offset groups"
        )
    out_h = (height + 2 * pad_h - dilation_h * (kernel_h - 1) - 1) // stride_h + 1
    out_w = (width + 2 * pad_w - dilation_w * (kernel_w - 1) - 1) // stride_w + 1
    taps, places = kernel_h * kernel_w, out_h * out_w
    _check_shape("offset", offset, batch, offset_groups * taps * 2, out_h, out_w)
    if use_mask:
        _check_shape("mask", mask, batch, offset_groups * taps, out_h, out_w)
    if not exporting() and batch == 0:
        return kernels.blank([0, filters, out_h, out_w], input, weight, offset, mask, bias)

    def steps(count: int, step: int) -> Tensor:
        return rt.arange(count, dtype=input.dtype, device=input.device) * step

    moves = offset.reshape(-1, kernel_h, kernel_w, 2, out_h, out_w)
    y = moves[:, :, :, 0] + (steps(kernel_h, dilation_h).view(-1, 1, 1, 1) + steps(out_h, stride_h)[:, None] - pad_h)
    x = moves[:, :, :, 1] + (steps(kernel_w, dilation_w).view(-1, 1, 1) + steps(out_w, stride_w) - pad_w)
    images = input.reshape(-1, channels // offset_groups, height, width)
    samples = _sample(images, y.flatten(1), x.flatten(1), mask.reshape(-1, taps * places) if use_mask else 1.0)
    patches = samples.transpose(1, 2).reshape(-1, groups, group_channels * taps, places)
    output = weight.reshape(groups, filters // groups, -1) @ patches
    return output.reshape(-1, filters, out_h, out_w) + bias.view(-1, 1, 1)
