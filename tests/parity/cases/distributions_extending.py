"""Transforms, constraints, validation, and the subclasses that reinforcement learning code writes."""

import copy
import math

import torch
import torch.nn.functional as F
from torch import distributions as D
from torch.distributions import constraints
from torch.distributions.kl import kl_divergence, register_kl
from torch.distributions.normal import Normal
from torch.distributions.utils import _standard_normal, broadcast_all, lazy_property, probs_to_logits

from support import exported, grads, raises, rand


def round_trip(transform, x):
    y = transform(x)
    volume = transform.log_abs_det_jacobian(x, y) if transform.bijective else None
    ranks = transform.domain.event_dim, transform.codomain.event_dim
    return y, transform.inv(y), volume, ranks, list(transform.forward_shape(x.shape)), transform.codomain.check(y)


def case_transforms():
    scale = rand(3, dtype=torch.float64)
    transforms = [
        D.ExpTransform(),
        D.SigmoidTransform(),
        D.SoftplusTransform(),
        D.TanhTransform(cache_size=1),
        D.AbsTransform(),
        D.PowerTransform(scale),
        D.AffineTransform(1.0, -2.0),
        D.AffineTransform(scale, scale, event_dim=1),
        D.SoftmaxTransform(),
        D.StickBreakingTransform(),
        D.LowerCholeskyTransform(),
        D.ReshapeTransform((3, 3), (9,)),
        D.IndependentTransform(D.ExpTransform(), 2),
        D.ComposeTransform([D.ExpTransform().inv, D.StickBreakingTransform(), D.AffineTransform(0, 2)]),
        D.identity_transform,
        D.CorrCholeskyTransform(),
        D.PositiveDefiniteTransform(),
        D.CumulativeDistributionTransform(Normal(scale, 2.0)),
        D.CatTransform([D.ExpTransform(), D.SigmoidTransform()], -1, [1, 2], cache_size=1),
        D.CatTransform([D.AffineTransform(0, 2, event_dim=1)] * 3, 1),
        D.StackTransform([D.ExpTransform(), D.TanhTransform()]),
        D.transform_to(constraints.lower_cholesky),
        D.transform_to(constraints.positive_definite),
        D.transform_to(constraints.positive_semidefinite),
    ]
    for constraint in (
        constraints.positive,
        constraints.interval(-1, 3),
        constraints.less_than(2),
        constraints.simplex,
        constraints.real_vector,
        constraints.greater_than_eq(1),
        constraints.half_open_interval(0, 2),
        constraints.corr_cholesky,
        constraints.cat([constraints.positive, constraints.real], 1, [2, 1]),
        constraints.stack([constraints.unit_interval, constraints.positive]),
    ):
        transforms += [D.biject_to(constraint), D.transform_to(constraint)]
    for index, transform in enumerate(transforms):
        x = rand(2, 3, 3, low=0.2, high=2, dtype=torch.float64)
        yield f"{index} {type(transform).__name__}", lambda: grads(lambda x: round_trip(transform, x), x)
    yield "equality", lambda: [[a == b for b in transforms[:11]] for a in transforms[:11]]


def case_constraints():
    values = [rand(2, 3, 3), torch.eye(3), torch.ones(3, 3).tril(), torch.full((2, 2), 0.5), torch.eye(2) * math.nan]
    names = """boolean one_hot real real_vector positive nonnegative positive_integer nonnegative_integer unit_interval
        simplex square symmetric positive_definite positive_semidefinite lower_triangular lower_cholesky
        corr_cholesky"""
    made = {
        "greater": constraints.greater_than(0.5),
        "at least": constraints.greater_than_eq(0.5),
        "less": constraints.less_than(0.5),
        "half open": constraints.half_open_interval(0, 1),
        "integers": constraints.integer_interval(0, 0),
        "counts": constraints.multinomial(2),
        "independent": constraints.independent(constraints.nonnegative, 2),
        "mixture": constraints.MixtureSameFamilyConstraint(constraints.greater_than(torch.tensor([-1.0, 0.0]))),
    }
    for name, constraint in {**{name: getattr(constraints, name) for name in names.split()}, **made}.items():
        yield name, lambda: ([constraint.check(x) for x in values], constraint.is_discrete, constraint.event_dim)
    parts = [constraints.boolean, constraints.positive]
    for joint in (constraints.cat(parts, -1), constraints.stack(parts, -1), constraints.stack(parts)):
        yield "in parts", lambda: (joint.check(torch.eye(2)), joint.is_discrete, joint.event_dim)


def case_own_constraints():
    class Negative(constraints.Constraint):
        def check(self, value):
            return value < 0

    class Shifted(Point):
        support = constraints.dependent_property(lambda self: constraints.greater_than(self.at), event_dim=0)

    registry = D.constraint_registry.ConstraintRegistry()
    registry.register(Negative, lambda _: D.ComposeTransform([D.ExpTransform(), D.AffineTransform(0, -1)]))
    x, vector = rand(3), constraints.dependent(event_dim=1)
    dependent = [constraints.is_dependent(each) for each in (vector, Shifted.support, Shifted(x).support)]
    return registry(Negative())(x), dependent, vector.event_dim, raises(lambda: registry(constraints.real))


def case_utilities():
    for diag in (-2, -1, 0, 1):

        def there_and_back(matrix):
            cells = D.utils.tril_matrix_to_vec(matrix, diag)
            return cells, D.utils.vec_to_tril_matrix(cells, diag)

        yield f"diagonal {diag}", lambda: grads(there_and_back, rand(2, 4, 4))
    yield (
        "misfits",
        lambda: [raises(lambda: f(rand(4, 4), -5)) for f in (D.utils.tril_matrix_to_vec, D.utils.vec_to_tril_matrix)],
    )
    for binary in (False, True):
        yield "odds", lambda: grads(lambda x: probs_to_logits(D.utils.logits_to_probs(x, binary), binary), rand(2, 3))
    yield "clamped", lambda: grads(lambda p: D.utils.clamp_probs(p).log(), torch.tensor([0.0, 0.5, 1.0]))


