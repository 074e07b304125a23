"""TensorBoard's event files, written with no package of TensorBoard's."""

from . import summary, writer
from ._wire import RecordWriter
from .writer import FileWriter, SummaryWriter

__all__ = ["FileWriter", "RecordWriter", "SummaryWriter", "summary", "writer"]
