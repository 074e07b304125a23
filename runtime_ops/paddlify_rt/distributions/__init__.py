"""torch.distributions. Each class is also served under torch's module path for it."""

from paddlify_rt.distributions.bernoulli import Bernoulli
from paddlify_rt.distributions.beta import Beta
from paddlify_rt.distributions.binomial import Binomial
from paddlify_rt.distributions.categorical import Categorical
from paddlify_rt.distributions.cauchy import Cauchy
from paddlify_rt.distributions.chi2 import Chi2
from paddlify_rt.distributions.constraint_registry import biject_to, transform_to
from paddlify_rt.distributions.continuous_bernoulli import ContinuousBernoulli
from paddlify_rt.distributions.dirichlet import Dirichlet
from paddlify_rt.distributions.distribution import Distribution
from paddlify_rt.distributions.exp_family import ExponentialFamily
from paddlify_rt.distributions.exponential import Exponential
from paddlify_rt.distributions.fishersnedecor import FisherSnedecor
from paddlify_rt.distributions.gamma import Gamma
from paddlify_rt.distributions.generalized_pareto import GeneralizedPareto
from paddlify_rt.distributions.geometric import Geometric
from paddlify_rt.distributions.gumbel import Gumbel
from paddlify_rt.distributions.half_cauchy import HalfCauchy
from paddlify_rt.distributions.half_normal import HalfNormal
from paddlify_rt.distributions.independent import Independent
from paddlify_rt.distributions.inverse_gamma import InverseGamma
from paddlify_rt.distributions.kl import kl_divergence, register_kl
from paddlify_rt.distributions.kumaraswamy import Kumaraswamy
from paddlify_rt.distributions.laplace import Laplace
from paddlify_rt.distributions.lkj_cholesky import LKJCholesky
from paddlify_rt.distributions.log_normal import LogNormal
from paddlify_rt.distributions.logistic_normal import LogisticNormal
from paddlify_rt.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from paddlify_rt.distributions.mixture_same_family import MixtureSameFamily
from paddlify_rt.distributions.multinomial import Multinomial
from paddlify_rt.distributions.multivariate_normal import MultivariateNormal
from paddlify_rt.distributions.negative_binomial import NegativeBinomial
from paddlify_rt.distributions.normal import Normal
from paddlify_rt.distributions.one_hot_categorical import OneHotCategorical, OneHotCategoricalStraightThrough
from paddlify_rt.distributions.pareto import Pareto
from paddlify_rt.distributions.poisson import Poisson
from paddlify_rt.distributions.relaxed_bernoulli import RelaxedBernoulli
from paddlify_rt.distributions.relaxed_categorical import RelaxedOneHotCategorical
from paddlify_rt.distributions.studentT import StudentT
from paddlify_rt.distributions.transformed_distribution import TransformedDistribution
from paddlify_rt.distributions.transforms import (
    AbsTransform,
    AffineTransform,
    CatTransform,
    ComposeTransform,
    CorrCholeskyTransform,
    CumulativeDistributionTransform,
    ExpTransform,
    IndependentTransform,
    LowerCholeskyTransform,
    PositiveDefiniteTransform,
    PowerTransform,
    ReshapeTransform,
    SigmoidTransform,
    SoftmaxTransform,
    SoftplusTransform,
    StackTransform,
    StickBreakingTransform,
    TanhTransform,
    Transform,
    identity_transform,
)
from paddlify_rt.distributions.uniform import Uniform
from paddlify_rt.distributions.von_mises import VonMises
from paddlify_rt.distributions.weibull import Weibull
from paddlify_rt.distributions.wishart import Wishart

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "Bernoulli",
    "Beta",
    "Binomial",
    "CatTransform",
    "Categorical",
    "Cauchy",
    "Chi2",
    "ComposeTransform",
    "ContinuousBernoulli",
    "CorrCholeskyTransform",
    "CumulativeDistributionTransform",
    "Dirichlet",
    "Distribution",
    "ExpTransform",
    "Exponential",
    "ExponentialFamily",
    "FisherSnedecor",
    "Gamma",
    "GeneralizedPareto",
    "Geometric",
    "Gumbel",
    "HalfCauchy",
    "HalfNormal",
    "Independent",
    "IndependentTransform",
    "InverseGamma",
    "Kumaraswamy",
    "LKJCholesky",
    "Laplace",
    "LogNormal",
    "LogisticNormal",
    "LowRankMultivariateNormal",
    "LowerCholeskyTransform",
    "MixtureSameFamily",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "OneHotCategorical",
    "OneHotCategoricalStraightThrough",
    "Pareto",
    "Poisson",
    "PositiveDefiniteTransform",
    "PowerTransform",
    "RelaxedBernoulli",
    "RelaxedOneHotCategorical",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "SoftplusTransform",
    "StackTransform",
    "StickBreakingTransform",
    "StudentT",
    "TanhTransform",
    "Transform",
    "TransformedDistribution",
    "Uniform",
    "VonMises",
    "Weibull",
    "Wishart",
    "biject_to",
    "identity_transform",
    "kl_divergence",
    "register_kl",
    "transform_to",
]
