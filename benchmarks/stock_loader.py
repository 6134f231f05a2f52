"""Finds the last graph in an event file with TensorBoard's own loader, as it runs without TensorFlow."""

import sys
from typing import Any

if __name__ == "__main__":
    # This makes importing it fail.
    absent: Any = None
    sys.modules["tensorflow"] = absent
    from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
    from tensorboard.compat.proto.event_pb2 import Event

    graph_def = b""
    for record in RawEventFileLoader(sys.argv[1]).Load():
        graph_def = Event.FromString(record).graph_def or graph_def
    assert graph_def
