"""Usage: python launch.py ARGS. Runs `paddlify weights` without the runtime's `__init__`, which would import Paddle."""

import sys

if __name__ == "__main__":
    # Python put this folder first, where its names could hide others.
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    import importlib.util
    import os
    import signal
    import types

    if sys.version_info < (3, 9) or importlib.util.find_spec("numpy") is None:
        print(f"paddlify weights needs Python 3.9 or later with numpy, which {sys.executable} is not", file=sys.stderr)
        sys.exit(2)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    runtime = sys.modules["paddlify_rt"] = types.ModuleType("paddlify_rt")
    runtime.__path__ = [os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]
    sys.exit(importlib.import_module("paddlify_rt._weights.command").main(sys.argv[1:]))
