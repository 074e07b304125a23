"""Generative models, trained for a few steps in the spellings of research code, old ones included."""

import copy
import functools
import itertools
import math

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch import autograd, optim
from torch.autograd import Variable

from support import rand

Tensor = torch.cuda.FloatTensor if torch.cuda.is_available() and False else torch.FloatTensor


def weights_init(m):
    classname = m.__class__.__name__
    if classname.find("Conv") != -1:
        m.weight.data.normal_(0.0, 0.02)
    elif classname.find("BatchNorm") != -1:
        nn.init.normal_(m.weight.data, 1.0, 0.02)
        m.bias.data.fill_(0)


def generator():
    return nn.Sequential(
        nn.ConvTranspose2d(5, 4, 4, 1, 0, bias=False),
        nn.BatchNorm2d(4, 0.8),
        nn.ReLU(True),
        nn.ConvTranspose2d(4, 2, 4, 2, 1, bias=False),
        nn.Tanh(),
    )


def case_dcgan():
    net_g = generator().apply(weights_init)
    net_d = nn.Sequential(
        nn.Conv2d(2, 4, 4, 2, 1, bias=False),
        nn.BatchNorm2d(4),
        nn.LeakyReLU(0.2, inplace=True),
        nn.Dropout2d(0.25),
        nn.Conv2d(4, 1, 4, 1, 0, bias=False),
        nn.Sigmoid(),
    ).apply(weights_init)
    opt_d, opt_g = optim.RMSprop(net_d.parameters(), 5e-5), optim.Adam(net_g.parameters(), 2e-4, (0.5, 0.999))
    criterion, noise, real, log = nn.BCELoss(), torch.FloatTensor(4, 5, 1, 1), torch.FloatTensor(1), []
    for _ in range(3):
        net_d.zero_grad()
        batch = rand(4, 2, 8, 8)
        real.resize_as_(batch).copy_(batch)
        label = torch.full((4,), 1, dtype=real.dtype, device=real.device)
        criterion(net_d(Variable(real)).view(-1, 1).squeeze(1), label).backward()
        fake = net_g(Variable(noise.resize_(4, 5, 1, 1).normal_(0, 1)))
        label.fill_(0)
        criterion(net_d(fake.detach()).view(-1), label).backward()
        opt_d.step()
        for p in net_d.parameters():
            p.data.clamp_(-0.5, 0.5)
        net_g.zero_grad()
        loss = criterion(net_d(fake), Variable(Tensor(4, 1, 1, 1).fill_(1.0), requires_grad=False))
        loss.backward()
        opt_g.step()
        log.append("Loss_G: %.3f" % loss.data)
    return log, net_g.state_dict(), net_d.state_dict(), repr(net_g), repr(net_d)


