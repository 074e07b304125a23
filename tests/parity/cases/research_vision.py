"""Detection, geometry and representation learning programs, in the spellings of research code."""

import copy

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F

from support import ints, rand


def composite(raw, depths):
    gaps = torch.cat([depths[..., 1:] - depths[..., :-1], torch.Tensor([1e10]).expand(depths[..., :1].shape)], -1)
    alpha = 1.0 - torch.exp(-F.relu(raw[..., 3] + torch.randn(raw[..., 3].shape)) * gaps)
    weights = alpha * torch.cumprod(torch.cat([torch.ones((alpha.shape[0], 1)), 1.0 - alpha + 1e-10], -1), -1)[:, :-1]
    return torch.sum(weights[..., None] * torch.sigmoid(raw[..., :3]), -2), weights


def sample_pdf(bins, weights, count):
    cdf = torch.cumsum((weights + 0.01) / torch.sum(weights + 0.01, -1, keepdim=True), -1)
    cdf = torch.cat([torch.zeros_like(cdf[..., :1]), cdf], -1)
    u = torch.rand(list(cdf.shape[:-1]) + [count]).contiguous()
    found = torch.searchsorted(cdf, u, right=True)
    below = torch.max(torch.zeros_like(found - 1), found - 1)
    ends = torch.stack([below, torch.min((cdf.shape[-1] - 1) * torch.ones_like(found), found)], -1)
    shape = [ends.shape[0], ends.shape[1], cdf.shape[-1]]
    cdf, bins = (torch.gather(z.unsqueeze(1).expand(shape), 2, ends) for z in (cdf, bins))
    return bins[..., 0] + (u - cdf[..., 0]) / (cdf[..., 1] - cdf[..., 0]) * (bins[..., 1] - bins[..., 0])


def case_radiance_field():
    net = nn.Linear(15, 4)
    i, j = torch.meshgrid(torch.linspace(0, 2, 3), torch.linspace(0, 1, 2))
    rays = torch.stack([(i.t() - np.float64(1)) / 2, -j.t(), -torch.ones_like(i.t())], -1)
    rays = torch.reshape(torch.sum(rays[..., np.newaxis, :] * rand(4, 4)[:3, :3], -1), [-1, 3])

    def render(depths):
        x = rays[..., None, :] * depths[..., :, None]
        waves = [
            f(x * frequency) for frequency in 2.0 ** torch.linspace(0.0, 1, steps=2) for f in (torch.sin, torch.cos)
        ]
        return composite(net(torch.cat([x] + waves, -1)), depths)

    depths = torch.linspace(0.0, 1.0, steps=6).expand([6, 6])
    coarse, weights = render(depths)
    extra = sample_pdf(0.5 * (depths[..., 1:] + depths[..., :-1]), weights[..., 1:-1], 3).detach()
    fine, _ = render(torch.sort(torch.cat([depths, extra], -1), -1)[0])
    loss = torch.mean((fine - 0.3) ** 2) + torch.mean(coarse**2)
    loss.backward()
    return -10.0 * torch.log(loss) / torch.log(torch.Tensor([10.0])), net.weight.grad


def boxes(count):
    corner = rand(count, 2, low=0, high=0.4)
    return torch.cat((corner, corner + rand(count, 2, low=0.2, high=0.6)), 1)


def overlaps(a, b):
    inner = (torch.min(a[:, None, 2:], b[:, 2:]) - torch.max(a[:, None, :2], b[:, :2])).clamp_(0).prod(2)
    return inner / ((a[:, 2:] - a[:, :2]).prod(1)[:, None] + (b[:, 2:] - b[:, :2]).prod(1) - inner)


