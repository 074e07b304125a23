"""Training steps of ResNet-18 and a small GPT. `in_paddle.py` has the same models, written by hand."""

import torch
import torch.nn.functional as F
import torchvision
from torch import nn


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads, self.before_attention, self.before_mlp = heads, nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x):
        batch, length, width = x.shape
        parts = self.qkv(self.before_attention(x)).split(width, dim=2)
        q, k, v = (part.view(batch, length, self.heads, -1).transpose(1, 2) for part in parts)
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).reshape(batch, length, width))
        return x + self.mlp(self.before_mlp(x))


class GPT(nn.Module):
    def __init__(self, vocabulary, length, width, layers, heads):
        super().__init__()
        self.tokens, self.places = nn.Embedding(vocabulary, width), nn.Embedding(length, width)
        self.blocks = nn.Sequential(*(Block(width, heads) for _ in range(layers)))
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, vocabulary, bias=False)

    def forward(self, tokens):
        x = self.tokens(tokens) + self.places(torch.arange(tokens.size(1)))
        return self.head(self.norm(self.blocks(x))).flatten(0, 1)


def _step(model, optimizer, inputs, labels):
    inputs, labels = torch.tensor(inputs), torch.tensor(labels)

    def step():
        optimizer.zero_grad()
        F.cross_entropy(model(inputs), labels).backward()
        optimizer.step()

    return step


def resnet18(images, labels):
    model = torchvision.models.resnet18(num_classes=10)
    return _step(model, torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9), images, labels)


def gpt(tokens, vocabulary, *sizes):
    model = GPT(vocabulary, tokens.shape[1] - 1, *sizes)
    return _step(model, torch.optim.AdamW(model.parameters(), 1e-4), tokens[:, :-1], tokens[:, 1:].ravel())
