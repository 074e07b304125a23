"""The files from which TensorBoard's projector reads an embedding."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PIL import Image

from ._pictures import as_array, as_bytes, tiled

_ESCAPES = str.maketrans({"%": "%25", "/": "%2f", "\\": "%5c"})


def _write_lines(path: Path, lines: Iterable[Any]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _joined(row: Iterable[Any]) -> str:
    return "\t".join(map(str, row))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def write_embedding(log_dir: str, name: str, step: Any, points: Any, labels: Any, header: Any, images: Any) -> str:
    """Returns the embedding's entry for the projector's configuration."""
    points, step = as_array(points), str(step).zfill(5)
    if points.ndim != 2 or any(each is not None and len(each) != len(points) for each in (labels, images)):
        raise AssertionError(f"an embedding is a matrix with a label and an image for each row, not {points.shape}")
    if header and len(header) != len(labels[0]):
        raise AssertionError("the metadata must have a column for each name in its header")
    relative = f"{step}/{name.translate(_ESCAPES)}"
    folder = Path(log_dir, relative)
    folder.mkdir(parents=True, exist_ok=True)
    _write_lines(folder / "tensors.tsv", map(_joined, points.tolist()))
    entry = [f"tensor_name: {_quoted(f'{name}:{step}')}"]
    if labels is not None:
        _write_lines(folder / "metadata.tsv", map(_joined, [header, *labels]) if header else map(str, labels))
        entry.append(f"metadata_path: {_quoted(f'{relative}/metadata.tsv')}")
    if images is not None:
        thumbnails, side = as_bytes(images, "NCHW", "NHWC"), math.ceil(math.sqrt(len(images)))
        Image.fromarray(tiled(thumbnails, side, side)).save(folder / "sprite.png")
        sizes = [f"  single_image_dim: {size}" for size in thumbnails.shape[2:0:-1]]
        entry += ["sprite {", f"  image_path: {_quoted(f'{relative}/sprite.png')}", *sizes, "}"]
    entry.append(f"tensor_path: {_quoted(f'{relative}/tensors.tsv')}")
    return "embeddings {\n" + "".join(f"  {line}\n" for line in entry) + "}\n"
