"""Writes a capture to a logdir."""

from __future__ import annotations

import itertools
import os
import time

import tensorflow as tf

from tpu_compat_plugin.capture.tracing import Captured
from tpu_compat_plugin.graph.record import encode_record

_written: set[tuple[str, str]] = set()


def unused_tag(logdir: str, name: str) -> str:
    """Captures of one process all survive. Those of the next replace them, as a fix should."""
    folder = logdir if "://" in logdir else os.path.realpath(logdir)
    tags = (name if count == 1 else f"{name}_{count}" for count in itertools.count(1))
    tag = next(tag for tag in tags if (folder, tag) not in _written)
    _written.add((folder, tag))
    return tag


def write_record(logdir: str, captured: Captured) -> None:
    now = time.time_ns()
    event = tf.compat.v1.Event
    # The step rises because, of two points with one step, --load_fast=false keeps the older.
    record = event(wall_time=now / 1e9, step=now // 1000)
    record.summary.ParseFromString(encode_record(captured.logged, captured.origins))
    # With --load_fast=false TensorBoard stops reading a run's file once another sorts after it, so this name
    # sorts before those of the program's own writers. Unlike theirs, it has no host name.
    path = tf.io.gfile.join(logdir, f"events.out.tfevents.0.{now}.tpu_compat")
    tf.io.gfile.makedirs(logdir)
    with tf.io.TFRecordWriter(path) as writer:
        writer.write(event(wall_time=record.wall_time, file_version="brain.Event:2").SerializeToString())
        writer.write(record.SerializeToString())
