"""The parts of torchrun that programs import."""

__all__: list[str] = []
