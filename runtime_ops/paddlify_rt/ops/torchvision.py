"""The operators behind `torchvision.ops`."""

from __future__ import annotations

from ._boxes import box_iou_rotated, nms
from ._deformable import deform_conv2d
from ._regions import ps_roi_align, ps_roi_pool, roi_align, roi_pool

__all__ = [
    "_cuda_version",
    "box_iou_rotated",
    "deform_conv2d",
    "nms",
    "ps_roi_align",
    "ps_roi_pool",
    "roi_align",
    "roi_pool",
]


def _cuda_version() -> int:
    """-1 says that no operator was compiled against a CUDA release."""
    return -1
