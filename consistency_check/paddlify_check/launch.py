"""Usage: python launch.py MODULE ARGS. Runs a module of this package in an environment where it is not installed.

The folder around the package stays off `sys.path`: it may be the site-packages of another environment.
"""

import sys

if __name__ == "__main__":
    # Python put this folder first, where its names would hide the program's own modules.
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    import importlib
    import importlib.util
    import os

    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit(f"paddlify check needs Python 3.9 or later, and {sys.executable} is older")
    if importlib.util.find_spec("numpy") is None:
        print(f"paddlify check needs numpy; install it for {sys.executable}", file=sys.stderr)
        sys.exit(2)
    spec = importlib.util.spec_from_file_location("paddlify_check", os.path.dirname(__file__) + "/__init__.py")
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.exit(importlib.import_module(f"paddlify_check.{sys.argv[1]}").main(sys.argv[2:]))