def penalised(critic):
    net_g, log = generator(), []
    optimizer = optim.SGD(critic.parameters(), 1e-3)
    one = torch.FloatTensor([1])
    for _ in range(2):
        for p in critic.parameters():
            p.requires_grad = True
        critic.zero_grad()
        real, fake = rand(3, 2, 8, 8), net_g(Tensor(np.linspace(-1, 1, 15)).view(3, 5, 1, 1))
        critic(real).mean().view(1).backward(one * -1)
        alpha = torch.rand(3, 1).expand(3, real.nelement() // 3).contiguous().view(3, 2, 8, 8)
        mixed = Variable(alpha * real.data + (1 - alpha) * fake.data, requires_grad=True)
        scores = critic(mixed)
        slopes = autograd.grad(
            scores, mixed, torch.ones(scores.size()), create_graph=True, retain_graph=True, only_inputs=True
        )[0]
        penalty = ((slopes.view(slopes.size(0), -1).norm(2, dim=1) - 1) ** 2).mean() * 10
        (penalty + scores.mean()).backward(retain_graph=True)
        optimizer.step()
        for p in critic.parameters():
            p.requires_grad = False
        (-critic(fake).mean()).backward()
        log.append(penalty.item())
    return log, critic.state_dict(), net_g[0].weight.grad


class SelfAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.gamma, self.softmax = nn.Conv2d(4, 2, 1), nn.Parameter(torch.ones(1)), nn.Softmax(dim=-1)

    def forward(self, x):
        b, c, w, h = x.size()
        query = self.query(x).view(b, -1, w * h)
        attention = self.softmax(torch.bmm(query.permute(0, 2, 1), query))
        return self.gamma * torch.bmm(x.view(b, -1, w * h), attention.permute(0, 2, 1)).view(b, c, w, h) + x


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def minibatch_deviation(x):
    spread = torch.sqrt(x.var(0, unbiased=False) + 1e-8).mean([0, 1, 2], keepdims=True)
    return torch.cat([x[:, 1:], spread.repeat(x.shape[0], 1, 4, 4)], 1)


def case_gradient_penalty():
    layers = {
        "batch norm": nn.BatchNorm2d(4),
        "instance norm": nn.InstanceNorm2d(4, affine=True),
        "layer norm": nn.LayerNorm([4, 4, 4]),
        "group norm": nn.GroupNorm(2, 4),
        "spectral norm": nn.utils.spectral_norm(nn.Conv2d(4, 4, 3, padding=1)),
        "attention": SelfAttention(),
        "minibatch deviation": Apply(minibatch_deviation),
        "average and nearest": nn.Sequential(nn.AvgPool2d(2), nn.Upsample(scale_factor=2)),
        "maximum and bilinear": nn.Sequential(nn.MaxPool2d(2), nn.UpsamplingBilinear2d(scale_factor=2)),
        "adaptive and transposed": nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.ConvTranspose2d(4, 4, 4)),
        "reflected depthwise": nn.Sequential(nn.ReflectionPad2d(1), nn.Conv2d(4, 4, 3, groups=4)),
        "zero padded": nn.Sequential(nn.ZeroPad2d((1, 0, 1, 0)), nn.Conv2d(4, 4, 2), nn.Dropout(0.2)),
        "shuffled": nn.Sequential(nn.PixelShuffle(2), nn.Conv2d(1, 4, 2, 2)),
        "activations": nn.Sequential(nn.PReLU(), nn.ELU(), nn.GELU(), nn.SiLU(), nn.Softplus(), nn.Mish(), nn.SELU()),
    }
    for name, layer in layers.items():
        critic = nn.Sequential(nn.Conv2d(2, 4, 4, 2, 1), nn.LeakyReLU(0.2, True), layer, nn.Flatten(), nn.Linear(64, 1))
        yield name, lambda: penalised(critic)


class UnetBlock(nn.Module):
    def __init__(self, outer, inner, norm, submodule=None):
        super().__init__()
        bias = norm.func == nn.InstanceNorm2d if type(norm) == functools.partial else norm == nn.InstanceNorm2d
        down = [nn.LeakyReLU(0.2, True), nn.Conv2d(outer, inner, 4, 2, 1, bias=bias)]
        up = [nn.ReLU(True), nn.ConvTranspose2d(inner * (2 if submodule else 1), outer, 4, 2, 1), norm(outer)]
        self.model = nn.Sequential(*down, *([submodule] if submodule else []), *up, nn.Dropout(0.5))

    def forward(self, x):
        # The first activation changes x in place, and the skip connection sees that.
        return torch.cat([x, self.model(x)], 1)


