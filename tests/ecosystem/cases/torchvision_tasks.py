"""torchvision's detection, segmentation, video and optical-flow models, from the same seed."""

import torch
from torchvision import models

from digests import digests, output_and_gradients, unsettle
from support import rand

SMALL = {"min_size": 96, "max_size": 128}
PROPOSALS = {**SMALL, "rpn_post_nms_top_n_train": 50, "rpn_post_nms_top_n_test": 20, "box_batch_size_per_image": 16}
DETECTORS = {
    "fasterrcnn_resnet50_fpn": {**PROPOSALS, "box_detections_per_img": 5},
    "fasterrcnn_mobilenet_v3_large_320_fpn": {**PROPOSALS, "box_detections_per_img": 5},
    "maskrcnn_resnet50_fpn": {**PROPOSALS, "box_detections_per_img": 5},
    "keypointrcnn_resnet50_fpn": {**PROPOSALS, "box_detections_per_img": 2, "num_keypoints": 2},
    "retinanet_resnet50_fpn": {**SMALL, "score_thresh": 0.0, "detections_per_img": 5},
    "fcos_resnet50_fpn": {**SMALL, "score_thresh": 0.0, "detections_per_img": 5},
    "ssd300_vgg16": {"detections_per_img": 5},
    "ssdlite320_mobilenet_v3_large": {"detections_per_img": 5},
}
SEGMENTERS = ("fcn_resnet50", "deeplabv3_mobilenet_v3_large", "lraspp_mobilenet_v3_large")
# The frames and the side of a clip.
VIDEO = {
    "r3d_18": (4, 32),
    "mc3_18": (4, 32),
    "r2plus1d_18": (4, 32),
    "s3d": (16, 224),
    "swin3d_t": (4, 64),
    "mvit_v2_s": (16, 224),
}
FLOW = ("raft_small", "raft_large")


def _targets(dtype):
    boxes = torch.tensor([[8.0, 10.0, 50.0, 60.0], [30.0, 20.0, 90.0, 70.0]], dtype=dtype)
    points = torch.cat([boxes.view(2, 2, 2) + torch.tensor([[3.0], [-3.0]]), torch.ones(2, 2, 1)], 2)
    masks = (rand(2, 80, 100) > 0).to(torch.uint8)
    return {"boxes": boxes, "labels": torch.tensor([1, 2]), "masks": masks, "keypoints": points.float()}


def _detector(name, dtype):
    model = unsettle(models.get_model(name, weights_backbone=None, num_classes=3, **DETECTORS[name])).to(dtype)
    images = [rand(3, 80, 100, low=0, dtype=dtype) for _ in range(2)]
    yield from output_and_gradients(model.train(), lambda model: model(images, [_targets(dtype), _targets(dtype)]))

    def detections():
        # Untrained scores are nearly tied, so only in float64 do both sides rank them alike.
        with torch.no_grad():
            for module in model.double().eval().modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.train()
            found = model([image.double() for image in images])
        assert len(found[0]["boxes"]) > 0
        return digests(found)

    yield "detections", detections


def plan():
    return {name: {"name": name} for name in (*DETECTORS, *SEGMENTERS, *VIDEO, *FLOW)}


def run(name, dtype="float32"):
    torch.set_default_dtype(dtype := getattr(torch, dtype))
    if name in DETECTORS:
        yield from _detector(name, dtype)
        return
    if name in SEGMENTERS:
        options, inputs = {"weights_backbone": None, "num_classes": 4}, [rand(2, 3, 96, 96, dtype=dtype)]
    elif name in VIDEO:
        frames, side = VIDEO[name]
        options, inputs = {"num_classes": 4}, [rand(1 if side > 64 else 2, 3, frames, side, side, dtype=dtype)]
    else:
        options, inputs = {}, [rand(1, 3, 128, 128, dtype=dtype), rand(1, 3, 128, 128, dtype=dtype), 2]
    model = unsettle(models.get_model(name, **options)).to(dtype)
    for module in model.modules() if name in FLOW else ():
        if isinstance(module, torch.nn.Conv2d):  # RAFT makes its grid in float32.
            module.register_forward_pre_hook(lambda module, inputs: inputs[0].to(dtype))
    yield from output_and_gradients(model.train(), lambda model: model(*inputs))
