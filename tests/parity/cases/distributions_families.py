"""Every distribution: seeded samples, densities, moments, gradients, expansion and divergences."""

import torch
from torch import distributions as D

from support import grads, rand


def real(*shape):
    return rand(*shape, dtype=torch.float64)


def positive(*shape):
    return rand(*shape, low=0.3, high=4, dtype=torch.float64)


def unit(*shape):
    return rand(*shape, low=0.1, high=0.9, dtype=torch.float64)


def covariance(x):
    return x @ x.mT + torch.eye(3, dtype=x.dtype)


WARM = torch.tensor(0.7, dtype=torch.float64)
# The maker of each distribution, then the makers and shapes of its parameters.
FAMILIES = {
    "Normal": (D.Normal, (real, 2, 3), (positive, 3)),
    "LogNormal": (D.LogNormal, (real, 2, 3), (unit, 3)),
    "Laplace": (D.Laplace, (real, 3), (positive, 3)),
    "Cauchy": (D.Cauchy, (real, 3), (positive, 3)),
    "Gumbel": (D.Gumbel, (real, 3), (positive, 3)),
    "Uniform": (lambda a, b: D.Uniform(-a, b), (positive, 3), (positive, 3)),
    "Exponential": (D.Exponential, (positive, 3)),
    "HalfNormal": (D.HalfNormal, (positive, 3)),
    "HalfCauchy": (D.HalfCauchy, (positive, 3)),
    "Gamma": (D.Gamma, (positive, 2, 3), (positive, 3)),
    "Chi2": (D.Chi2, (positive, 3)),
    "Beta": (D.Beta, (positive, 2, 3), (positive, 3)),
    "Dirichlet": (D.Dirichlet, (positive, 2, 3)),
    "StudentT": (D.StudentT, (positive, 6), (real, 6), (positive, 1)),
    "Bernoulli": (D.Bernoulli, (unit, 3)),
    "Bernoulli logits": (lambda x: D.Bernoulli(logits=x), (real, 2, 3)),
    "Binomial": (lambda p: D.Binomial(30, p), (unit, 3)),
    "Binomial logits": (lambda x: D.Binomial(torch.tensor([4, 4]), logits=x), (real, 2)),
    "NegativeBinomial": (D.NegativeBinomial, (positive, 3), (unit, 3)),
    "Geometric": (D.Geometric, (unit, 3)),
    "Poisson": (D.Poisson, (positive, 3)),
    "Categorical": (D.Categorical, (positive, 4)),
    "Categorical logits": (lambda x: D.Categorical(logits=x), (real, 2, 3, 4)),
    "OneHot": (D.OneHotCategorical, (positive, 2, 4)),
    "StraightThrough": (lambda x: D.OneHotCategoricalStraightThrough(logits=x), (real, 2, 4)),
    "Multinomial": (lambda p: D.Multinomial(6, p), (positive, 2, 4)),
    "RelaxedBernoulli": (lambda p: D.RelaxedBernoulli(WARM, p), (unit, 3)),
    "RelaxedOneHot": (lambda x: D.RelaxedOneHotCategorical(WARM, logits=x), (real, 2, 3)),
    "covariance": (lambda m, x: D.MultivariateNormal(m, covariance(x)), (real, 2, 3), (real, 3, 3)),
    "precision": (lambda m, x: D.MultivariateNormal(m, None, covariance(x)), (real, 3), (real, 2, 3, 3)),
    "scale_tril": (lambda m, x: D.MultivariateNormal(m, scale_tril=x.tril()), (real, 2, 3), (positive, 2, 3, 3)),
    "Independent": (lambda m, s: D.Independent(D.Normal(m, s), 1), (real, 2, 3), (positive, 3)),
    "Mixture": (
        lambda w, m: D.MixtureSameFamily(D.Categorical(w), D.Independent(D.Normal(m, 1.0), 1)),
        (positive, 2, 4),
        (real, 2, 4, 3),
    ),
    "Mixture of scalars": (lambda w, m: D.MixtureSameFamily(D.Categorical(w), D.Normal(m, 1)), (unit, 4), (real, 4)),
    "Transformed": (
        lambda m, s: D.TransformedDistribution(D.Normal(m, 0.5), [D.TanhTransform(), D.AffineTransform(1.0, -s)]),
        (real, 3),
        (positive, 2, 3),
    ),
}
THROUGH_GAMMA = ("Gamma", "Chi2", "Beta", "Dirichlet", "StudentT")


