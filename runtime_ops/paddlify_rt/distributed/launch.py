"""The older launcher, which passes --local-rank to the program unless --use_env is given."""

from __future__ import annotations

from collections.abc import Sequence

from .run import get_args_parser, run

__all__ = ["main"]


def main(args: Sequence[str] | None = None) -> None:
    parser = get_args_parser()
    parser.add_argument("--use-env", "--use_env", action="store_true", help="do not pass --local-rank to the program")
    run(parser.parse_args(args))


if __name__ == "__main__":
    main()
