"""torchvision's compiled operators and image codecs, reached through its own Python."""

import io
import itertools
import os
import tempfile

import numpy as np
import torch
from PIL import Image, PngImagePlugin
from torchvision import io as vision_io
from torchvision import ops
from torchvision.models import detection

from support import backward, each_frozen, exported, grads, ints, module_grads, or_refusal, raises, rand

FLOATS = (torch.float32, torch.float64)
# Known exceptions, where the runtime gives the opaque image. Asked to add alpha, torchvision makes it 1 of 255 for
# a one-bit file, and leaves a quarter of the memory unwritten for a palette with no transparency.
WRONG_WITH_ALPHA = [("PNG", "1", {}), ("PNG", "P", {})]


def boxes(count, low=0, high=20, dtype=torch.float32):
    corner = rand(count, 2, low=low, high=high, dtype=dtype)
    return torch.cat([corner, corner + rand(count, 2, low=0, high=12, dtype=dtype)], 1)


def regions(dtype):
    """In no order of images; some overhang, lie outside, have no area, are inside out, or end on half a cell."""
    odd = [
        [3, 3, 3, 3],
        [4, 2, 4.5, 9],
        [2, 2, 9, 2],
        [9, 8, 3, 1],
        [9, 1, 8.5, 8],
        [40, 40, 50, 50],
        [0, 0, 13, 11],
        [-1, 0.5, 2.5, 5],
    ]
    corners = torch.cat([boxes(9, -4, 14, dtype), torch.tensor(odd, dtype=dtype)])
    return torch.cat([(ints(2, len(corners), 1) * 2).to(dtype), corners], 1)


def case_nms():
    for dtype, threshold in itertools.product(FLOATS, (0.0, 0.3, 0.5, 1.0)):
        some, tied = boxes(60, dtype=dtype), ints(9, 60).to(dtype)
        yield f"{dtype} {threshold}", lambda: [ops.nms(each, tied, threshold) for each in (some, some.round())]
    yield (
        "batched",
        lambda: [ops.batched_nms(boxes(count), rand(count), ints(3, count), 0.4) for count in (0, 50, 1100)],
    )
    yield "empty", lambda: ops.nms(boxes(0), rand(0), 0.5)
    yield "needs grad", lambda: ops.nms(boxes(5).requires_grad_(), rand(5).requires_grad_(), 0.5)
    bad = [(rand(3, 5), rand(3)), (boxes(3), rand(2)), (boxes(3), rand(3).double()), (boxes(3).long(), ints(5, 3))]
    yield "refused", lambda: [raises(lambda: ops.nms(*pair, 0.5)) for pair in bad]


def case_rotated_overlap():
    special = [
        [5, 5, 4, 2, 0],
        [5, 5, 2, 4, 90],
        [9, 5, 4, 2, 0],
        [5, 5, 4, 2, 45],
        [5, 5, 0, 2, 10],
        [6, 5, 4, 2, 180],
    ]
    for dtype in FLOATS:
        some = torch.cat([rand(20, 4, low=1, high=9, dtype=dtype), rand(20, 1, low=-360, high=360, dtype=dtype)], 1)
        for index, each in enumerate([some, torch.tensor(special, dtype=dtype), some[:0]]):
            yield f"{dtype} {index}", lambda: ops.box_iou(each, torch.cat([each, some[:3]]), fmt="cxcywhr")


def case_aligned_regions():
    for dtype, scale, ratio in itertools.product(FLOATS, (1.0, 0.3), (-1, 2)):
        images, rois, label = rand(3, 12, 11, 13, dtype=dtype), regions(dtype), f"{dtype} {scale} {ratio}"
        for aligned in (False, True):
            yield f"{label} {aligned}", lambda: grads(ops.RoIAlign((3, 2), scale, ratio, aligned), images, rois)
        operator = torch.ops.torchvision.ps_roi_align
        yield f"{label} ps", lambda: grads(lambda x: operator(x, rois, scale, 3, 2, ratio), images)


