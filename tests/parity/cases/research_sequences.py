"""Language, graph and reinforcement learning programs, in the spellings of research code."""

import copy
import inspect
import math
import random
from collections import namedtuple

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.autograd import Variable
from torch.distributions import Categorical, Normal
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from support import ints, rand


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.parts = nn.ModuleDict(dict(wte=nn.Embedding(9, 8), drop=nn.Dropout(0.1), norm=nn.LayerNorm(8)))
        self.qkv, self.head = nn.Linear(8, 24, bias=False), nn.Linear(8, 9, bias=False)
        self.parts.wte.weight = self.head.weight
        angles = torch.outer(torch.arange(12), 1.0 / (100 ** (torch.arange(0, 4, 2)[:2].float() / 4))).float()
        self.rotations = torch.polar(torch.ones_like(angles), angles)
        self.cache = torch.zeros((2, 2, 12, 2, 4))

    def rotate(self, x, start):
        pairs = torch.view_as_complex(x.float().reshape(*x.shape[:-1], -1, 2))
        shape = [d if i in (1, pairs.ndim - 1) else 1 for i, d in enumerate(pairs.shape)]
        return torch.view_as_real(pairs * self.rotations[start : start + x.size(1)].view(*shape)).flatten(3).type_as(x)

    def forward(self, tokens, start=0):
        x = self.parts.drop(self.parts.wte(tokens))
        b, t, c = x.size()
        q, k, v = (part.view(b, t, 2, 4) for part in self.qkv(self.parts.norm(x)).split(c, dim=2))
        q, k = self.rotate(q, start), self.rotate(k, start)
        if not self.training:
            self.cache = self.cache.to(q)
            self.cache[0, :b, start : start + t], self.cache[1, :b, start : start + t] = k, v
            k, v = self.cache[:, :b, : start + t]
        y = F.scaled_dot_product_attention(*(z.transpose(1, 2) for z in (q, k, v)), is_causal=t > 1)
        x = x + y.transpose(1, 2).contiguous().view(b, t, c)
        return self.head(x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))

    @torch.inference_mode()
    def generate(self, tokens):
        start = 0
        for _ in range(4):
            logits, start = self(tokens[:, start:], start)[:, -1, :] / 0.8, tokens.size(1)
            best, _ = torch.topk(logits, min(6, logits.size(-1)))
            logits[logits < best[:, [-1]]] = -float("Inf")
            ranked, order = torch.sort(F.softmax(logits, dim=-1), descending=True)
            remove = torch.cumsum(ranked, dim=-1) > 0.9
            remove[..., 1:] = remove[..., :-1].clone()
            remove[..., 0] = 0
            ranked[remove] = 0.0
            ranked.div_(ranked.sum(dim=-1, keepdim=True))
            tokens = torch.cat((tokens, torch.gather(order, -1, torch.multinomial(ranked, num_samples=1))), dim=1)
        return tokens


