"""Comparing values and recordings. Knows neither framework."""
