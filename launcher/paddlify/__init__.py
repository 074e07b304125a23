"""Lets `python -m paddlify` start the paddlify executable."""
