"""Graphs of models as Graphviz text."""
