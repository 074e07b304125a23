"""Replaces this process with the paddlify executable that was installed beside the package."""

from __future__ import annotations

import os
import sys


def _find_executable(site_packages: str) -> str | None:
    # `pip install --target` puts bin/ in site-packages itself; other schemes put it three levels up.
    for prefix in (".", "../../.."):
        path = os.path.normpath(os.path.join(site_packages, prefix, "bin", "paddlify"))
        if os.path.isfile(path):
            return path
    return None


def _main() -> None:
    site_packages = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    executable = _find_executable(site_packages)
    if executable is None:
        print(f"paddlify: error: no executable is installed for {site_packages}; reinstall paddlify", file=sys.stderr)
        sys.exit(2)
    os.environ.setdefault("PADDLIFY_RUNTIME", os.path.join(site_packages, "paddlify_rt"))
    os.environ.setdefault("PADDLIFY_CHECKER", os.path.join(site_packages, "paddlify_check"))
    os.environ.setdefault("PADDLIFY_PYTHON", sys.executable)
    os.execv(executable, [executable, *sys.argv[1:]])


if __name__ == "__main__":
    _main()
