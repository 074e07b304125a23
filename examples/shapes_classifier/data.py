"""Small noisy pictures of four shapes, drawn on the spot so that nothing is downloaded."""

from __future__ import annotations

import torch
from torch.utils.data import Dataset

SHAPES = ("disc", "ring", "cross", "stripes")


class Shapes(Dataset):
    def __init__(self, count: int, side: int = 16) -> None:
        self.labels = torch.randint(len(SHAPES), (count,))
        axis = torch.linspace(-1, 1, side)
        rows, columns = torch.meshgrid(axis, axis, indexing="ij")
        centers = torch.rand(count, 2, 1, 1) * 0.6 - 0.3
        y, x = rows - centers[:, 0], columns - centers[:, 1]
        radius = torch.hypot(y, x)
        masks = [radius < 0.5, (radius - 0.5).abs() < 0.15, torch.min(y.abs(), x.abs()) < 0.15, torch.sin(9 * x) > 0]
        self.images = torch.stack(masks, dim=1)[torch.arange(count), self.labels].float().unsqueeze(1)
        self.images += 0.4 * torch.randn_like(self.images)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        return self.images[index], self.labels[index]
