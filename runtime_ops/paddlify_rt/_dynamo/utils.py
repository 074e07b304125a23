"""Questions that libraries ask of the compiler."""

__all__ = ["is_compile_supported"]


def is_compile_supported(device_type: str) -> bool:
    return False
