"""The package behind `paddlify check`. Its interface is the command line; every module here is private."""
