"""A small language model: one hand-written Transformer block and one of torch's own, trained by AdamW."""

import math

import torch
import torch.nn.functional as F
from torch import nn

WIDTH, HEADS, LENGTH, WORDS = 16, 2, 8, 20


class Norm(nn.Module):
    def __init__(self, width, eps=1e-6):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.eps = eps

    def forward(self, x):
        mean = x.mean(-1, keepdim=True)
        variance = (x - mean).pow(2).mean(-1, keepdim=True)
        return self.weight * (x - mean) * torch.rsqrt(variance + self.eps)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.mix = nn.Parameter(torch.Tensor(WIDTH, WIDTH))
        nn.init.xavier_uniform_(self.mix)
        self.scale = 1 / math.sqrt(WIDTH // HEADS)
        self.register_buffer("future", torch.ones(LENGTH, LENGTH).triu(1).bool())

    def split_heads(self, x):
        return x.view(x.size(0), LENGTH, HEADS, -1).transpose(1, 2)

    def forward(self, x):
        q, k, v = self.qkv(x).split(WIDTH, dim=-1)
        q, k, v = self.split_heads(q), self.split_heads(k), self.split_heads(v)
        scores = q @ k.transpose(-2, -1) * self.scale
        scores = scores.masked_fill(self.future, -1e9)
        weights = F.softmax(scores, dim=-1)
        out = (weights @ v).permute(0, 2, 1, 3).reshape(-1, LENGTH, WIDTH)
        return F.linear(out, self.mix)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = Norm(WIDTH), nn.LayerNorm(WIDTH)
        self.attention = Attention()
        self.up, self.down = nn.Linear(WIDTH, 32), nn.Linear(32, WIDTH)

    def forward(self, x):
        x = x + F.dropout(self.attention(self.norm1(x)), 0.1, self.training)
        hidden = F.gelu(self.up(self.norm2(x)) * 3)
        return x + self.down(hidden)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH, padding_idx=0)
        self.places = nn.Parameter(torch.zeros(LENGTH, WIDTH))
        self.block = Block()
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(WIDTH, HEADS, 32, 0.1, batch_first=True), 2)
        self.head = nn.Linear(WIDTH, WORDS)

    def forward(self, tokens):
        x = self.block(0.05 * self.words(tokens) + self.places)
        return self.head(self.encoder(x))


def main():
    model = Model()
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    for step in range(20):
        tokens = (torch.randint(WORDS, (4, 1)) + torch.arange(LENGTH + 1)) % WORDS
        logits = model(tokens[:, :-1])
        loss = F.cross_entropy(logits.reshape(-1, WORDS), tokens[:, 1:].reshape(-1), ignore_index=0)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        optimizer.zero_grad()
        print(step, "perplexity", round(math.exp(loss.item()), 3))
    with torch.no_grad():
        print(model.eval()(tokens[:, :-1])[0, 0, :4])


if __name__ == "__main__":
    main()
