"""What `jit` and `export` share: a model as a Paddle graph, its file, and running it again."""
