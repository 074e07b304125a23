"""Tensor operations, a module for each family. Importing one also installs its tensor methods."""