def case_image_translation():
    # In double precision, because norms over so few pixels magnify rounding.
    norm = functools.partial(nn.InstanceNorm2d, affine=False, track_running_stats=False)
    there, back = (
        nn.DataParallel(
            nn.Sequential(nn.Conv2d(1, 2, 1), UnetBlock(2, 3, norm, UnetBlock(3, 3, norm)), nn.Conv2d(4, 1, 1))
        ).double()
        for _ in range(2)
    )
    optimizer = optim.SGD(itertools.chain(there.parameters(), back.parameters()), lr=0.01)
    scheduler = optim.lr_scheduler.LambdaLR(optimizer, lr_lambda=lambda epoch: 1.0 - epoch / 4.0)
    pool = []
    for _ in range(2):
        real = rand(2, 1, 8, 8).double()
        fake = there(real)
        loss = nn.L1Loss()(back(fake), real) * 10 + nn.MSELoss()(fake, fake.new_tensor(1.0).expand_as(fake))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        scheduler.step()
        pool += [torch.unsqueeze(image.data, 0) for image in fake]
    return float(loss), torch.cat(pool, 0), there.module.cpu().state_dict(), list(back.state_dict())


class Quantizer(nn.Module):
    def __init__(self):
        super().__init__()
        embed = torch.randn(3, 5)
        self.register_buffer("embed", embed)
        self.register_buffer("cluster_size", torch.zeros(5))
        self.register_buffer("embed_avg", embed.clone())

    def forward(self, x):
        flat = x.reshape(-1, 3)
        distance = flat.pow(2).sum(1, keepdim=True) - 2 * flat @ self.embed + self.embed.pow(2).sum(0, keepdim=True)
        _, index = (-distance).max(1)
        onehot = torch.zeros(index.shape[0], 5).scatter_(1, index.unsqueeze(1), 1)
        codes = F.embedding(index.view(*x.shape[:-1]), self.embed.transpose(0, 1))
        self.cluster_size.data.mul_(0.9).add_(1 - 0.9, onehot.sum(0))
        self.embed_avg.data.mul_(0.9).add_(flat.transpose(0, 1) @ onehot, alpha=0.1)
        self.embed.data.copy_(self.embed_avg / (self.cluster_size + 1).unsqueeze(0))
        return x + (codes - x).detach(), (codes.detach() - x).pow(2).mean()


def case_autoencoders():
    encoder, decoder, quantizer = nn.Linear(6, 6), nn.Linear(3, 6), Quantizer()
    model = nn.ModuleList([encoder, decoder, quantizer])
    optimizer, total = optim.Adam(model.parameters(), lr=1e-3), 0
    for _ in range(3):
        x = rand(4, 6, low=0)
        mu, logvar = encoder(x).chunk(2, dim=-1)
        std = logvar.mul(0.5).exp_()
        z = Variable(std.data.new(std.size()).normal_()).mul(std).add_(mu)
        z, commitment = quantizer(z + F.gumbel_softmax(mu, tau=0.5, hard=True))
        divergence = torch.sum(mu.pow(2).add_(logvar.exp()).mul_(-1).add_(1).add_(logvar)).mul_(-0.5)
        loss = F.binary_cross_entropy(F.sigmoid(decoder(z)), x, size_average=False) + divergence
        loss += 0.25 * commitment
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.data
    return total, model.state_dict()


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.time, self.stem, self.norm = nn.Linear(4, 8), nn.Conv2d(1, 4, 3, padding=1), nn.GroupNorm(2, 4)
        self.down, self.qkv, self.out = nn.Conv2d(4, 4, 3, 2), nn.Conv1d(4, 12, 1), nn.Conv2d(8, 1, 1)
        for p in self.out.parameters():
            p.detach().zero_()

    def forward(self, x, t):
        angles = t[:, None] * torch.exp(torch.arange(2, device=x.device) * -math.log(100))[None, :]
        scale, shift = torch.chunk(self.time(torch.cat((angles.sin(), angles.cos()), dim=-1))[..., None, None], 2, 1)
        skip = F.silu(self.norm(self.stem(x).float()).type(x.dtype) * (1 + scale) + shift)
        h = self.down(F.pad(skip, (0, 1, 0, 1), mode="constant", value=0))
        b, c, *spatial = h.shape
        q, k, v = self.qkv(h.reshape(b, c, -1)).split(c, dim=1)
        h = h + torch.einsum("bts,bcs->bct", torch.einsum("bct,bcs->bts", q, k).softmax(-1), v).reshape(b, c, *spatial)
        return self.out(torch.cat([F.interpolate(h, scale_factor=2.0, mode="nearest"), skip], dim=1))


