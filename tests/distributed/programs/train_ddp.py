"""Trains a small classifier on two ranks, resumes it from rank 0's checkpoint, and writes each rank's losses.

With a port as its argument it starts the ranks itself; without, it expects a launcher.
"""

import json
import os
import sys

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset


def build():
    layers = nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Dropout(0.2)
    model = DistributedDataParallel(nn.Sequential(*layers, nn.Linear(64, 3)))
    return model, torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


def train(model, optimizer, loader, epochs):
    for epoch in epochs:
        loader.sampler.set_epoch(epoch)
        for images, labels in loader:
            loss = nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            yield loss.item()


def work(rank):
    dist.init_process_group("gloo", rank=rank, world_size=2)
    torch.manual_seed(0)
    images = torch.randn(47, 2, 6, 6)
    data = TensorDataset(images, images[:, 0, 0, :3].argmax(1))
    loader = DataLoader(data, batch_size=8, sampler=DistributedSampler(data), num_workers=1, persistent_workers=True)
    torch.manual_seed(rank + 1)
    model, optimizer = build()
    losses = list(train(model, optimizer, loader, range(2)))
    if rank == 0:
        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, "checkpoint.pt")
    dist.barrier()
    model, optimizer = build()
    saved = torch.load("checkpoint.pt")
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    losses += train(model, optimizer, loader, range(2, 4))
    with open(f"result-{rank}.json", "w") as file:
        json.dump({"losses": losses, "state": {name: x.tolist() for name, x in model.state_dict().items()}}, file)
    dist.destroy_process_group()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=sys.argv[1])
        mp.spawn(work, nprocs=2)
    else:
        work(int(os.environ["RANK"]))
