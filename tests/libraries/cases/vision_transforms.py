"""torchvision's input pipeline: transforms on PIL images and on tensors, and datasets read from folders."""

import importlib
import pathlib
import pkgutil
import tempfile

import numpy as np
import torch
import torchvision
from PIL import Image
from torchvision import transforms as T

NORMALIZE = T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def picture(seed, height=40, width=56):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8))


def train_pipeline():
    return T.Compose([T.RandomResizedCrop(24), T.RandomHorizontalFlip(), T.ToTensor(), NORMALIZE])


def eval_pipeline():
    return T.Compose([T.Resize(32), T.CenterCrop(24), T.ToTensor(), NORMALIZE])


def outputs(transform, prepare=lambda image: image, count=4):
    """The last draw shows that the transform consumed as much of the random stream as it does under torch."""
    torch.manual_seed(1)
    results = [transform(prepare(picture(seed))) for seed in range(count)]
    return [np.array(result) if isinstance(result, Image.Image) else result for result in results], torch.rand(1)


def case_every_module_imports():
    names = [module.name for module in pkgutil.walk_packages(torchvision.__path__, "torchvision.")]
    # The compiled libraries are not Python modules, and the video modules import a package that is not published.
    names = [name for name in names if not name.endswith("_stable") and not name.startswith("torchvision.io.video")]
    return sorted(importlib.import_module(name).__name__ for name in names)


def case_imagenet_pipelines():
    yield "train", lambda: outputs(train_pipeline())
    yield "eval", lambda: outputs(eval_pipeline())
    augmented = [T.RandomResizedCrop(24, interpolation=T.InterpolationMode.BICUBIC), T.RandomHorizontalFlip()]
    augmented += [T.TrivialAugmentWide(), T.PILToTensor(), T.ConvertImageDtype(torch.float), NORMALIZE]
    yield "augmented", lambda: outputs(T.Compose([*augmented, T.RandomErasing(0.8, value="random")]), count=8)
    preset = torchvision.models.ResNet50_Weights.DEFAULT.transforms(crop_size=24, resize_size=30)
    yield "preset", lambda: outputs(preset)
    yield "preset on floats", lambda: outputs(preset, T.ToTensor())


def common_transforms():
    return [
        T.Resize(20),
        T.Resize((50, 70)),
        T.Resize(20, antialias=False),
        T.Resize(20, T.InterpolationMode.BICUBIC),
        T.Resize(20, T.InterpolationMode.NEAREST),
        T.CenterCrop(48),
        T.RandomCrop(32, padding=4),
        T.RandomCrop(32, padding=4, padding_mode="reflect"),
        T.Pad(2, 0),
        T.Pad(2, padding_mode="symmetric"),
        T.RandomResizedCrop(24),
        T.RandomVerticalFlip(),
        T.ColorJitter(0.4, 0.4, 0.4, 0.1),
        T.RandomGrayscale(0.5),
        T.RandomApply([T.GaussianBlur(5)], 0.7),
        T.RandomRotation(20, T.InterpolationMode.BILINEAR),
        T.RandomAffine(15, (0.1, 0.1), (0.8, 1.2), 5, T.InterpolationMode.BILINEAR),
        T.RandomPerspective(p=1.0),
        T.RandomSolarize(0.5),
        T.RandomAutocontrast(),
        T.RandomAdjustSharpness(2),
        T.RandomInvert(),
    ]


def case_on_pil_images():
    for transform in [*common_transforms(), T.AutoAugment(), T.RandAugment()]:
        yield type(transform).__name__, lambda: outputs(transform)


def case_bilinear_warps_of_bytes():
    yield "AugMix", lambda: outputs(T.AugMix())
    yield (
        "shear",
        lambda: outputs(T.RandomAffine(0, shear=20, interpolation=T.InterpolationMode.BILINEAR), T.PILToTensor()),
    )


def case_on_float_tensors():
    for transform in [*common_transforms(), T.RandomErasing(1.0), T.FiveCrop(8), T.ToPILImage(), NORMALIZE]:
        yield type(transform).__name__, lambda: outputs(transform, T.ToTensor(), count=2)


def case_on_byte_tensors():
    exact = [
        T.RandomCrop(32, padding=4),
        T.RandomHorizontalFlip(),
        T.Resize(20, T.InterpolationMode.NEAREST),
        T.RandomPosterize(3),
    ]
    for transform in [
        *exact,
        T.RandomEqualize(1.0),
        T.Resize(17),
        T.ColorJitter(0, 0.4, 0, 0.1),
        T.ColorJitter(0.4, 0, 0.4),
        T.ConvertImageDtype(torch.float32),
        T.ToPILImage(),
    ]:
        yield type(transform).__name__, lambda: outputs(transform, T.PILToTensor(), count=2)


def case_second_version_of_the_transforms():
    from torchvision.transforms import v2

    geometry = [v2.RandomResizedCrop(24), v2.RandomHorizontalFlip()]
    scaling = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(NORMALIZE.mean, NORMALIZE.std)]
    yield "PIL", lambda: outputs(v2.Compose([*geometry, v2.PILToTensor(), *scaling]))
    yield "bytes", lambda: outputs(v2.Compose([v2.PILToTensor(), *geometry, *scaling]))


def case_image_folder():
    with tempfile.TemporaryDirectory() as root:
        for index in range(7):
            folder = pathlib.Path(root, ["owl", "cat", "eel"][index % 3])
            folder.mkdir(exist_ok=True)
            picture(index, 40 + index, 50 - index).save(folder / f"{index}.png")
        for pipeline, workers in ((train_pipeline(), 0), (train_pipeline(), 2), (eval_pipeline(), 2)):
            dataset = torchvision.datasets.ImageFolder(root, pipeline)
            loader = torch.utils.data.DataLoader(dataset, 3, shuffle=True, num_workers=workers, pin_memory=True)
            yield f"{workers} workers", lambda: (dataset.class_to_idx, list(loader), list(loader))


def case_saved_grid():
    with tempfile.TemporaryDirectory() as root:
        batch = torch.stack([T.ToTensor()(picture(seed, 6, 6)) for seed in range(5)])
        torchvision.utils.save_image(batch * 2 - 1, f"{root}/grid.png", nrow=3, normalize=True, value_range=(-1, 1))
        return np.array(Image.open(f"{root}/grid.png"))
