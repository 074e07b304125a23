"""Non-maximum suppression, at sizes from detectors."""

import importlib
import importlib.util

import torch

# torch gets the operator from torchvision. The runtime has its own.
if importlib.util.find_spec("torchvision"):
    importlib.import_module("torchvision")


def bench_nms():
    for size, count, objects, threshold in [
        ("300 detections of 20 objects", 300, 20, 0.45),
        ("2000 detections of 100 objects", 2000, 100, 0.5),
        ("5000 scattered proposals", 5000, 5000, 0.7),
    ]:
        owners = torch.randint(objects, (count,))
        corners, sides = torch.rand(objects, 2)[owners] * 600, torch.rand(objects, 2)[owners] * 180 + 20
        boxes = torch.cat([corners, corners + sides], 1) + torch.randn(count, 4) * sides.repeat(1, 2) * 0.1
        scores = torch.rand(count)
        yield size, lambda given=(boxes, scores, threshold): torch.ops.torchvision.nms(*given)
