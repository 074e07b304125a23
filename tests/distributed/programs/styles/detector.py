"""In the manner of detection and self-supervised code: helpers that hide the process group, and the older launcher."""

import argparse
import builtins
import datetime
import json
import os
import pickle

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, TensorDataset


def init_distributed_mode(args):
    args.rank, args.world_size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    torch.distributed.init_process_group(
        backend="gloo",
        init_method="env://",
        world_size=args.world_size,
        rank=args.rank,
        timeout=datetime.timedelta(hours=2),
    )
    torch.distributed.barrier()
    plain = builtins.print
    builtins.print = lambda *items, **options: plain(*items, **options) if args.rank == 0 else None


def world_size():
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def gather_anything(data):
    tensor = torch.ByteTensor(torch.ByteStorage.from_buffer(pickle.dumps(data)))
    sizes = [torch.tensor([0]) for _ in range(world_size())]
    dist.all_gather(sizes, torch.tensor([tensor.numel()]))
    sizes = [int(size.item()) for size in sizes]
    parts = [torch.empty((max(sizes),), dtype=torch.uint8) for _ in sizes]
    dist.all_gather(parts, torch.cat((tensor, torch.empty(size=(max(sizes) - len(tensor),), dtype=torch.uint8))))
    return [pickle.loads(part.cpu().numpy().tobytes()[:size]) for size, part in zip(sizes, parts)]


def reduce_dict(losses):
    with torch.no_grad():
        values = torch.stack([losses[name] for name in sorted(losses)], dim=0)
        dist.all_reduce(values)
        values /= world_size()
        return dict(zip(sorted(losses), values))


class GatherWithGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        parts = [torch.zeros_like(x) for _ in range(dist.get_world_size())]
        dist.all_gather(parts, x)
        return tuple(parts)

    @staticmethod
    def backward(ctx, *grads):
        stacked = torch.stack(grads)
        dist.all_reduce(stacked)
        return stacked[dist.get_rank()]


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.spare = nn.Linear(6, 16), nn.Linear(2, 2)
        self.encoder = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.1, batch_first=True)
        self.classes, self.boxes = nn.Linear(16, 3), nn.Linear(16, 4)
        self.register_buffer("center", torch.zeros(1, 16))
        self.register_buffer("pointer", torch.zeros(1, dtype=torch.long))

    def forward(self, x):
        features = self.encoder(self.stem(x)).mean(1)
        with torch.no_grad():
            center = features.sum(0, keepdim=True)
            dist.all_reduce(center)
            self.center = self.center * 0.9 + center / (len(x) * world_size()) * 0.1
            self.pointer[0] = (int(self.pointer) + len(x)) % 7
        return {"logits": self.classes(features), "boxes": self.boxes(features).sigmoid(), "z": features - self.center}


def criterion(outputs, labels, boxes):
    count = torch.as_tensor([(labels > 0).sum().item()], dtype=torch.float)
    torch.distributed.all_reduce(count)
    count = torch.clamp(count / world_size(), min=1).item()
    z = F.normalize(outputs["z"])
    similarity = z @ torch.cat(GatherWithGradient.apply(z)).T
    return {
        "class": F.cross_entropy(outputs["logits"], labels),
        "box": F.l1_loss(outputs["boxes"][labels > 0], boxes[labels > 0], reduction="sum") / count,
        "contrast": F.cross_entropy(similarity / 0.5, torch.arange(len(z)) + len(z) * dist.get_rank()),
    }


def main(args):
    init_distributed_mode(args)
    torch.manual_seed(0)
    data = TensorDataset(torch.randn(36, 5, 6), torch.randint(3, (36,)), torch.rand(36, 4))
    torch.manual_seed(42 + args.rank)
    model = torch.nn.parallel.DistributedDataParallel(Model(), find_unused_parameters=True)
    optimizer = torch.optim.AdamW([p for p in model.module.parameters() if p.requires_grad], lr=1e-3, eps=1e-5)
    scaler, sampler, history = torch.cuda.amp.GradScaler(), DistributedSampler(data), []
    for epoch in range(2):
        sampler.set_epoch(epoch)
        for step, (x, *targets) in enumerate(DataLoader(data, batch_sampler=BatchSampler(sampler, 4, True))):
            with torch.cuda.amp.autocast():
                losses = criterion(model(x), *targets)
            history.append({name: value.item() for name, value in reduce_dict(losses).items()})
            scaler.scale(sum(losses.values()) / 2).backward()
            if step % 2:
                scaler.unscale_(optimizer)
                history.append(torch.nn.utils.clip_grad_norm_(model.parameters(), 0.1).item())
                scaler.step(optimizer)
                scaler.update()
                optimizer.zero_grad()
        print("epoch", epoch)
    seen = gather_anything({"rank": args.local_rank, "center": model.module.center[0, : 2 + args.rank]})
    with open(f"result-{args.rank}.json", "w") as file:
        json.dump([history, [[each["rank"], each["center"].tolist()] for each in seen]], file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--local-rank", "--local_rank", type=int)
    main(parser.parse_args())
