"""Between a checkpoint's folder and the single file of `save` and `load`."""

from __future__ import annotations

import argparse
from typing import Any

from paddlify_rt import serialization

from .default_planner import _EmptyStateDictLoadPlanner
from .filesystem import FileSystemReader
from .state_dict_loader import _load_state_dict
from .state_dict_saver import save

__all__ = ["dcp_to_torch_save", "torch_save_to_dcp"]


def dcp_to_torch_save(dcp_checkpoint_dir: Any, torch_save_path: Any) -> None:
    state: dict[str, Any] = {}
    _load_state_dict(state, FileSystemReader(dcp_checkpoint_dir), no_dist=True, planner=_EmptyStateDictLoadPlanner())
    serialization.save(state, torch_save_path)


def torch_save_to_dcp(torch_save_path: Any, dcp_checkpoint_dir: Any) -> None:
    save(serialization.load(torch_save_path, weights_only=False), checkpoint_id=dcp_checkpoint_dir, no_dist=True)


def _main(arguments: list[str] | None = None) -> None:
    modes = {"dcp_to_torch": dcp_to_torch_save, "torch_to_dcp": torch_save_to_dcp}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("src")
    parser.add_argument("dst")
    options = parser.parse_args(arguments)
    modes[options.mode](options.src, options.dst)  # type: ignore[operator]


if __name__ == "__main__":
    _main()
