"""torch.distributions.studentT."""

from paddlify_rt.distributions._gamma_family import StudentT

__all__ = ["StudentT"]
