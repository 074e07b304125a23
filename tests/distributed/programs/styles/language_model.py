"""In the manner of small GPT trainers: one script, accumulation by a flag, and evaluation on the first rank alone."""

import json
import os

import torch
import torch.nn.functional as F
from torch import nn
from torch.distributed import destroy_process_group, init_process_group
from torch.nn.parallel import DistributedDataParallel as DDP

init_process_group(backend="gloo")
rank, micro_steps = int(os.environ["RANK"]), 4 // int(os.environ["WORLD_SIZE"])
torch.manual_seed(1337 + rank)
text = torch.arange(400) ** 2 % 23


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.places = nn.Embedding(23, 16), nn.Embedding(8, 16)
        self.norm, self.mix, self.drop = nn.LayerNorm(16, bias=False), nn.Linear(16, 48, bias=False), nn.Dropout(0.1)
        self.head = nn.Linear(16, 23, bias=False)
        self.tokens.weight = self.head.weight

    def forward(self, idx, targets):
        x = self.drop(self.tokens(idx) + self.places(torch.arange(idx.size(1))))
        q, k, v = (part.view(*idx.shape, 2, 8).transpose(1, 2) for part in self.mix(self.norm(x)).split(16, dim=2))
        x = x + F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).contiguous().view(x.shape)
        logits = self.head(x)
        return logits, F.cross_entropy(logits.view(-1, logits.size(-1)), targets.view(-1), ignore_index=-1)


def get_batch():
    starts = torch.randint(len(text) - 9, (4,))
    return torch.stack([text[i : i + 8] for i in starts]), torch.stack([text[i + 1 : i + 9] for i in starts])


@torch.no_grad()
def estimate_loss():
    model.eval()
    losses = [model(*get_batch())[1].item() for _ in range(2)]
    model.train()
    return losses


model = GPT()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2, betas=(0.9, 0.95))
model = DDP(torch.compile(model, backend="eager"))
history = []
for step in range(8):
    if step % 4 == 0 and rank == 0:
        history.append(estimate_loss())
        torch.save({"model": model.module.state_dict(), "optimizer": optimizer.state_dict()}, "ckpt.pt")
    total = 0.0
    for micro_step in range(micro_steps):
        model.require_backward_grad_sync = micro_step == micro_steps - 1
        loss = model(*get_batch())[1] / micro_steps
        total += loss.detach()
        loss.backward()
    torch.distributed.all_reduce(total, op=torch.distributed.ReduceOp.AVG)
    history.append([total.item(), torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).item()])
    optimizer.step()
    optimizer.zero_grad(set_to_none=True)
with open(f"result-{rank}.json", "w") as file:
    json.dump([history, list(model.state_dict())], file)
destroy_process_group()
