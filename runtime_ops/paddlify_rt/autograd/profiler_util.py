"""The results of a profiler."""

from paddlify_rt._profiling.events import EventList, FunctionEvent, FunctionEventAvg

__all__ = ["EventList", "FunctionEvent", "FunctionEventAvg"]