def case_pooled_regions():
    operators = (torch.ops.torchvision.roi_pool, torch.ops.torchvision.ps_roi_pool)
    for dtype, scale, index in itertools.product(FLOATS, (1.0, 0.5, 0.3), (0, 1)):
        tied, rois = (rand(3, 12, 11, 13, dtype=dtype) * 2).round(), regions(dtype)
        yield f"{dtype} {scale} {index}", lambda: grads(lambda x: operators[index](x, rois, scale, 3, 2), tied)


class Cropper(torch.nn.Module):
    def forward(self, images):
        return ops.roi_align(images, images.new_tensor([[0, 1, 1, 5, 6], [0, 2, 0, 7, 3]]), 2, aligned=True)


def case_region_forms():
    for function in (ops.roi_align, ops.roi_pool, ops.ps_roi_align, ops.ps_roi_pool):
        name, images = function.__name__, rand(2, 9, 8, 4).permute(0, 3, 2, 1)
        yield f"{name} list", lambda: grads(lambda x: function(x, [boxes(2, 0, 4), boxes(3, 0, 4)], 2), images)
        yield f"{name} none", lambda: grads(lambda x: function(x, rand(0, 5), 2), images)
        yield f"{name} half", lambda: function(images.half(), torch.tensor([[1, 0, 0, 4, 4]]).half(), 2)
        yield f"{name} mixed", lambda: raises(lambda: function(images, torch.zeros(1, 5).double(), 2))
    features = {"a": rand(2, 3, 32, 32), "b": rand(2, 3, 16, 16)}
    pool = ops.MultiScaleRoIAlign(["a", "b"], 3, 2, canonical_scale=16, canonical_level=2)
    yield "exported", lambda: exported(Cropper(), rand(2, 3, 8, 8))
    yield "multi-scale", lambda: pool(features, [boxes(4) * 3, boxes(3)], [(64, 64), (64, 60)])


def case_deformable_convolution():
    options = {"stride": (2, 1), "padding": (1, 2), "dilation": (1, 2)}

    def convolve(input, offset, weight, bias, mask):
        return ops.deform_conv2d(input, offset, weight, bias, mask=mask, **options)

    for dtype, batch in itertools.product(FLOATS, (2, 0)):
        shapes = [(batch, 6, 5, 4), (batch, 36, 3, 6), (4, 3, 3, 2), (4,), (batch, 18, 3, 6)]
        inputs = [rand(*shape, dtype=dtype) for shape in shapes]
        yield f"{dtype} {batch}", lambda: grads(convolve, *inputs)
    yield "frozen", lambda: each_frozen(ops.deform_conv2d, rand(1, 2, 4, 4), rand(1, 8, 3, 3) * 3, rand(2, 2, 2, 2))
    layer = ops.DeformConv2d(2, 3, 3, padding=1)
    yield "zero offsets", lambda: module_grads(layer, rand(2, 2, 4, 5), torch.zeros(2, 18, 4, 5))
    yield "wrong offsets", lambda: raises(lambda: layer(rand(2, 2, 4, 5), torch.zeros(2, 18, 4, 4)))
    yield "exported", lambda: exported(layer, rand(2, 2, 4, 5), rand(2, 18, 4, 5))


def case_mask_rcnn():
    backbone = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 8, 8), torch.nn.Tanh())
    backbone.out_channels = 4
    model = detection.MaskRCNN(
        backbone,
        min_size=64,
        max_size=64,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(((16, 32),), ((0.5, 1.0),)),
        rpn_post_nms_top_n_test=10,
        box_roi_pool=ops.MultiScaleRoIAlign(["0"], 2, 2),
        box_head=detection.faster_rcnn.TwoMLPHead(16, 8),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(8, 3),
        box_batch_size_per_image=16,
        mask_roi_pool=ops.MultiScaleRoIAlign(["0"], 4, 2),
        mask_head=torch.nn.Conv2d(4, 4, 1),
        mask_predictor=torch.nn.Conv2d(4, 3, 1),
    )
    images = [rand(3, 64, 64, low=0), rand(3, 48, 64, low=0)]
    corners = torch.tensor([[4.0, 6, 30, 28], [20, 10, 60, 44]])
    targets = [
        {"boxes": corners, "labels": torch.tensor([1, 2]), "masks": ints(2, 2, *image.shape[1:]).byte()}
        for image in images
    ]
    losses = model(images, targets)
    backward(losses)
    with torch.no_grad():
        found = model.eval()(images)
    return losses, [parameter.grad for parameter in model.parameters()], found


