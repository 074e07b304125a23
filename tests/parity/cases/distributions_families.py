"""Every distribution: seeded samples, densities, moments, gradients, expansion and divergences."""

import itertools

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
    "ContinuousBernoulli": (D.ContinuousBernoulli, (unit, 3)),
    "Continuous near half": (lambda x: D.ContinuousBernoulli(logits=x / 300), (real, 6)),
    "FisherSnedecor": (lambda a, b: D.FisherSnedecor(a, b * 2), (positive, 6), (positive, 6)),
    "GeneralizedPareto": (
        # torch has no density for it in float64.
        lambda m, s, c: D.GeneralizedPareto(m, s, c * torch.tensor([-0.5, 0, 0.2, 1, 3])),
        (rand, 5),
        (lambda: positive().float(),),
        (lambda: unit(5).float(),),
    ),
    "InverseGamma": (D.InverseGamma, (positive, 6), (positive, 1)),
    "Kumaraswamy": (D.Kumaraswamy, (positive, 2, 3), (positive, 3)),
    "LKJCholesky": (lambda c: D.LKJCholesky(4, c), (positive, 2)),
    "LogisticNormal": (D.LogisticNormal, (real, 2, 3), (unit, 3)),
    "LowRank": (D.LowRankMultivariateNormal, (real, 2, 3), (real, 3, 2), (positive, 3)),
    "Pareto": (D.Pareto, (positive, 6), (positive, 6)),
    "VonMises": (lambda m, c: D.VonMises(m, c * 2), (real, 4), (positive, 4)),
    "Weibull": (D.Weibull, (positive, 4), (positive, 4)),
    "Wishart": (lambda df, x: D.Wishart(df + 3, covariance(x)), (positive,), (real, 3, 3)),
    "Wishart batch": (lambda df, x: D.Wishart(df + 3, None, covariance(x)), (positive, 2), (real, 3, 3)),
    "LogitRelaxed": (lambda x: D.relaxed_bernoulli.LogitRelaxedBernoulli(WARM, logits=x), (real, 3)),
    "ExpRelaxed": (lambda p: D.relaxed_categorical.ExpRelaxedCategorical(WARM, p), (unit, 2, 3)),
    "Transformed": (
        lambda m, s: D.TransformedDistribution(D.Normal(m, 0.5), [D.TanhTransform(), D.AffineTransform(1.0, -s)]),
        (real, 3),
        (positive, 2, 3),
    ),
}
DERIVED = """mean mode variance stddev probs logits scale_tril covariance_matrix precision_matrix
    _natural_params"""


def parameters_of(name, families=FAMILIES):
    return [maker(*shape) for maker, *shape in families[name][1:]]


def if_defined(compute):
    try:
        return compute()
    except NotImplementedError:
        return "not defined"


def summary(d):
    facts = [list(d.batch_shape), list(d.event_shape), d.has_rsample, d.has_enumerate_support, d.support.event_dim]
    samples = [d.sample(), d.sample((2, 5)), d.sample(torch.Size([1]))]
    facts += [d.support.is_discrete, isinstance(d, D.ExponentialFamily), isinstance(d, D.TransformedDistribution)]
    members = {name: if_defined(lambda: getattr(d, name, None)) for name in (*DERIVED.split(), *d.arg_constraints)}
    if hasattr(d, "probs") and not isinstance(d, (D.Geometric, D.TransformedDistribution)):
        facts.append(list(d.param_shape))
    listed = [if_defined(lambda: d.enumerate_support(expand)) for expand in (True, False)]
    return facts, samples, d.log_prob(samples[1]), members, listed, if_defined(d.perplexity), torch.rand(1)


def finite_moments(d):
    moments = [if_defined(lambda: getattr(d, name)) for name in ("mean", "variance")]
    return [moment for moment in moments if torch.is_tensor(moment) and moment.isfinite().all()]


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
        yield f"{name} moments", lambda: grads(lambda *p: finite_moments(make(*p)), *parameters)
        if not d.event_shape:
            # Neither framework differentiates the incomplete gamma function by its shape.
            measure = (lambda f, *p: f(*p)) if "Gamma" in name or name == "Chi2" else grads
            yield f"{name} cdf", lambda: if_defined(lambda: measure(lambda *p: make(*p).cdf(value), *parameters))
        yield f"{name} icdf", lambda: if_defined(lambda: grads(lambda *p: make(*p).icdf(WARM), *parameters))
        if d.has_rsample:
            # torch cannot differentiate its corrections of Wishart samples.
            options = {"max_try_correction": 0} if "Wishart" in name else {}
            yield f"{name} rsample", lambda: grads(lambda *p: make(*p).rsample((7,), **options), *parameters)


