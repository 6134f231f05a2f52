"""The least that any Python checker must do: parse a GraphDef and touch each node once."""

import sys
from pathlib import Path

from tensorboard.compat.proto.graph_pb2 import GraphDef

if __name__ == "__main__":
    graph = GraphDef.FromString(Path(sys.argv[1]).read_bytes())
    nodes = {
        node.name: (node.op, node.input[:], node.attr["T"].type if "T" in node.attr else 0)
        for body in [graph.node, *(function.node_def for function in graph.library.function)]
        for node in body
    }
    print(len(graph.node) + sum(len(function.node_def) for function in graph.library.function))
