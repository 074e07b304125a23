"""What the two profilers share: a recording by Paddle's tracer, and its events."""