def case_gradients_of_gamma_draws_in_every_region():
    shapes = torch.logspace(-1.5, 2.5, 9, dtype=torch.float64)
    pairs = torch.cartesian_prod(shapes, shapes).repeat(8, 1)
    yield "gamma", lambda: grads(lambda a: D.Gamma(a, 2.0).rsample(), pairs)
    yield "beta", lambda: grads(lambda a: D.Beta(a[:, 0], a[:, 1]).rsample(), pairs)
    yield "float32", lambda: grads(lambda a: (D.Dirichlet(a).rsample(), D.Chi2(a).rsample()), positive(5, 3).float())
    yield "generator", lambda: D.Gamma(shapes, 1.0).sample((2,), generator=torch.Generator().manual_seed(1))


def case_rarer_members():
    pareto, value = D.GeneralizedPareto(-rand(3, low=0), 2.0, rand(3, low=0.1)), rand(3, low=1, high=3)
    yield "tails", lambda: (pareto.log_cdf(value), pareto.log_survival_function(value), pareto.sample_n(2))
    for name in ("Normal", "Exponential", "Gamma", "Bernoulli", "ContinuousBernoulli", "Continuous near half"):
        d = FAMILIES[name][0](*parameters_of(name))
        yield f"{name} entropy from the normaliser", lambda: D.ExponentialFamily.entropy(d)
    for name in ("Beta", "Dirichlet", "Poisson"):
        d = FAMILIES[name][0](*parameters_of(name))
        yield f"{name} normaliser", lambda: d._log_normalizer(*d._natural_params)


def case_numbers_as_parameters():
    made = [
        D.Normal(0, 1),
        D.Uniform(0, 2),
        D.Beta(0.2, 0.2),
        D.Bernoulli(0.3),
        D.Gumbel(0, 1),
        D.Poisson(4),
        D.Chi2(3),
        D.ContinuousBernoulli(0.3),
        D.LogisticNormal(0.0, 1.0),
        D.LKJCholesky(2),
        D.VonMises(1.0, 1e-6),
        D.Pareto(1.0, 3.0),
        D.Wishart(3, scale_tril=torch.eye(2)),
    ]
    return [summary(d) for d in made]


def case_divergences():
    kinds = """Bernoulli Beta Binomial ContinuousBernoulli Exponential Gamma Gumbel Laplace Normal Pareto Poisson
        Uniform Inside"""
    normals = ("covariance", "precision", "LowRank")
    pairs = [(name, name) for name in FAMILIES if not name.startswith(("Mixture", "Transformed"))]
    pairs += [*itertools.permutations(kinds.split(), 2), *itertools.permutations(normals, 2)]
    # Of one shape, and with a uniform distribution that lies inside the unit interval.
    families = {
        **FAMILIES,
        **{name: (getattr(D, name), (positive, 3), (positive, 3)) for name in ("Beta", "Gamma", "Normal")},
        "Pareto": (lambda s, a: D.Pareto(s / 3, a + 2), (unit, 3), (positive, 3)),
        "Uniform": (lambda a, b: D.Uniform(-a, b + 1), (positive, 3), (positive, 3)),
        "Inside": (lambda a, b: D.Uniform(a / 3 + 0.1, b / 3 + 0.5), (unit, 3), (unit, 3)),
    }
    for first, second in pairs:
        own, other = parameters_of(first, families), parameters_of(second, families)

        def divergence(*p):
            return D.kl_divergence(families[first][0](*p[: len(own)]), families[second][0](*p[len(own) :]))

        def measure():
            value = divergence(*own, *other)
            return grads(divergence, *own, *other) if value.isfinite().all() else value

        yield f"{first} to {second}", lambda: if_defined(measure)
    heavy, light = D.Pareto(1.0, torch.tensor([0.5, 1.5, 2.5])), (D.Normal(0, 1), D.Gamma(2, 1), D.Exponential(1))
    yield "heavy tails", lambda: [D.kl_divergence(heavy, q) for q in light]
    ends = torch.tensor([0.0, 0.5, 1.0])
    yield "certain", lambda: D.kl_divergence(D.Bernoulli(ends.repeat_interleave(3)), D.Bernoulli(ends.repeat(3)))
    yield "impossible", lambda: D.kl_divergence(D.Categorical(ends), D.Categorical(torch.stack([ends, 1 - ends])))
