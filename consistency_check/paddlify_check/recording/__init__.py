"""What a run leaves on disk. Knows neither framework."""
