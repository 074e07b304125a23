"""Training loops, hand-written optimizers and meta-learning, in the spellings of research code."""

import io
import math
from collections import OrderedDict, defaultdict

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.optim.optimizer import Optimizer, required

from support import ints, rand


def classifier():
    layers = [("conv", nn.Conv2d(1, 2, 3, bias=False)), ("bn", nn.BatchNorm2d(2)), ("relu", nn.ReLU(inplace=True))]
    return nn.Sequential(OrderedDict(layers + [("flat", nn.Flatten()), ("fc", nn.Linear(8, 4))]))


class AverageMeter:
    def __init__(self):
        self.sum = self.count = 0

    def update(self, val, n=1):
        self.val = val
        self.sum += val * n
        self.count += n
        self.avg = self.sum / self.count

    def __str__(self):
        return "{val:6.2f} ({avg:.2e})".format(**self.__dict__)


def case_classification_with_resume():
    mixing = np.random.RandomState(0)
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(rand(8, 1, 4, 4), ints(4, 8)), 4, shuffle=True)
    saved, log, meter = None, [], AverageMeter()
    for epoch in range(2):
        model = torch.nn.DataParallel(classifier()).to(torch.device("cpu"))
        optimizer = torch.optim.SGD(filter(lambda p: p.requires_grad, model.parameters()), 0.1, 0.9, nesterov=True)
        if saved:
            checkpoint = torch.load(io.BytesIO(saved.getvalue()), map_location=lambda storage, location: storage)
            model.module.load_state_dict({k.replace("module.", ""): v for k, v in checkpoint["state_dict"].items()})
            optimizer.load_state_dict(checkpoint["optimizer"])
            torch.set_rng_state(checkpoint["random"])
        scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, milestones=[1], last_epoch=epoch - 1)
        for images, target in loader:
            share, other = mixing.beta(1.0, 1.0), torch.randperm(images.size()[0])
            images[:, :, np.clip(-1, 0, 4) : 2, 1:3] = images[other, :, 0:2, 1:3]
            output = model(share * images + (1 - share) * images[other, :])
            loss = share * F.cross_entropy(output, target) + (1 - share) * F.cross_entropy(output, target[other])
            _, best = output.topk(2, 1, True, True)
            correct = best.t().eq(target.view(1, -1).expand_as(best.t()))
            meter.update(correct[:2].reshape(-1).float().sum(0, keepdim=True).mul_(100.0 / 4)[0], images.size(0))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            log.append(f"{meter} {loss:.3f} {correct[0].cpu().sum()}/{len(loader.dataset)}")
        scheduler.step()
        saved = io.BytesIO()
        state = {"state_dict": model.state_dict(), "optimizer": optimizer.state_dict(), "best": max(meter.avg, 0)}
        torch.save({**state, "random": torch.get_rng_state()}, saved)
    return log, model.state_dict(), scheduler.get_last_lr()


class OldAdam(Optimizer):
    def __init__(self, params, lr=required):
        super().__init__(params, dict(lr=lr))

    def step(self, closure=None):
        for group in self.param_groups:
            for p in group["params"]:
                grad, weights, state = p.grad.data.float(), p.data.float(), self.state[p]
                assert not grad.is_sparse
                if len(state) == 0:
                    state.update(step=0, mean=torch.zeros_like(weights), square=grad.new().resize_as_(grad).zero_())
                state["step"] += 1
                state["square"].mul_(0.99).addcmul_(1 - 0.99, grad, grad)
                state["mean"].mul_(0.9).add_(1 - 0.9, grad)
                trust = torch.where(torch.norm(p) > 0.0, p.data.norm().clamp(0, 10), torch.ones_like(p.norm()))
                size = group["lr"] * math.sqrt(1 - 0.99 ** state["step"]) * trust
                weights.addcdiv_(-size, state["mean"], state["square"].sqrt().add_(1e-3))
                p.data.copy_(weights)


class Lookahead(Optimizer):
    def __init__(self, optimizer):
        self.optimizer, self.param_groups, self.state = optimizer, optimizer.param_groups, defaultdict(dict)
        self.defaults = optimizer.defaults

    def step(self, closure=None):
        self.optimizer.step(closure)
        for fast in self.param_groups[0]["params"]:
            slow = self.state[fast].setdefault("slow", fast.data.clone())
            slow += (fast.data - slow) * 0.5
            fast.data.copy_(slow)


class SharpnessAware(torch.optim.Optimizer):
    def __init__(self, params, base, **kwargs):
        super().__init__(params, dict(rho=0.05, **kwargs))
        self.base = base(self.param_groups, **kwargs)
        self.param_groups = self.base.param_groups
        self.defaults.update(self.base.defaults)

    @torch.no_grad()
    def step(self, closure):
        (group,) = self.param_groups
        norm = torch.norm(torch.stack([p.grad.norm(p=2).to(p.device) for p in group["params"]]), p=2)
        for p in group["params"]:
            self.state[p]["old"] = p.data.clone()
            p.add_(p.grad * (group["rho"] / (norm + 1e-12)).to(p))
        torch.enable_grad()(closure)()
        for p in group["params"]:
            p.data = self.state[p]["old"]
        self.base.step()