def case_diffusion():
    model = Denoiser()
    average = copy.deepcopy(model).eval().requires_grad_(False)
    betas = torch.linspace(1e-4, 0.2, 4, dtype=torch.float64)
    alphas = torch.cumprod(1.0 - betas, axis=0)
    before = F.pad(alphas[:-1], (1, 0), value=1.0)
    optimizer = optim.SGD(model.parameters(), lr=0.1)
    for _ in range(3):
        x, t = rand(2, 1, 4, 4), torch.randint(0, 4, (2,)).long()
        noise = torch.randn_like(x)
        kept = alphas.gather(-1, t).reshape(2, *((1,) * (len(x.shape) - 1))).float()
        loss = F.mse_loss(model(kept.sqrt() * x + (1 - kept) ** 0.5 * noise, t), noise, reduction="none")
        loss.mean(dim=list(range(1, loss.ndim))).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        for mine, theirs in zip(average.parameters(), model.parameters()):
            mine.data = mine.data * 0.5 + 0.5 * theirs.data
        for key, value in average.state_dict().items():
            value.sub_(0.1 * (value - model.state_dict()[key]))
    with torch.no_grad():
        for i in reversed(range(4)):
            t = torch.full((2,), i, dtype=torch.long)
            x = (x - betas[i] / np.sqrt(1 - alphas[i]) * average(x, t)).clamp_(-1.0, 1.0)
            x += (t != 0).float().view(-1, 1, 1, 1) * (1 - before[i]).sqrt() * torch.randn(x.shape)
    return x, average.state_dict()


def case_style_path_length():
    weight, style = nn.Parameter(torch.randn(1, 3, 2, 3, 3)), torch.randn(2, 2, requires_grad=True)
    modulated = weight * style.view(2, 1, 2, 1, 1)
    modulated = modulated * torch.rsqrt(modulated.pow(2).sum([2, 3, 4]) + 1e-8).view(2, 3, 1, 1, 1)
    kernel = modulated.transpose(1, 2).reshape(4, 3, 3, 3)
    image = F.conv_transpose2d(rand(1, 4, 3, 3), kernel, padding=0, stride=2, groups=2).view(2, 3, 7, 7)
    image = F.pad(image.view(-1, 7, 1, 7, 1, 1), [0, 0, 0, 1, 0, 0, 0, 1]).view(-1, 1, 14, 14)
    image = F.conv2d(image, torch.flip(rand(2, 2), [0, 1]).view(1, 1, 2, 2))[:, :, ::2, ::2]
    image = F.leaky_relu(image + image.new_empty(6, 1, 7, 7).normal_()) * 2**0.5
    (slope,) = autograd.grad(outputs=(image * torch.randn_like(image)).sum(), inputs=style, create_graph=True)
    lengths = torch.sqrt(slope.pow(2).sum(1))
    ((lengths - 0.01 * lengths.mean()).pow(2).mean() + 0 * image[0, 0, 0, 0]).backward()
    return lengths, weight.grad, style.grad


def case_style_transfer():
    features = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(inplace=False)).eval().requires_grad_(False)

    def gram(x):
        flat = features(x).view(2, -1)
        return torch.mm(flat, flat.t()).div(flat.numel())

    target, image = gram(rand(1, 1, 5, 5)).detach(), rand(1, 1, 5, 5, low=0)
    optimizer = optim.LBFGS([image.requires_grad_()], max_iter=3)

    def closure():
        image.data.clamp_(0, 1)
        optimizer.zero_grad()
        loss = 100 * F.mse_loss(gram(image), target) + (image[:, :, 1:] - image[:, :, :-1]).abs().mean()
        loss.backward()
        return loss

    return optimizer.step(closure), image
