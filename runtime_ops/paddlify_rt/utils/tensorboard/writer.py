"""Writing events to a run's folder."""

from __future__ import annotations

import itertools
import operator
import os
import socket
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from paddlify_rt._core import UnsupportedError

from . import _pictures, _summaries
from ._graph import graph_of
from ._projector import write_embedding
from ._wire import RecordWriter, message
from .summary import hparams

__all__ = ["FileWriter", "SummaryWriter"]

# The fields of an event.
_TIME, _STEP, _VERSION, _GRAPH, _SUMMARY, _SESSION = 1, 2, 3, 4, 5, 7
_FILE_VERSION, _SESSION_START = "brain.Event:2", 1
_file_numbers = itertools.count()


def _default_bins() -> list[float]:
    """Edges that grow by a tenth from 1e-12 to 1e20, on both sides of zero."""
    growing = itertools.accumulate(itertools.repeat(1.1), operator.mul, initial=1e-12)
    edges = list(itertools.takewhile(lambda edge: edge < 1e20, growing))
    return [*(-edge for edge in reversed(edges)), 0, *edges]


class FileWriter:
    """One event file. Each event reaches it at once, so nothing waits for `max_queue` or `flush_secs`."""

    def __init__(self, log_dir: Any, max_queue: int = 10, flush_secs: int = 120, filename_suffix: str = "") -> None:
        self._log_dir = str(log_dir)
        if "://" in self._log_dir:
            raise UnsupportedError(f"events are written to local folders only, not to {self._log_dir}")
        os.makedirs(self._log_dir, exist_ok=True)
        name = f"events.out.tfevents.{int(time.time()):010}.{socket.gethostname()}.{os.getpid()}.{next(_file_numbers)}"
        file = Path(self._log_dir, name + filename_suffix).open("wb")  # noqa: SIM115
        self._records = RecordWriter(file)
        self._add_event({_VERSION: _FILE_VERSION})

    def _add_event(self, fields: dict[int, Any], step: Any = None, walltime: float | None = None) -> None:
        when = time.time() if walltime is None else float(walltime)
        self._records.write(message({_TIME: when, _STEP: None if step is None else int(step) or None, **fields}))
        self._records.flush()

    def add_summary(self, summary: Any, global_step: Any = None, walltime: float | None = None) -> None:
        """Takes a `Summary` message of TensorBoard's, or its bytes."""
        content = summary if isinstance(summary, bytes) else summary.SerializeToString()
        self._add_event({_SUMMARY: content}, global_step, walltime)

    def get_logdir(self) -> str:
        return self._log_dir

    def flush(self) -> None:
        self._records.flush()

    def close(self) -> None:
        self._records.close()