def case_multibox_loss():
    priors, offsets, scores = boxes(12), rand(2, 12, 4).requires_grad_(), rand(2, 12, 3).requires_grad_()
    wanted, classes = torch.Tensor(2, 12, 4), torch.LongTensor(2, 12)
    for image in range(2):
        truths, labels = boxes(2), ints(2, 2).float()
        _, best_prior = overlaps(truths, priors).max(1, keepdim=True)
        overlap, best_truth = overlaps(truths, priors).max(0, keepdim=True)
        best_truth.squeeze_(0), overlap.squeeze_(0), best_prior.squeeze_(1)
        overlap.index_fill_(0, best_prior, 2)
        for j in range(best_prior.size(0)):
            best_truth[best_prior[j]] = j
        found = labels[best_truth] + 1
        found[overlap < 0.5] = 0
        wanted[image], classes[image] = truths[best_truth] - priors, found
    positive = classes > 0
    chosen = positive.unsqueeze(positive.dim()).expand_as(offsets)
    loss = F.smooth_l1_loss(offsets[chosen].view(-1, 4), wanted[chosen].view(-1, 4), size_average=False)
    flat = scores.view(-1, 3)
    hardness = torch.log(torch.sum(torch.exp(flat - flat.data.max()), 1, True)) - flat.gather(1, classes.view(-1, 1))
    hardness[positive.view(-1, 1)] = -9
    rank = hardness.view(2, -1).sort(1, descending=True)[1].sort(1)[1]
    negative = rank < torch.clamp(positive.long().sum(1, keepdim=True), max=positive.size(1) - 1).expand_as(rank)
    used = (positive + negative).gt(0)
    loss += F.cross_entropy(scores[used.unsqueeze(2).expand_as(scores)].view(-1, 3), classes[used], reduction="sum")
    loss /= positive.data.sum()
    loss.backward()
    return loss, offsets.grad, scores.grad


def case_suppression():
    found, scores = boxes(10), rand(10)
    keep, count, (_, order) = scores.new(scores.size(0)).zero_().long(), 0, scores.sort(0)
    rest, widths = found.new(), found.new()
    while order.numel() > 0:
        best = order[-1]
        keep[count] = best
        count += 1
        if order.size(0) == 1:
            break
        order = order[:-1]
        torch.index_select(found, 0, order, out=rest)
        widths.resize_as_(rest[:, 0])
        widths = torch.clamp(rest[:, 0], min=found[best, 0])
        order = order[overlaps(found[best][None], rest)[0].le(0.4)]
    return keep, count, widths, found[keep[:count]]


def case_grid_targets():
    raw = rand(2, 12, 3, 3).requires_grad_()
    prediction = (raw * 1).view(2, 2, 6, 3, 3).permute(0, 1, 3, 4, 2).contiguous()
    targets = torch.cat((torch.tensor([[0.0, 1], [1, 0], [1, 1]]), boxes(3)), 1)
    gain, anchors = torch.ones(7), torch.FloatTensor([(1, 2), (2, 1)])
    gain[2:6] = torch.tensor(prediction.shape)[[3, 2, 3, 2]]
    numbers = torch.arange(2).float().view(2, 1).repeat(1, 3)
    t = torch.cat((targets.repeat(2, 1, 1), numbers[:, :, None]), 2) * gain
    ratio = t[:, :, 4:6] / anchors[:, None]
    t = t[torch.max(ratio, 1.0 / ratio).max(2)[0] < 3]
    left, up = ((t[:, 2:4] % 1.0 < 0.5) & (t[:, 2:4] > 0.5)).T
    t = t.repeat((3, 1, 1))[torch.stack((torch.ones_like(left), left, up))]
    (b, c), (gi, gj), a = t[:, :2].long().T, t[:, 2:4].long().T, t[:, 6].long()
    picked = prediction[b, a, gj.clamp_(0, gain[3].long() - 1), gi.clamp_(0, 2)]
    present, kinds = torch.zeros_like(prediction[..., 0]), torch.full_like(picked[:, 4:], 0.05)
    present[b, a, gj, gi] = 1
    kinds[range(len(b)), c] = 0.95
    criterion, loss = nn.BCEWithLogitsLoss(pos_weight=torch.tensor([2.0])), torch.zeros(1)
    loss += criterion(prediction[..., 4], present) + criterion(picked[:, 4:], kinds)
    decoded = prediction.sigmoid().clone()
    decoded[..., 0:2] = (decoded[..., 0:2] * 2.0 - 0.5 + torch.arange(3).repeat(3, 1).view([1, 1, 3, 3, 1])) * 8
    decoded[..., 2:4] *= anchors.view(1, 2, 1, 1, 2)
    (loss + decoded.mean()).backward()
    return loss, decoded, raw.grad


