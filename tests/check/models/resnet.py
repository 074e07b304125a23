"""Trains torchvision's ResNet-18. Arguments: steps, batch size, image size."""

import sys
import time

import torch
import torchvision

steps, batch, side = map(int, sys.argv[1:])
model = torchvision.models.resnet18(num_classes=1000)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=1e-4)
images, labels = torch.randn(batch, 3, side, side), torch.randint(1000, (batch,))
for _ in range(steps):
    started = time.perf_counter()
    loss = torch.nn.functional.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"loss {loss.item():.4f} in {time.perf_counter() - started:.4f} s")