class SummaryWriter:
    def __init__(
        self,
        log_dir: Any = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        filename_suffix: str = "",
    ) -> None:
        self.log_dir = log_dir or os.path.join(
            "runs", f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}"
        )
        self.max_queue, self.flush_secs, self.filename_suffix = max_queue, flush_secs, filename_suffix
        self.default_bins = _default_bins()
        self.all_writers: dict[str, FileWriter] = {}
        self._projector_config = ""
        first = self._get_file_writer()
        if purge_step is not None:
            first._add_event({_VERSION: _FILE_VERSION}, purge_step)
            first._add_event({_SESSION: {1: _SESSION_START}}, purge_step)

    def _get_file_writer(self, subfolder: str = "") -> FileWriter:
        """Writing after `close` starts a new file."""
        folder = f"{self.log_dir}/{subfolder}" if subfolder else str(self.log_dir)
        if folder not in self.all_writers:
            self.all_writers[folder] = FileWriter(folder, filename_suffix=self.filename_suffix)
        return self.all_writers[folder]

    file_writer = property(_get_file_writer)

    def _add(self, summary: bytes, step: Any, walltime: float | None) -> None:
        self._get_file_writer().add_summary(summary, step, walltime)

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: Any = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        self._add(_summaries.scalar(tag, scalar_value, new_style, double_precision), global_step, walltime)

    def add_scalars(
        self, main_tag: str, tag_scalar_dict: dict[str, Any], global_step: Any = None, walltime: float | None = None
    ) -> None:
        for tag, value in tag_scalar_dict.items():
            run = self._get_file_writer(f"{main_tag.replace('/', '_')}_{tag}")
            run.add_summary(_summaries.scalar(main_tag, value), global_step, walltime)

    def add_tensor(self, tag: str, tensor: Any, global_step: Any = None, walltime: float | None = None) -> None:
        self._add(_summaries.tensor(tag, tensor), global_step, walltime)

    def add_text(self, tag: str, text_string: str, global_step: Any = None, walltime: float | None = None) -> None:
        self._add(_summaries.text(f"{tag}/text_summary", text_string.encode()), global_step, walltime)

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: Any = None,
        bins: Any = "tensorflow",
        walltime: float | None = None,
        max_bins: int | None = None,
    ) -> None:
        bins = self.default_bins if isinstance(bins, str) and bins == "tensorflow" else bins
        self._add(_summaries.histogram(tag, values, bins, max_bins), global_step, walltime)

    def add_histogram_raw(
        self,
        tag: str,
        min: float,
        max: float,
        num: int,
        sum: float,
        sum_squares: float,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: Any = None,
        walltime: float | None = None,
    ) -> None:
        if len(bucket_limits) != len(bucket_counts):
            raise ValueError("a histogram needs one limit for each count")
        summary = _summaries.counted_histogram(tag, (min, max, num, sum, sum_squares), bucket_limits, bucket_counts)
        self._add(summary, global_step, walltime)

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        dataformats: str = "CHW",
    ) -> None:
        self._add(_summaries.image(tag, _pictures.picture(img_tensor, dataformats)), global_step, walltime)

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        dataformats: str = "NCHW",
    ) -> None:
        self._add(_summaries.image(tag, _pictures.picture(img_tensor, dataformats)), global_step, walltime)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: Any = None,
    ) -> None:
        picture, labels = _pictures.picture(img_tensor, dataformats), [labels] if isinstance(labels, str) else labels
        _pictures.draw_boxes(picture, box_tensor, labels if labels and len(labels) == len(box_tensor) else None)
        scaled = picture.resize((int(picture.width * rescale), int(picture.height * rescale)), Image.Resampling.LANCZOS)
        self._add(_summaries.image(tag, picture, _pictures.encoded(scaled)), global_step, walltime)

    def add_figure(
        self, tag: str, figure: Any, global_step: Any = None, close: bool = True, walltime: float | None = None
    ) -> None:
        pictures = [_pictures.rendered(each, close) for each in (figure if isinstance(figure, list) else [figure])]
        self.add_images(tag, np.stack(pictures), global_step, walltime, "NHWC")

    def add_video(
        self, tag: str, vid_tensor: Any, global_step: Any = None, fps: float = 4, walltime: float | None = None
    ) -> None:
        self._add(_summaries.video(tag, vid_tensor, fps), global_step, walltime)

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: Any = None,
        sample_rate: int = 44100,
        walltime: float | None = None,
    ) -> None:
        self._add(_summaries.audio(tag, snd_tensor, sample_rate), global_step, walltime)

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: float | None = None,
    ) -> None:
        self._add(_summaries.precision_recall(tag, labels, predictions, num_thresholds, weights), global_step, walltime)

    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: float | None = None,
    ) -> None:
        """As in torch, `weights` has no effect on counts that are already made."""
        counts = [true_positive_counts, false_positive_counts, true_negative_counts, false_negative_counts]
        self._add(_summaries.counted_curve(tag, [*counts, precision, recall], num_thresholds), global_step, walltime)

    def add_mesh(
        self,
        tag: str,
        vertices: Any,
        colors: Any = None,
        faces: Any = None,
        config_dict: dict[str, Any] | None = None,
        global_step: Any = None,
        walltime: float | None = None,
    ) -> None:
        parts = {"VERTEX": vertices, "FACE": faces, "COLOR": colors}
        self._add(_summaries.mesh(tag, parts, config_dict), global_step, walltime)

    def add_custom_scalars(self, layout: dict[str, dict[str, Any]]) -> None:
        self._add(_summaries.chart_layout(layout), None, None)

    def add_custom_scalars_multilinechart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        self.add_custom_scalars({category: {title: ("Multiline", tags)}})

    def add_custom_scalars_marginchart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        self.add_custom_scalars({category: {title: ("Margin", tags)}})

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        hparam_domain_discrete: dict[str, Any] | None = None,
        run_name: str | None = None,
        global_step: Any = None,
    ) -> None:
        described = hparams(hparam_dict, metric_dict, hparam_domain_discrete)
        with SummaryWriter(os.path.join(self.log_dir, run_name or str(time.time()))) as run:
            for summary in (*described, *itertools.starmap(_summaries.scalar, metric_dict.items())):
                run._add(summary, global_step, None)

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: Any = None,
        tag: str = "default",
        metadata_header: Any = None,
    ) -> None:
        step = global_step or 0
        self._projector_config += write_embedding(self.log_dir, tag, step, mat, metadata, metadata_header, label_img)
        Path(self.log_dir, "projector_config.pbtxt").write_text(self._projector_config, encoding="utf-8")

    def add_graph(
        self, model: Any, input_to_model: Any = None, verbose: bool = False, use_strict_trace: bool = True
    ) -> None:
        """Shows the calls of modules, where torch shows operators. The two options concern torch's tracer."""
        self._get_file_writer()._add_event({_GRAPH: graph_of(model, input_to_model)})

    def get_logdir(self) -> Any:
        return self.log_dir

    def flush(self) -> None:
        for writer in self.all_writers.values():
            writer.flush()

    def close(self) -> None:
        while self.all_writers:
            self.all_writers.popitem()[1].close()

    def __enter__(self) -> SummaryWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