def case_point_sampling():
    cloud, conv = rand(2, 12, 3), nn.Sequential(nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4), nn.ReLU())
    centres, distance = torch.zeros(2, 4, dtype=torch.long), torch.ones(2, 12) * 1e10
    farthest, batch = torch.randint(0, 12, (2,), dtype=torch.long), torch.arange(2, dtype=torch.long)
    for i in range(4):
        centres[:, i] = farthest
        squared = torch.sum((cloud - cloud[batch, farthest, :].view(2, 1, 3)) ** 2, -1)
        distance[squared < distance] = squared[squared < distance]
        farthest = torch.max(distance, -1)[1]
    middles = cloud[batch.view(2, 1).repeat([1, 4]), centres, :]
    squared = -2 * torch.matmul(middles, cloud.permute(0, 2, 1))
    squared += torch.sum(middles**2, -1).view(2, 4, 1) + torch.sum(cloud**2, -1).view(2, 1, 12)
    groups = torch.arange(12, dtype=torch.long).view(1, 1, 12).repeat([2, 4, 1])
    groups[squared > 1.5**2] = 12
    groups = groups.sort(dim=-1)[0][:, :, :3]
    groups[groups == 12] = groups[:, :, 0].view(2, 4, 1).repeat([1, 1, 3])[groups == 12]
    features = torch.max(conv(cloud[batch.view(2, 1, 1), groups, :].permute(0, 3, 2, 1)), 2)[0]
    torch.mean(torch.norm(features.bmm(features.transpose(2, 1)) - torch.eye(4)[None], dim=(1, 2))).backward()
    return groups, features, conv[0].weight.grad