def raises_value_error(call):
    try:
        call()
    except ValueError:
        return True
    return False


def case_validation():
    calls = {
        "scale": lambda: Normal(0.0, -1.0),
        "nan": lambda: Normal(torch.tensor([math.nan]), 1.0),
        "unchecked": lambda: Normal(0.0, -1.0, validate_args=False),
        "number as value": lambda: Normal(0.0, 1.0).log_prob(0.5),
        "value shape": lambda: Normal(torch.zeros(2), 1.0).log_prob(torch.zeros(3)),
        "support": lambda: D.Categorical(torch.ones(3)).log_prob(torch.tensor(3)),
        "both": lambda: D.Bernoulli(0.5, 0.0),
        "negative weights": lambda: D.Categorical(torch.tensor([2.0, -1.0])),
        "order": lambda: D.Uniform(1.0, 0.0),
        "indefinite": lambda: D.MultivariateNormal(torch.zeros(2), -torch.eye(2)),
        "long simplex": lambda: D.Categorical(torch.softmax(rand(8, 50000) * 3, -1)),
    }
    results = {name: raises_value_error(call) for name, call in calls.items()}
    D.Distribution.set_default_validate_args(False)
    results["default off"] = raises_value_error(calls["scale"])
    D.Distribution.set_default_validate_args(True)
    return results, raises(lambda: kl_divergence(Normal(0.0, 1.0), D.Poisson(1.0)))


class Squash(D.transforms.Transform):
    domain, codomain = constraints.real, constraints.interval(-1.0, 1.0)
    bijective, sign = True, +1

    def __init__(self):
        super().__init__(cache_size=1)

    def __eq__(self, other):
        return isinstance(other, Squash)

    def _call(self, x):
        return x.tanh()

    def _inverse(self, y):
        return 0.5 * (y.log1p() - (-y).log1p())

    def log_abs_det_jacobian(self, x, y):
        return 2.0 * (math.log(2.0) - x - F.softplus(-2.0 * x))


class SquashedNormal(D.transformed_distribution.TransformedDistribution):
    def __init__(self, loc, scale):
        self.loc, self.scale = loc, scale
        self.base_dist = Normal(loc, scale)
        super().__init__(self.base_dist, [Squash()])

    @property
    def mean(self):
        return self.transforms[0](self.loc)


class ClippedNormal(Normal):
    def __init__(self, loc, scale):
        super().__init__(loc, scale, validate_args=False)

    def sample(self, sample_shape=()):
        noise = _standard_normal(self._extended_shape(sample_shape), dtype=self.loc.dtype, device=self.loc.device)
        return self.loc + (noise * self.scale).clamp(-0.3, 0.3)

    def mode(self):
        return self.mean


class Masked(D.Categorical):
    def __init__(self, logits, mask):
        self.mask = mask
        super().__init__(logits=logits.masked_fill(~mask, -math.inf))

    def log_probs(self, actions):
        return super().log_prob(actions.squeeze(-1)).unsqueeze(-1)


class Point(D.Distribution):
    arg_constraints = {"at": constraints.real}
    support = constraints.real

    def __init__(self, at):
        (self.at,) = broadcast_all(at)
        super().__init__(self.at.shape)

    @lazy_property
    def logits(self):
        return probs_to_logits(self.at.sigmoid(), is_binary=True)

    def rsample(self, sample_shape=()):
        return self.at.expand(self._extended_shape(sample_shape)).clone()


@register_kl(Point, Normal)
def point_to_normal(p, q):
    return -q.log_prob(p.at)


def case_subclasses():
    def squashed(loc, scale):
        d = SquashedNormal(loc * 20, scale)
        action = d.rsample()
        return action, d.log_prob(action).sum(-1), d.mean, kl_divergence(d, SquashedNormal(loc, scale))

    def clipped(loc):
        d = ClippedNormal(loc, 0.5)
        return d.sample(), d.mode(), d.entropy(), kl_divergence(d, Normal(0.0, 1.0)), raises(lambda: d.expand((2, 3)))

    def masked(logits):
        d = Masked(logits, torch.tensor([True, False, True, True]))
        return d.log_probs(d.sample().unsqueeze(-1)), d.entropy(), d.probs

    def point(at):
        d = Point(at)
        with torch.no_grad():
            logits = d.logits
        return d.sample((2,)), logits, kl_divergence(d, ClippedNormal(0.0, 2.0)), repr(d)

    yield "squashed", lambda: grads(squashed, rand(2, 3, dtype=torch.float64), rand(3, low=0.1, dtype=torch.float64))
    yield "clipped", lambda: grads(clipped, rand(3))
    yield "masked", lambda: grads(masked, rand(5, 4))
    yield "point", lambda: grads(point, rand(3))
    yield "copied", lambda: copy.deepcopy(SquashedNormal(rand(2), 1.0)).sample()


class Policy(torch.nn.Module):
    def forward(self, x):
        normal, choice = D.Independent(Normal(x, x.exp()), 1), D.Categorical(logits=x)
        sampled = (normal.sample() * 0).abs(), (choice.sample() < 4).float()
        return normal.log_prob(x * 2), choice.entropy(), choice.log_prob(x.argmax(-1)), sampled


def case_export():
    return exported(Policy(), rand(3, 4))
