"""How communication fails."""

__all__ = ["DistBackendError", "DistError", "DistNetworkError", "DistStoreError"]


class DistError(RuntimeError):
    """Communication between processes failed."""


class DistBackendError(DistError):
    """A collective or a message failed or timed out."""


class DistNetworkError(DistError):
    """A connection could not be made, or was lost."""


class DistStoreError(DistError):
    """A store timed out."""
