"""Small random changes to a graph, or to bytes."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import Any

from tensorboard.compat.proto.attr_value_pb2 import AttrValue

from tpu_compat_plugin.targets import op_names

_NUMBERS = (-(2**63), -(2**31), -7, -2, -1, 0, 1, 2, 3, 64, 2**31 - 1, 2**40, 2**63 - 1)
_SMALL_NUMBERS = tuple(number for number in _NUMBERS if -(2**31) <= number < 2**31)
_NAMES = (
    "",
    "^",
    ":",
    "a:b:c:d",
    "a:-1",
    "a:99999999999",
    "/",
    "</script>",
    "\x1b[2J",
    "é\n\u202e",
    "x" * 5000,
)
_CONTROL_FLOW = (
    "Enter",
    "Exit",
    "Merge",
    "Switch",
    "NextIteration",
    "LoopCond",
    "While",
    "If",
    "Case",
    "_Arg",
)
_OPS = sorted(op_names())


def _bodies(graph: Any) -> list[Any]:
    return [nodes for nodes in (graph.node, *(function.node_def for function in graph.library.function)) if nodes]


def _rewire(random: Random, graph: Any, nodes: Any, node: Any) -> None:
    """Mostly to a tensor that exists, so that the graph gets past the builder and into the analysis."""
    earlier = nodes[: random.randrange(len(nodes)) + 1]
    tensors = [name for other in earlier for name in other.input]
    if node.input and tensors:
        name = random.choice(tensors)
        odd = [f"^{name}", f"{name}:1", name[:-1] + "7", node.name, random.choice(_NAMES)]
        node.input[random.randrange(len(node.input))] = name if random.random() < 0.8 else random.choice(odd)


def _change_input_count(random: Random, graph: Any, nodes: Any, node: Any) -> None:
    inputs = list(node.input)
    random.shuffle(inputs)
    node.input[:] = (inputs * 2)[: random.randint(0, len(inputs) + 2)]


def _change_op(random: Random, graph: Any, nodes: Any, node: Any) -> None:
    functions = [function.signature.name for function in graph.library.function]
    node.op = random.choice(random.choice([_OPS, _OPS, _CONTROL_FLOW, [n.op for n in nodes], functions or _NAMES]))


def _change_identity(random: Random, graph: Any, nodes: Any, node: Any) -> None:
    choice = random.randrange(4)
    if choice == 0:
        nodes.remove(node)
    elif choice == 1:
        nodes.append(node)
    elif choice == 2:
        node.name = random.choice(_NAMES)
    else:
        node.device = random.choice(["/device:TPU:0", "/device:CPU:0", "/device:GPU:0", *_NAMES])


def _change_shape(random: Random, shape: Any) -> None:
    if shape.dim and random.random() < 0.6:
        random.choice(shape.dim).size = random.choice(_NUMBERS)
        return
    shape.Clear()
    shape.unknown_rank = random.random() < 0.2
    for _ in range(random.choice([0, 1, 2, 5, 300])):
        shape.dim.add(size=random.choice(_NUMBERS))


def _change_tensor(random: Random, tensor: Any) -> None:
    choice = random.randrange(5)
    if choice == 0:
        _change_shape(random, tensor.tensor_shape)
    elif choice == 1:
        tensor.dtype = random.randrange(40)
    elif choice == 2:
        tensor.tensor_content = mutate_bytes(random, tensor.tensor_content)
    else:
        tensor.tensor_content = b""
        tensor.int_val[:] = random.choices(_SMALL_NUMBERS, k=random.randint(0, 3))
        tensor.int64_val[:] = random.choices(_NUMBERS, k=random.randint(0, 3))
        tensor.float_val[:] = [random.choice([float("nan"), float("inf"), 0.0, -1e38])]


def _change_attribute(random: Random, graph: Any, nodes: Any, node: Any) -> None:
    if not node.attr:
        return
    value = node.attr[random.choice(sorted(node.attr))]
    kind = value.WhichOneof("value")
    if kind == "tensor":
        _change_tensor(random, value.tensor)
    elif kind == "shape" or value.list.shape:
        _change_shape(random, value.shape if kind == "shape" else random.choice(value.list.shape))
    elif kind == "func":
        value.func.name = random.choice([function.signature.name for function in graph.library.function] or _NAMES)
    elif kind == "type":
        value.type = random.choice([*range(40), 101, 199, -1])
    elif value.list.i or value.list.type:
        items = value.list.i or value.list.type
        items[:] = random.choices([*items, *_SMALL_NUMBERS], k=random.randint(0, len(items) + 1))
    elif kind == "b":
        value.b = not value.b
    elif kind == "s":
        value.s = mutate_bytes(random, value.s)
    else:
        value.i = random.choice(_NUMBERS)


def _replace_attribute(random: Random, graph: Any, nodes: Any, node: Any) -> None:
    """Drops an attribute, or gives it a value of another kind."""
    other = random.choice(nodes)
    name = random.choice([*sorted(node.attr) * 4, "_XlaMustCompile", "_tpu_replicate", "_output_shapes"])
    if name in node.attr and random.random() < 0.5:
        del node.attr[name]
    else:
        values = [AttrValue(), AttrValue(b=True), *(other.attr[key] for key in sorted(other.attr))]
        node.attr[name].ParseFromString(random.choice(values).SerializeToString())


def _change_function(random: Random, graph: Any, nodes: Any, node: Any) -> None:
    functions = graph.library.function
    if not functions:
        return
    function = random.choice(functions)
    parts = random.choice([functions, function.signature.input_arg, function.signature.output_arg])
    choice = random.randrange(4)
    if choice == 0 and function.ret:
        tensors = [name for inner in function.node_def for name in inner.input]
        function.ret[random.choice(sorted(function.ret))] = random.choice([*function.ret.values(), *tensors, ""])
    elif choice == 1 and function.ret:
        del function.ret[random.choice(sorted(function.ret))]
    elif choice == 2 and parts:
        del parts[random.randrange(len(parts))]
    elif parts:
        parts.append(random.choice(parts))


_MUTATIONS: tuple[Callable[[Random, Any, Any, Any], None], ...] = (
    *[_rewire, _change_op, _change_attribute, _change_attribute] * 2,
    _change_input_count,
    _change_identity,
    _replace_attribute,
    _change_function,
)


def mutate_graph(random: Random, graph: Any) -> None:
    for _ in range(random.choice([1, 1, 2, 3, 8])):
        if bodies := _bodies(graph):
            nodes = random.choice(bodies)
            random.choice(_MUTATIONS)(random, graph, nodes, random.choice(nodes))


def mutate_bytes(random: Random, data: bytes) -> bytes:
    start = random.randint(0, len(data))
    end = start + random.choice([0, 1, 1, 4, 64])
    middle = random.choice([random.randbytes(end - start), b"", b"\xff" * 9, b"-1", b"null", data[start:end] * 2])
    return data[:start] if random.random() < 0.15 else data[:start] + middle + data[end:]
