"""The older home of the download helpers."""

from paddlify_rt.hub import load_state_dict_from_url as load_url
from paddlify_rt.hub import tqdm

__all__ = ["load_url", "tqdm"]