def picture(mode, size=(13, 10)):
    noise = Image.fromarray(ints(256, size[1], size[0], 4).byte().numpy())
    if mode == "CMYK":
        return Image.frombytes("CMYK", size, noise.tobytes())
    return noise.convert("RGB").quantize(40) if mode == "P" else noise.convert(mode)


def encoded(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return torch.tensor(np.frombuffer(file.getvalue(), np.uint8))


def png_chunk(name, content):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(name, content)
    return {"pnginfo": chunks}


def case_decoding():
    files = [
        *(("PNG", mode, {}) for mode in ("1", "L", "LA", "RGB", "RGBA", "P")),
        ("PNG", "P", {"transparency": bytes(range(0, 200, 5))}),
        ("PNG", "L", {"transparency": 120}),
        ("PNG", "RGB", png_chunk(b"gAMA", (45455).to_bytes(4, "big"))),
        ("PNG", "RGB", png_chunk(b"sRGB", b"\0")),
        *(("JPEG", mode, {}) for mode in ("L", "RGB", "CMYK")),
        ("JPEG", "RGB", {"progressive": True, "subsampling": 0}),
        *(("WEBP", mode, {"lossless": lossless}) for mode in ("RGB", "RGBA") for lossless in (False, True)),
        ("GIF", "P", {}),
        ("GIF", "P", {"transparency": 3, "background": 5}),
        ("BMP", "RGB", {}),
    ]
    for index, (format, stored, options) in enumerate(files):
        data = encoded(picture(stored), format, **options)
        for mode in vision_io.ImageReadMode:
            if "ALPHA" in mode.name and (format, stored, options) in WRONG_WITH_ALPHA:
                continue
            yield f"{index} {format} {stored} {mode}", lambda: or_refusal(lambda: vision_io.decode_image(data, mode))


def case_animations():
    for disposal, options in itertools.product((1, 2), ({}, {"transparency": 3, "background": 5})):
        frames = [picture("P") for _ in range(2)]
        frames.append(frames[-1].copy())
        frames[-1].paste(7, (2, 3, 6, 5))
        data = encoded(frames[0], "GIF", save_all=True, append_images=frames[1:], disposal=disposal, **options)
        yield f"{disposal} {options}", lambda: vision_io.decode_gif(data)


def case_orientation():
    for orientation, format in itertools.product(range(1, 9), ("JPEG", "PNG")):
        exif = Image.Exif()
        exif[0x0112] = orientation
        data = encoded(picture("RGB"), format, exif=exif)
        yield f"{format} {orientation}", lambda: vision_io.decode_image(data, apply_exif_orientation=True)


def case_damaged_images():
    decoders = {
        "JPEG": vision_io.decode_jpeg,
        "PNG": vision_io.decode_png,
        "GIF": vision_io.decode_gif,
        "WEBP": vision_io.decode_webp,
    }
    for format, decode in decoders.items():
        data = encoded(picture("RGB", (40, 40)), format)
        inputs = [data, data[: len(data) * 2 // 3], data[:0], data[5:], data.float(), data[None]]
        yield format, lambda: [or_refusal(lambda: decode(each)) for each in inputs]


def case_encoding_and_files():
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "image")
        for channels in (1, 3):
            image = ints(256, channels, 9, 20).byte()
            yield f"jpeg {channels}", lambda: [vision_io.encode_jpeg(image, quality) for quality in (5, 75, 100)]
            vision_io.write_png(image, path, 3)
            yield f"png {channels}", lambda: vision_io.read_image(path)
            vision_io.write_jpeg(image, path)
            yield f"file {channels}", lambda: vision_io.read_file(path)
        attempts = [
            lambda: vision_io.read_file(os.path.join(folder, "missing")),
            lambda: vision_io.write_file(os.path.join(folder, "missing", "file"), image.flatten()),
            lambda: vision_io.encode_png(image[:2]),
            lambda: vision_io.encode_png(image, 10),
            lambda: vision_io.encode_jpeg(image.float()),
        ]
        yield "refused", lambda: [or_refusal(attempt) for attempt in attempts]
