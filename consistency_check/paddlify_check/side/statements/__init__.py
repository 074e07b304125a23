"""The rerun that takes the converted program through torch's values, statement by statement."""