def parameters_of(name):
    return [maker(*shape) for maker, *shape in FAMILIES[name][1:]]


def if_defined(compute):
    try:
        return compute()
    except NotImplementedError:
        return "not defined"


def summary(d):
    facts = [list(d.batch_shape), list(d.event_shape), d.has_rsample, d.has_enumerate_support, d.support.event_dim]
    samples = [d.sample(), d.sample((2, 5)), d.sample(torch.Size([1]))]
    moments = [if_defined(lambda: getattr(d, name)) for name in ("mean", "mode", "variance", "stddev")]
    return facts, samples, d.log_prob(samples[1]), moments, if_defined(d.enumerate_support), torch.rand(1)


def case_families():
    for name, (make, *_) in FAMILIES.items():
        torch.manual_seed(0)
        parameters = parameters_of(name)
        d = make(*parameters)
        value = d.sample((4,))
        yield f"{name} summary", lambda: summary(d)
        yield f"{name} float32", lambda: make(*(p.float() for p in parameters)).sample((20,))
        yield f"{name} expanded", lambda: summary(make(*parameters).expand((2, *d.batch_shape)))
        yield f"{name} log_prob", lambda: grads(lambda *p: make(*p).log_prob(value), *parameters)
        yield f"{name} entropy", lambda: if_defined(lambda: grads(lambda *p: make(*p).entropy(), *parameters))
        yield f"{name} cdf", lambda: if_defined(lambda: d.cdf(value)) if not d.event_shape else None
        yield f"{name} icdf", lambda: if_defined(lambda: d.icdf(torch.tensor(0.3, dtype=torch.float64)))
        if d.has_rsample and name not in THROUGH_GAMMA:
            yield f"{name} rsample", lambda: grads(lambda *p: make(*p).rsample((7,)), *parameters)


def case_gamma_rate_has_a_gradient():
    return grads(lambda rate: D.Gamma(2.0, rate).rsample((3,)), positive(2))


def case_numbers_as_parameters():
    made = [
        D.Normal(0, 1),
        D.Uniform(0, 2),
        D.Beta(0.2, 0.2),
        D.Bernoulli(0.3),
        D.Gumbel(0, 1),
        D.Poisson(4),
        D.Chi2(3),
    ]
    return [summary(d) for d in made]


def case_divergences():
    without = ("Half", "Student", "Negative", "Multinomial", "Relaxed", "Mixture", "Transformed")
    pairs = [(name, name) for name in FAMILIES if not name.startswith(without)]
    pairs += [(name, "Normal") for name in ("Beta", "Exponential", "Gamma", "Gumbel", "Laplace", "Uniform")]
    for first, second in [*pairs, ("HalfNormal", "HalfNormal"), ("Normal", "Laplace"), ("covariance", "precision")]:
        own, other = parameters_of(first), parameters_of(second)

        def divergence(*p):
            return D.kl_divergence(FAMILIES[first][0](*p[: len(own)]), FAMILIES[second][0](*p[len(own) :]))

        yield f"{first} to {second}", lambda: grads(divergence, *own, *other)
    ends = torch.tensor([0.0, 0.5, 1.0])
    yield "certain", lambda: D.kl_divergence(D.Bernoulli(ends.repeat_interleave(3)), D.Bernoulli(ends.repeat(3)))
    yield "impossible", lambda: D.kl_divergence(D.Categorical(ends), D.Categorical(torch.stack([ends, 1 - ends])))
