"""Turns a checked graph into small, JSON-ready views for the front end (see frontend/src/types.js)."""

from tpu_compat_plugin.view.findings import summarize
from tpu_compat_plugin.view.graph_view import GraphView
from tpu_compat_plugin.view.ids import NotFound

__all__ = ["GraphView", "NotFound", "summarize"]