def trained(make_optimizer):
    model, x, y = classifier(), rand(4, 1, 4, 4), ints(4, 4)
    optimizer = make_optimizer(model.parameters())

    def closure():
        model.zero_grad()
        F.cross_entropy(model(x), y).backward()

    for _ in range(3):
        closure()
        optimizer.step(closure)
    return model.state_dict()


def case_hand_written_optimizers():
    yield "old Adam", lambda: trained(lambda params: OldAdam(params, 0.01))
    yield "lookahead", lambda: trained(lambda params: Lookahead(torch.optim.SGD(params, 0.1)))
    yield "sharpness", lambda: trained(lambda params: SharpnessAware(params, torch.optim.SGD, lr=0.1, momentum=0.9))


def case_meta_learning():
    model = classifier()

    def forward(x, weights):
        x = F.batch_norm(
            F.conv2d(x, weights[0], padding=1), model.bn.running_mean, model.bn.running_var, *weights[1:3], True
        )
        return F.linear(F.max_pool2d(F.relu(x, inplace=True), 2, 2, 0).view(x.size(0), -1), *weights[3:])

    losses, fast = [0, 0], list(model.parameters())
    for step in range(2):
        slopes = torch.autograd.grad(
            F.cross_entropy(forward(rand(4, 1, 4, 4), fast), ints(4, 4)), fast, create_graph=True
        )
        fast = list(map(lambda pair: pair[1] - 0.1 * pair[0], zip(slopes, fast)))
        losses[step] += F.cross_entropy(forward(rand(4, 1, 4, 4), fast), ints(4, 4))
    losses[-1].backward()
    return losses, [p.grad for p in model.parameters()], model.bn.running_var


def derivative(u, x):
    return torch.autograd.grad(u, x, grad_outputs=torch.ones_like(u), retain_graph=True, create_graph=True)[0]


def case_physics_informed():
    def residual(activation, order):
        net = nn.Sequential(nn.Linear(2, 4), nn.Linear(4, 4), nn.Linear(4, 1))
        x, t = (torch.tensor(rand(5, 1).double().numpy(), requires_grad=True).float() for _ in range(2))
        u = high = net[2](activation(net[1](activation(net[0](torch.cat([x, t], dim=1))))))
        for _ in range(order):
            high = derivative(high, x)
        loss = torch.mean((derivative(u, t) + u * derivative(u, x) - (0.01 / np.pi) * high) ** 2)
        loss.backward()
        return high, [p.grad for p in net.parameters()]

    for activation in (torch.tanh, torch.sin, torch.sigmoid, F.softplus, F.silu, F.gelu):
        yield activation.__name__, lambda: residual(activation, 2)
    yield "fourth order", lambda: residual(torch.tanh, 4)


def case_pruning_masks():
    model, x, y = classifier(), rand(4, 1, 4, 4), ints(4, 4)
    weights = [m.weight for m in model.modules() if isinstance(m, (nn.Conv2d, nn.Linear))]
    sizes, start = torch.zeros(sum(w.data.numel() for w in weights)), 0
    for w in weights:
        sizes[start : start + w.numel()] = w.data.view(-1).abs().clone()
        start += w.numel()
    masks = [w.data.abs().gt(torch.sort(sizes)[0][int(start * 0.5)]).float() for w in weights]
    for w, mask in zip(weights, masks):
        w.data.mul_(mask)
    F.cross_entropy(model(x), y).backward()
    model.bn.weight.grad.data.add_(1e-2 * torch.sign(model.bn.weight.data))
    for w in weights:
        w.grad.data = torch.from_numpy(np.where(w.data.cpu().numpy() == 0, 0, w.grad.data.cpu().numpy()))
    torch.optim.SGD(model.parameters(), 0.1).step()
    kept = np.squeeze(np.argwhere(np.asarray(masks[1][:, 0].cpu().numpy()) >= 0))
    return model.state_dict(), model.fc.weight.data[kept.tolist(), :].clone(), int(torch.sum(masks[0]))


def case_adversarial_examples():
    model, x, y = classifier().eval(), rand(2, 1, 4, 4, low=0), ints(4, 2)
    delta = torch.zeros_like(x).uniform_(-0.1, 0.1)
    delta.requires_grad = True
    for _ in range(3):
        F.cross_entropy(model(x + delta), y).backward()
        index = torch.where(model(x + delta).max(1)[1] != y)[0]
        delta.data[index] = torch.clamp(delta[index] + 0.03 * delta.grad.detach()[index].sign(), -0.1, 0.1)
        delta.data = torch.min(torch.max(delta, 0 - x), 1 - x)
        delta.grad.zero_()
    return delta, model.fc.bias.grad
