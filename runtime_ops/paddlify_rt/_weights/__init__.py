"""Checkpoint files as bytes: what `load` and `paddlify weights` share. Nothing here imports Paddle."""
