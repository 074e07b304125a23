"""In the manner of image classification examples: spawned workers, a tcp:// address, and meters that all_reduce."""

import argparse
import json
import shutil

import torch
import torch.backends.cudnn as cudnn
import torch.distributed as dist
import torch.multiprocessing as mp
import torch.nn as nn
import torch.nn.parallel
import torch.optim
import torch.utils.data
import torch.utils.data.distributed
from torch.optim.lr_scheduler import StepLR


class Meter:
    def __init__(self):
        self.sum = self.count = 0

    def update(self, value, n):
        self.sum += value * n
        self.count += n

    def all_reduce(self):
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        total = torch.tensor([self.sum, self.count], dtype=torch.float32, device=device)
        dist.all_reduce(total, dist.ReduceOp.SUM, async_op=False)
        self.sum, self.count = total.tolist()


class Noise(torch.utils.data.Dataset):
    def __init__(self, size):
        self.images = torch.randn(size, 3, 8, 8, generator=torch.Generator().manual_seed(size))

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        image = self.images[index]
        return image.flip(2) if torch.rand(1) < 0.5 else image, int(image.mean((1, 2)).argmax())


def validate(loader, model, criterion, args):
    top1, losses = Meter(), Meter()

    def run(batches):
        with torch.no_grad():
            for images, target in batches:
                output = model(images)
                losses.update(criterion(output, target).item(), images.size(0))
                hits = output.topk(1, 1, True, True)[1].t().eq(target.view(1, -1))
                top1.update(hits.reshape(-1).float().sum(0, keepdim=True).mul_(100 / len(target))[0], images.size(0))

    model.eval()
    run(loader)
    top1.all_reduce()
    rest = range(len(loader.sampler) * args.world_size, len(loader.dataset))
    run(torch.utils.data.DataLoader(torch.utils.data.Subset(loader.dataset, rest), batch_size=8))
    return float(top1.sum / top1.count), losses.sum / losses.count


def main_worker(index, per_node, args):
    args.rank = args.rank * per_node + index
    dist.init_process_group(backend="gloo", init_method=args.dist_url, world_size=args.world_size, rank=args.rank)
    torch.manual_seed(args.rank)
    cudnn.benchmark = True
    stem = nn.Conv2d(3, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.MaxPool2d(2)
    model = nn.Sequential(*stem, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3))
    model = torch.nn.parallel.DistributedDataParallel(model)
    criterion = nn.CrossEntropyLoss()
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, weight_decay=1e-4)
    scheduler = StepLR(optimizer, step_size=2, gamma=0.1)
    train_set, val_set = Noise(50), Noise(21)
    sampler = torch.utils.data.distributed.DistributedSampler(train_set)
    val_sampler = torch.utils.data.distributed.DistributedSampler(val_set, shuffle=False, drop_last=True)
    loader = torch.utils.data.DataLoader(train_set, batch_size=8, num_workers=2, sampler=sampler)
    val_loader = torch.utils.data.DataLoader(val_set, batch_size=8, num_workers=1, sampler=val_sampler)
    history = []
    for epoch in range(3):
        sampler.set_epoch(epoch)
        model.train()
        for images, target in loader:
            loss = criterion(model(images), target)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            history.append(loss.item())
        history.append(validate(val_loader, model, criterion, args))
        scheduler.step()
        if args.rank % per_node == 0:
            torch.save({"state_dict": model.state_dict(), "scheduler": scheduler.state_dict()}, "checkpoint.pth.tar")
            shutil.copyfile("checkpoint.pth.tar", "model_best.pth.tar")
    with open(f"result-{args.rank}.json", "w") as file:
        json.dump(history, file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--dist-url")
    parser.set_defaults(rank=0, world_size=2)
    mp.spawn(main_worker, nprocs=2, args=(2, parser.parse_args()))
