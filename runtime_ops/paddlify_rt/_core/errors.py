"""How the runtime refuses what it cannot do exactly."""


class UnsupportedError(NotImplementedError):
    """Valid torch usage that the runtime has no exact counterpart for."""
