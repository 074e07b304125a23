"""The models of `in_torch.py` as a Paddle user would write them. The runtime is not imported."""

import paddle
import paddle.nn.functional as F
from paddle import nn


class Block(nn.Layer):
    def __init__(self, width, heads):
        super().__init__()
        self.heads, self.before_attention, self.before_mlp = heads, nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x, mask):
        batch, length, width = x.shape
        parts = self.qkv(self.before_attention(x)).split(3, axis=2)
        q, k, v = (part.reshape([batch, length, self.heads, -1]).transpose([0, 2, 1, 3]) for part in parts)
        weights = F.softmax(paddle.matmul(q * (width // self.heads) ** -0.5, k, transpose_y=True) + mask)
        x = x + self.mix(paddle.matmul(weights, v).transpose([0, 2, 1, 3]).reshape([batch, length, width]))
        return x + self.mlp(self.before_mlp(x))


class GPT(nn.Layer):
    def __init__(self, vocabulary, length, width, layers, heads):
        super().__init__()
        self.tokens, self.places = nn.Embedding(vocabulary, width), nn.Embedding(length, width)
        self.blocks = nn.LayerList([Block(width, heads) for _ in range(layers)])
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, vocabulary, bias_attr=False)
        self.mask = paddle.triu(paddle.full([length, length], float("-inf")), 1)

    def forward(self, tokens):
        x = self.tokens(tokens) + self.places(paddle.arange(tokens.shape[1]))
        for block in self.blocks:
            x = block(x, self.mask)
        return self.head(self.norm(x)).flatten(0, 1)


def _step(model, optimizer, inputs, labels):
    inputs, labels = paddle.to_tensor(inputs), paddle.to_tensor(labels)

    def step():
        optimizer.clear_grad()
        F.cross_entropy(model(inputs), labels).backward()
        optimizer.step()

    return step


def resnet18(images, labels):
    model = paddle.vision.models.resnet18(num_classes=10)
    return _step(model, paddle.optimizer.Momentum(1e-3, 0.9, model.parameters()), images, labels)


def gpt(tokens, vocabulary, *sizes):
    model = GPT(vocabulary, tokens.shape[1] - 1, *sizes)
    optimizer = paddle.optimizer.AdamW(1e-4, parameters=model.parameters())
    return _step(model, optimizer, tokens[:, :-1].copy(), tokens[:, 1:].ravel())
