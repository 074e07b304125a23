"""One model of each torchvision classification family, from the same seed, trained for three steps."""

import torch
from torchvision import models

from support import exported, rand, training_record


def trained(name, side=64, **options):
    # In float32, rounding flips a few ReLUs and so hides whether the gradients are right.
    torch.set_default_dtype(torch.float64)
    try:
        model = models.get_model(name, num_classes=10, **options).double()
    finally:
        torch.set_default_dtype(torch.float32)
    images = rand(2, 3, side, side, dtype=torch.float64)
    record = training_record(model, lambda model: model(images))
    with torch.no_grad():
        record["float32 inference"] = model.float().eval()(images.float())
    return record


def case_resnet18_exported():
    return exported(models.resnet18(num_classes=10), rand(3, 3, 64, 64))


def case_alexnet():
    return trained("alexnet")


def case_convnext_tiny():
    return trained("convnext_tiny", side=32)


def case_densenet121():
    return trained("densenet121")


def case_efficientnet_b0():
    return trained("efficientnet_b0")


def case_efficientnet_v2_s():
    return trained("efficientnet_v2_s")


def case_googlenet():
    return trained("googlenet", init_weights=True)


def case_inception_v3():
    return trained("inception_v3", side=299, init_weights=True)


def case_maxvit_t():
    return trained("maxvit_t", side=224)


def case_mnasnet0_5():
    return trained("mnasnet0_5")


def case_mobilenet_v2():
    return trained("mobilenet_v2")


def case_mobilenet_v3_small():
    return trained("mobilenet_v3_small")


def case_regnet_y_400mf():
    return trained("regnet_y_400mf")


def case_resnet18():
    return trained("resnet18")


def case_resnext50_32x4d():
    return trained("resnext50_32x4d")


def case_shufflenet_v2_x0_5():
    return trained("shufflenet_v2_x0_5")


def case_squeezenet1_1():
    return trained("squeezenet1_1")


def case_swin_t():
    return trained("swin_t")


def case_swin_v2_t():
    return trained("swin_v2_t")


def case_vgg11_bn():
    return trained("vgg11_bn", side=32)


def case_vit_b_32():
    return trained("vit_b_32", image_size=64)


def case_wide_resnet50_2():
    return trained("wide_resnet50_2")