def case_contrastive():
    query = nn.Sequential(nn.Linear(4, 3, bias=False), nn.BatchNorm1d(3, affine=False))
    key, optimizer = copy.deepcopy(query), torch.optim.SGD(query.parameters(), 0.03, momentum=0.9, weight_decay=1e-4)
    queue, pointer = F.normalize(torch.randn(3, 8), dim=0), torch.zeros(1, dtype=torch.long)
    for _ in range(3):
        x, shuffle = rand(4, 4), torch.randperm(4)
        q = F.normalize(query(x), dim=1)
        with torch.no_grad():
            key[0].weight.data = key[0].weight.data * 0.9 + query[0].weight.data * 0.1
            k = F.normalize(key((x + 0.3 * rand(4, 4))[shuffle]), dim=1)[torch.argsort(shuffle)]
        parts = torch.einsum("nc,nc->n", [q, k]).unsqueeze(-1), torch.einsum("nc,ck->nk", [q, queue.clone().detach()])
        logits = torch.cat(parts, dim=1)
        logits /= 0.5
        queue[:, int(pointer) : int(pointer) + 4] = k.T
        pointer[0] = (int(pointer) + 4) % 8
        both = torch.cat([q, k])
        similar = nn.CosineSimilarity(dim=2)(both.unsqueeze(1), both.unsqueeze(0))
        others = similar[~torch.eye(8, dtype=torch.bool)].view(8, -1)
        loss = (
            F.cross_entropy(logits, torch.zeros(4).long()) + others.logsumexp(1).mean() - torch.diag(similar, 4).mean()
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss, queue, key.state_dict()


def windows(x):
    return x.view(x.shape[0], 2, 2, 2, 2, -1).permute(0, 1, 3, 2, 4, 5).contiguous().view(-1, 4, x.shape[-1])


def case_masked_shifted_windows():
    embed, token, table = nn.Conv2d(1, 4, 2, 2), nn.Parameter(torch.zeros(1, 1, 4)), nn.Parameter(torch.zeros(9, 1))
    nn.init.trunc_normal_(table, std=0.02)
    images = rand(2, 1, 8, 8)
    x, shuffle = embed(images).flatten(2).transpose(1, 2), torch.argsort(torch.rand(2, 16), dim=1)
    restore, hidden = torch.argsort(shuffle, dim=1), torch.ones([2, 16])
    hidden[:, :6] = 0
    x = torch.cat(
        [torch.gather(x, dim=1, index=shuffle[:, :6].unsqueeze(-1).repeat(1, 1, 4)), token.repeat(2, 10, 1)], 1
    )
    x = torch.gather(x, dim=1, index=restore.unsqueeze(-1).repeat(1, 1, 4)).view(2, 4, 4, 4)
    places = torch.flatten(torch.stack(torch.meshgrid([torch.arange(2), torch.arange(2)])), 1)
    relative = (places[:, :, None] - places[:, None, :]).permute(1, 2, 0).contiguous()
    relative[:, :, 0] += 1
    relative[:, :, 1] += 1
    relative[:, :, 0] *= 3
    regions, spans = torch.zeros((1, 4, 4, 1)), (slice(0, -2), slice(-2, -1), slice(-1, None))
    for number, (h, w) in enumerate((h, w) for h in spans for w in spans):
        regions[:, h, w, :] = number
    mask = windows(regions) - windows(regions).transpose(1, 2)
    mask = mask.masked_fill(mask != 0, (-100.0)).masked_fill(mask == 0, 0.0)
    x = windows(torch.roll(x, shifts=(-1, -1), dims=(1, 2)))
    scores = x @ x.transpose(-2, -1) + table[relative.sum(-1).view(-1)].view(4, 4)
    y = (scores.view(2, 4, 4, 4) + mask.unsqueeze(0)).view(-1, 4, 4).softmax(dim=-1) @ x
    y = y.div(0.8) * (0.8 + torch.rand((8, 1, 1), dtype=y.dtype, device=y.device)).floor_()
    target = torch.einsum("nchpwq->nhwpqc", images.reshape(shape=(2, 1, 4, 2, 4, 2))).reshape(shape=(2, 16, 4))
    loss = (((y.view(2, 16, 4) - target) ** 2).mean(dim=-1) * hidden.gather(1, restore)).sum() / hidden.sum()
    loss.backward()
    return loss, token.grad, table.grad, embed.weight.grad


def case_class_activation_maps():
    net = nn.Sequential(nn.Conv2d(1, 3, 3), nn.ReLU(inplace=True), nn.Conv2d(3, 3, 1), nn.ReLU(), nn.Flatten()).eval()
    seen, image = {}, rand(1, 1, 5, 5).requires_grad_(True)
    handles = [
        net[0].register_forward_hook(lambda module, args, output: seen.update(maps=output.detach())),
        net[2].register_backward_hook(lambda module, into, out: seen.update(slopes=out[0].detach())),
        net[3].register_backward_hook(lambda module, into, out: (torch.clamp(into[0], min=0.0),)),
    ]
    logits = net(image)
    one_hot = torch.FloatTensor(1, logits.size()[-1]).zero_()
    one_hot[0][np.argmax(logits.cpu().data.numpy())] = 1
    logits.backward(gradient=one_hot, retain_graph=True)
    for handle in handles:
        handle.remove()
    cam = F.relu(torch.mul(seen["maps"], F.adaptive_avg_pool2d(seen["slopes"], 1)).sum(dim=1, keepdim=True))
    return seen, F.interpolate(cam, (5, 5), mode="bilinear", align_corners=False), image.grad
