"""torchvision's datasets on local files, and every transform of `transforms.v2` on a detection sample."""

import pickle
import struct
from pathlib import Path

import numpy as np
import torch
import torchvision
from PIL import Image
from torchvision import datasets, transforms, tv_tensors
from torchvision.transforms import v2

ARGUMENTS = {
    "CenterCrop": (20,), "ColorJitter": (0.4, 0.4, 0.4, 0.1), "ConvertBoundingBoxFormat": ("CXCYWH",),
    "GaussianBlur": (3,), "JPEG": (80,), "Pad": (3,), "RandomAdjustSharpness": (2, 1), "RandomAffine": (20, (0.1, 0.1)),
    "RandomCrop": (20,), "RandomErasing": (1,), "RandomHorizontalFlip": (1,), "RandomPerspective": (0.5, 1),
    "RandomPosterize": (3, 1), "RandomResize": (16, 24), "RandomResizedCrop": (16,), "RandomRotation": (30,),
    "RandomShortestSize": (20, 40), "RandomSolarize": (0.5, 1), "RandomVerticalFlip": (1,), "Resize": ((20, 24),),
    "ScaleJitter": ((24, 24),), "Normalize": ([0.5] * 3, [0.2] * 3), "RandomInvert": (1,), "RandomEqualize": (1,),
    "RandomAutocontrast": (1,), "RandomGrayscale": (1,), "ToDtype": (torch.float64, True),
    **dict.fromkeys(("ClampBoundingBoxes", "ClampKeyPoints", "ElasticTransform", "GaussianNoise", "Grayscale", "RGB",
                     "RandomChannelPermutation", "RandomIoUCrop", "RandomPhotometricDistort", "RandomZoomOut",
                     "SanitizeBoundingBoxes", "ToPureTensor"), ()),
}  # fmt: skip
FOR_IMAGES_ALONE = {"AutoAugment": (), "RandAugment": (), "TrivialAugmentWide": (), "FiveCrop": (8,), "TenCrop": (8,)}
ON_BYTES = ("JPEG", "RandomPosterize", "RandomEqualize")


def pixels(*shape):
    return np.random.default_rng(sum(shape)).integers(256, size=shape, dtype=np.uint8)


def described(value):
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [described(item) for item in value]
    if isinstance(value, Image.Image):
        return np.array(value)
    extras = (str(getattr(value, "format", "")), getattr(value, "canvas_size", None))
    return (type(value).__name__, value, *extras) if torch.is_tensor(value) else value


def sample(on_bytes):
    image = torch.from_numpy(pixels(3, 32, 40))
    corners = [[2.0, 3.0, 21.0, 19.0], [11.0, 9.0, 37.0, 30.0]]
    return {
        "image": tv_tensors.Image(image if on_bytes else image / 255),
        "boxes": tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=(32, 40)),
        "masks": tv_tensors.Mask(torch.from_numpy(pixels(2, 32, 40) > 128).to(torch.uint8)),
        "points": tv_tensors.KeyPoints([[4.0, 5.0], [30.0, 12.0]], canvas_size=(32, 40)),
        "labels": torch.tensor([1, 2]),
    }


def transforms_v2():
    for name, arguments in ARGUMENTS.items():
        yield name, lambda name=name, given=arguments: described(getattr(v2, name)(*given)(sample(name in ON_BYTES)))
    for name, arguments in FOR_IMAGES_ALONE.items():
        transform = getattr(v2, name)(*arguments)
        yield (
            name,
            lambda each=transform: described([each(sample(False)["image"]), each(Image.fromarray(pixels(32, 40, 3)))]),
        )
    for kind in (v2.MixUp, v2.CutMix):
        yield kind.__name__, lambda kind=kind: kind(num_classes=3)(torch.rand(3, 3, 8, 8), torch.arange(3))
    video = tv_tensors.Video(torch.from_numpy(pixels(6, 3, 16, 16)))
    yield "video", lambda: described(v2.Compose([v2.UniformTemporalSubsample(3), v2.RandomCrop(8)])(video))
    yield "bytes resized", lambda: described(v2.Resize((20, 24))(sample(True)))


def tensor_types():
    boxes = sample(False)["boxes"]
    yield (
        "kept",
        lambda: described(
            [boxes.clone(), boxes.detach(), boxes.to(torch.float64), tv_tensors.wrap(boxes + 1, like=boxes)]
        ),
    )
    yield "dropped", lambda: described([boxes + 1, boxes[0], boxes.float().sum(), boxes.clone().add_(1)])
    yield "pickled", lambda: described(pickle.loads(pickle.dumps(boxes)))
    yield "text", lambda: repr(boxes)

    def chosen():
        with tv_tensors.set_return_type("TVTensor"):
            return described([boxes * 2, boxes.chunk(2)])

    yield "chosen", chosen


def batches(dataset, **options):
    return described(list(torch.utils.data.DataLoader(dataset, 4, shuffle=True, **options)))


def image_folder():
    for index in range(8):
        path = Path("pictures", "ab"[index % 2], f"{index}.{'png' if index < 4 else 'jpg'}")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels(30 + index, 40, 3)).save(path)
    old = transforms.Compose([transforms.RandomResizedCrop(16), transforms.ColorJitter(0.3), transforms.ToTensor()])
    new = v2.Compose([v2.ToImage(), v2.RandomCrop(16), v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32, True)])
    yield "transforms", lambda: batches(datasets.ImageFolder("pictures", old))
    yield "v2 in workers", lambda: batches(datasets.ImageFolder("pictures", new), num_workers=2)
    yield "decoded", lambda: batches(datasets.ImageFolder("pictures", new, loader=torchvision.io.decode_image))


def mnist():
    raw = Path("MNIST/raw")
    raw.mkdir(parents=True)
    for part in ("train", "t10k"):
        (raw / f"{part}-images-idx3-ubyte").write_bytes(
            struct.pack(">4i", 2051, 8, 28, 28) + pixels(8, 28, 28).tobytes()
        )
        (raw / f"{part}-labels-idx1-ubyte").write_bytes(struct.pack(">2i", 2049, 8) + bytes(range(8)))
    yield "batches", lambda: batches(datasets.MNIST(".", transform=transforms.ToTensor()))
    yield "fake data", lambda: batches(datasets.FakeData(4, (3, 8, 8), transform=transforms.ToTensor()))


def voc():
    root = Path("VOCdevkit/VOC2012")
    for folder in ("JPEGImages", "SegmentationClass", "ImageSets/Segmentation"):
        (root / folder).mkdir(parents=True)
    Image.fromarray(pixels(32, 40, 3)).save(root / "JPEGImages/a.jpg")
    Image.fromarray(pixels(32, 40) % 5).save(root / "SegmentationClass/a.png")
    (root / "ImageSets/Segmentation/train.txt").write_text("a\n")
    both = v2.Compose([v2.ToImage(), v2.RandomCrop(16), v2.RandomHorizontalFlip(1)])
    yield (
        "wrapped",
        lambda: described(datasets.wrap_dataset_for_transforms_v2(datasets.VOCSegmentation(".", transforms=both))[0]),
    )


def plan():
    return {name: {"name": name} for name in ("transforms_v2", "tensor_types", "image_folder", "mnist", "voc")}


def run(name):
    return globals()[name]()
