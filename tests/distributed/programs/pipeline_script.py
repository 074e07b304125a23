"""A transformer trained as two stages, cut by hand and by tracing, in the way that torch's tutorial teaches."""

import os
from dataclasses import dataclass

import torch
import torch.distributed as dist
import torch.nn as nn
from torch.distributed.pipelining import PipelineStage, Schedule1F1B, ScheduleGPipe, SplitPoint, pipeline


@dataclass
class Sizes:
    width: int = 16
    depth: int = 4
    heads: int = 2
    words: int = 30


class LanguageModel(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.embedding = nn.Embedding(sizes.words, sizes.width)
        self.layers = nn.ModuleDict()
        for number in range(sizes.depth):
            self.layers[str(number)] = nn.TransformerDecoderLayer(sizes.width, sizes.heads, 32)
        self.norm = nn.LayerNorm(sizes.width)
        self.head = nn.Linear(sizes.width, sizes.words)

    def forward(self, tokens):
        hidden = self.embedding(tokens) if self.embedding else tokens
        for layer in self.layers.values():
            hidden = layer(hidden, hidden)
        hidden = self.norm(hidden) if self.norm else hidden
        return self.head(hidden).clone() if self.head else hidden


def cut_by_hand(model, example):
    if rank == 0:
        del model.layers["2"], model.layers["3"]
        model.norm = model.head = None
    else:
        del model.layers["0"], model.layers["1"]
        model.embedding = None
    return PipelineStage(model.to(device), rank, world_size, device)


def cut_by_tracing(model, example):
    pipe = pipeline(module=model, mb_args=(example,), split_spec={"layers.2": SplitPoint.BEGINNING})
    return pipe.build_stage(rank, device, group)


def token_loss(scores, targets):
    return nn.CrossEntropyLoss()(scores.reshape(-1, Sizes.words), targets.reshape(-1))


if __name__ == "__main__":
    rank, world_size = int(os.environ["LOCAL_RANK"]), int(os.environ["WORLD_SIZE"])
    device = torch.device(f"cuda:{rank}") if torch.cuda.is_available() else torch.device("cpu")
    dist.init_process_group()
    group = dist.new_group()
    for cut, kind in ((cut_by_hand, ScheduleGPipe), (cut_by_hand, Schedule1F1B), (cut_by_tracing, Schedule1F1B)):
        torch.manual_seed(0)
        x = torch.randint(0, Sizes.words, (8, 5), dtype=torch.long).to(device)
        stage = cut(LanguageModel(Sizes()), x.chunk(4)[0])
        schedule = kind(stage, n_microbatches=4, loss_fn=token_loss)
        optimizer = torch.optim.SGD(stage.submod.parameters(), lr=0.1, momentum=0.9)
        for _ in range(4):
            optimizer.zero_grad()
            if rank == 0:
                schedule.step(x)
            else:
                losses = []
                schedule.step(target=x.roll(1, 1), losses=losses)
                print("losses:", *(loss.item() for loss in losses), flush=True)
            optimizer.step()
    dist.destroy_process_group()
