"""The error that the graph layer raises before the file's name is added."""


class MalformedGraph(Exception):
    """Something that no TensorFlow would have written, or that is past a limit. The message is the cause."""
