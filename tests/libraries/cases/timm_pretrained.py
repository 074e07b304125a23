"""timm's downloaded weights, its preprocessing, and its own optimizers and schedules."""

import numpy as np
import timm
import timm.data
import timm.optim
import timm.scheduler
import torch
from PIL import Image

from support import rand

OPTIMIZERS = """sgd sgdw sgdp adamw adamp adabelief adafactor adafactorbv adan adopt lamb lars lion laprop madgrad mars
nadamw novograd rmsproptf cadamw lookahead_adam"""


def picture():
    coarse = np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((320, 240), Image.BICUBIC)


def case_logits():
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        return model(torch.stack([transform(picture()), rand(3, 224, 224)]))


def case_optimizers():
    def run(name, **options):
        model = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.Tanh(), torch.nn.Linear(3, 2))
        optimizer = timm.optim.create_optimizer_v2(model, name, lr=0.05, weight_decay=0.1, **options)
        schedule = timm.scheduler.CosineLRScheduler(optimizer, 8, warmup_t=2, warmup_lr_init=0.01)
        for epoch in range(7):
            optimizer.zero_grad()
            (model(rand(5, 4)) - rand(5, 2)).pow(2).mean().backward()
            optimizer.step()
            schedule.step(epoch + 1)
        return model.state_dict()

    for name in OPTIMIZERS.split():
        yield name, lambda: run(name)
    for name in ("nadamw", "lion", "sgdw", "adopt", "adan"):
        yield f"{name} foreach", lambda: run(name, foreach=True)
