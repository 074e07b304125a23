"""torch.distributions.relaxed_bernoulli."""

from paddlify_rt.distributions._transformed import LogitRelaxedBernoulli, RelaxedBernoulli

__all__ = ["LogitRelaxedBernoulli", "RelaxedBernoulli"]
