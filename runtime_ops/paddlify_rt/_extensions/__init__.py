"""What converted C++ and CUDA extensions are built with, and what they call. The C++ side is in `include/`."""
