"""Of torch's passes over a traced model, only drawing."""

from . import graph_drawer

__all__ = ["graph_drawer"]