def case_language_model():
    model, data = Decoder(), np.arange(40, dtype=np.uint16) * 7 % 9
    groups = [
        {"params": [p for p in model.parameters() if p.dim() >= 2], "weight_decay": 0.1},
        {"params": [p for p in model.parameters() if p.dim() < 2], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=1e-3, betas=(0.9, 0.95))
    scaler, losses = torch.cuda.amp.GradScaler(enabled=False), torch.zeros(3)
    for step in range(3):
        batch = torch.stack([torch.from_numpy(data[i : i + 6].astype(np.int64)) for i in torch.randint(30, (2,))])
        with torch.cuda.amp.autocast(enabled=False):
            loss = F.cross_entropy(model(batch[:, :-1]).view(-1, 9), batch[:, 1:].reshape(-1), ignore_index=-1)
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad(set_to_none=True)
        losses[step] = loss.item()
    fused = "fused" in inspect.signature(torch.optim.AdamW).parameters
    return f"{losses.mean():.3f}", fused, model.state_dict(), model.eval().generate(batch[:, :3]).tolist()


def repackage_hidden(h):
    return h.detach() if isinstance(h, torch.Tensor) else tuple(repackage_hidden(v) for v in h)


def case_word_level_lstm():
    encoder, decoder, rnn = nn.Embedding(7, 4), nn.Linear(4, 7), nn.LSTM(4, 4, 2, dropout=0.3)
    decoder.weight = encoder.weight
    model = nn.ModuleList([encoder, rnn, decoder])
    # Weight dropout swaps a recurrent parameter for a plain tensor before each call.
    raw = rnn.weight_hh_l0
    del rnn._parameters["weight_hh_l0"]
    rnn.register_parameter("weight_hh_l0_raw", nn.Parameter(raw.data))
    data = ints(7, 21).narrow(0, 0, 20).view(2, -1).t().contiguous()
    weight = next(model.parameters()).data
    hidden, total = (Variable(weight.new(2, 2, 4).zero_()), weight.new_zeros(2, 2, 4)), 0
    for i in range(0, data.size(0) - 1, 3):
        model.zero_grad()
        rnn.weight_hh_l0 = F.dropout(rnn.weight_hh_l0_raw, p=0.5, training=True)
        rnn.flatten_parameters()
        x = encoder(data[i : i + 3])
        mask = Variable(x.data.new(1, x.size(1), x.size(2)).bernoulli_(0.7), requires_grad=False) / 0.7
        output, hidden = rnn(mask.expand_as(x) * x, repackage_hidden(hidden))
        loss = nn.NLLLoss()(F.log_softmax(decoder(output).view(-1, 7), dim=1), data[i + 1 : i + 4].view(-1))
        loss.backward()
        for p in model.parameters():
            p.data.add_(-0.5, p.grad.data)
        total += loss.data
    return math.exp(total / 3), model.state_dict()


def case_translation_with_beam_search():
    embed, encoder = nn.Embedding(8, 4, padding_idx=0), nn.GRU(4, 3, bidirectional=True, batch_first=True)
    cell, out = nn.LSTMCell(7, 3), nn.Linear(3, 8)
    model = nn.ModuleList([embed, encoder, cell, out])
    source = nn.utils.rnn.pad_sequence([ints(7, n) + 1 for n in (2, 4, 3)], batch_first=True)
    lengths, order = source.ne(0).sum(1).sort(0, descending=True)
    source = source[order]
    memory, last = encoder(pack_padded_sequence(embed(source), lengths.tolist(), batch_first=True))
    memory, _ = pad_packed_sequence(memory, batch_first=True)
    memory = memory[:, :, :3] + memory[:, :, 3:]

    def advance(words, h, c, rows):
        scores = memory[rows].bmm(h.unsqueeze(2)).squeeze(2)
        scores.data.masked_fill_(source[rows] == 0, -float("inf"))
        context = (F.softmax(scores, dim=1).unsqueeze(2) * memory[rows]).sum(1)
        return cell(torch.cat([embed(words), context], dim=1), (h, c))

    h, c, predictions = last[0], last[-1], torch.zeros(3, max(lengths), 8)
    for t in range(max(lengths)):
        alive = sum([n > t for n in lengths])
        h, c = advance(source[:alive, t], h[:alive], c[:alive], slice(alive))
        predictions[:alive, t, :] = out(h)
    scores, targets = (pack_padded_sequence(z, lengths, batch_first=True)[0] for z in (predictions, source))
    smooth = scores.data.clone().fill_(0.1 / 6)
    smooth.scatter_(1, targets.data.unsqueeze(1), 0.9)
    smooth[:, 0] = 0
    smooth.index_fill_(0, torch.nonzero(targets.data == 1).squeeze(), 0.0)
    loss = nn.KLDivLoss(size_average=False)(F.log_softmax(scores, -1), Variable(smooth)) / (targets != 0).data.sum()
    loss.backward()
    beams, totals, h = torch.LongTensor([[1]] * 3), torch.zeros(3, 1), last[0, :1].expand(3, 3)
    c = h
    for step in range(3):
        h, c = advance(beams[:, -1], h, c, [0, 0, 0])
        scores = totals.expand(3, 8) + F.log_softmax(out(h), dim=1)
        totals, words = (scores[0] if step == 0 else scores.view(-1)).topk(3, 0, True, True)
        beams = torch.cat([beams[words // 8], (words % 8).unsqueeze(1)], dim=1)
        going = [index for index, word in enumerate(words % 8) if word != 99]
        h, c, totals = h[(words // 8)[going]], c[(words // 8)[going]], totals[going].unsqueeze(1)
    return loss, [p.grad for p in model.parameters()], beams, totals


class SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx, indices, values, shape, b):
        a = torch.sparse_coo_tensor(indices, values, shape)
        ctx.save_for_backward(a, b)
        ctx.N = shape[0]
        return torch.matmul(a, b)

    @staticmethod
    def backward(ctx, grad):
        a, b = ctx.saved_tensors
        edges = a._indices()[0, :] * ctx.N + a._indices()[1, :]
        return None, grad.matmul(b.t()).view(-1)[edges], None, a.t().matmul(grad)


def case_graph_networks():
    dense = ((rand(5, 5) > 0.3).float() + torch.eye(5)).clamp(max=1)
    edge = dense.nonzero().t()
    adjacency = torch.sparse.FloatTensor(edge, (dense / dense.sum(1, True))[edge[0], edge[1]], torch.Size([5, 5]))
    weight, a = nn.Parameter(torch.FloatTensor(3, 4)), nn.Parameter(torch.empty(size=(8, 1)))
    weight.data.uniform_(-0.5, 0.5)
    nn.init.xavier_uniform_(a.data, gain=1.414)
    x, labels, train = rand(5, 3), ints(4, 5), torch.LongTensor(range(3))
    optimizer = torch.optim.Adam([weight, a], lr=0.01, weight_decay=5e-4)
    for _ in range(2):
        optimizer.zero_grad()
        h = F.dropout(F.relu(torch.spmm(adjacency, torch.mm(x, weight))), 0.2, training=True)
        e = F.leaky_relu(torch.matmul(h, a[:4, :]) + torch.matmul(h, a[4:, :]).T, 0.2)
        h = F.elu(F.softmax(torch.where(adjacency.to_dense() > 0, e, -9e15 * torch.ones_like(e)), dim=1) @ h)
        strength = torch.exp(-a.t().mm(torch.cat((h[edge[0, :], :], h[edge[1, :], :]), dim=1).t()).squeeze())
        assert not torch.isnan(strength).any()
        output = F.log_softmax(SparseProduct.apply(edge, strength, torch.Size([5, 5]), h), dim=1)
        F.nll_loss(output[train], labels[train]).backward()
        optimizer.step()
    return weight, a, output.max(1)[1].type_as(labels).eq(labels).double().sum() / len(labels)


def case_policy_gradients():
    actor, critic = nn.Linear(3, 2), nn.Linear(3, 1)
    nn.init.orthogonal_(actor.weight, np.sqrt(2))
    optimizer = torch.optim.Adam([{"params": actor.parameters()}, {"params": critic.parameters(), "lr": 0.01}], 1e-3)
    states, actions, old, returns = torch.zeros(5, 2, 3), torch.zeros(4, 2), torch.zeros(4, 2), torch.zeros(5, 2)
    for step in range(4):
        states[step + 1].copy_(rand(2, 3))
        with torch.no_grad():
            policy = Categorical(logits=actor(states[step]))
            action = policy.sample()
            actions[step], old[step] = action, policy.log_prob(action)
    for step in reversed(range(4)):
        returns[step] = returns[step + 1] * 0.99 * (1.0 - np.float64(step == 2)) + torch.tensor(np.array([1.0, step]))
    for rows in torch.utils.data.BatchSampler(torch.utils.data.SubsetRandomSampler(range(8)), 4, drop_last=True):
        seen, target = states[:-1].view(-1, *states.size()[2:])[rows], returns[:-1].view(-1)[rows]
        policy, value = Categorical(F.softmax(actor(seen), dim=-1)), critic(seen).squeeze()
        ratio = (policy.log_prob(actions.view(-1)[rows]) - old.view(-1)[rows]).exp()
        advantage = (target - target.mean()) / (target.std() + np.finfo(np.float32).eps.item())
        loss = -torch.min(ratio * advantage, torch.clamp(ratio, 0.8, 1.2) * advantage) - 0.01 * policy.entropy()
        optimizer.zero_grad()
        (loss + 0.5 * nn.MSELoss()(value, target)).mean().backward()
        optimizer.step()
    return actions, actor.state_dict(), critic.state_dict()


def case_value_learning():
    Transition = namedtuple("Transition", ("state", "action", "following", "reward"))
    net, policy, log_alpha = nn.Linear(3, 2), nn.Linear(3, 6), torch.zeros(1, requires_grad=True)
    target = copy.deepcopy(net)
    optimizer = torch.optim.AdamW([*net.parameters(), *policy.parameters(), log_alpha], amsgrad=True)
    memory = [Transition(s, net(s).max(1)[1].view(1, 1), s * 2, torch.tensor([1])) for s in rand(5, 1, 3)]
    memory[1] = memory[1]._replace(following=None)
    for _ in range(2):
        batch = Transition(*zip(*random.sample(memory, 4)))
        going = torch.tensor(tuple(map(lambda s: s is not None, batch.following)), dtype=torch.uint8)
        values, states = torch.zeros(4), torch.cat(batch.state)
        values[going] = target(torch.cat([s for s in batch.following if s is not None])).max(1)[0].detach()
        expected = values * 0.99 + torch.cat(batch.reward)
        loss = F.smooth_l1_loss(net(states).gather(1, torch.cat(batch.action)), expected.unsqueeze(1))
        mean, log_std = policy(states).chunk(2, -1)
        normal = Normal(mean, torch.clamp(log_std, min=-20, max=2).exp())
        raw = normal.rsample()
        log_prob = normal.log_prob(raw).sum(axis=-1)
        log_prob -= (2 * (np.log(2) - raw - F.softplus(-2 * raw))).sum(axis=1)
        loss += (log_alpha.exp() * log_prob - torch.min(*net(torch.tanh(raw)).unbind(1))).mean()
        optimizer.zero_grad()
        loss.backward()
        for param in net.parameters():
            param.grad.data.clamp_(-1, 1)
        optimizer.step()
        for slow, fast in zip(target.parameters(), net.parameters()):
            slow.data.copy_(slow.data * 0.9 + fast.data * 0.1)
    return loss, log_alpha, target.state_dict(), policy.state_dict()
