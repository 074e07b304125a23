"""No module and no optimizer: k-means features, then a two-layer network that is updated by hand."""

import torch


def nearest(points, centres):
    distances = torch.cdist(points, centres)
    return distances.argmin(dim=1)


def standardise(points):
    points -= points.mean(0)
    points /= points.std(0)


points = torch.randn(24, 4) * 3 + 1
standardise(points)
centres = points[:3].clone()
for _ in range(3):
    owners = nearest(points, centres)
    totals = torch.zeros(3, 4).index_add_(0, owners, points)
    centres = totals / torch.bincount(owners, minlength=3).unsqueeze(1)

first = torch.randn(4, 16, requires_grad=True)
second = torch.zeros(16, 3, requires_grad=True)
for _ in range(20):
    hidden = torch.relu(points @ first)
    scores = torch.log_softmax(hidden @ second, dim=1)
    loss = -scores.gather(1, owners.unsqueeze(1)).mean()
    loss.backward()
    with torch.no_grad():
        for weight in (first, second):
            weight -= 0.1 * weight.grad
            weight.grad.zero_()
print("loss", loss.item())
