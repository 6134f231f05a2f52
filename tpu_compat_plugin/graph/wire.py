"""GraphDef's wire format, with attributes left as bytes.

A large graph has few distinct attributes, so keeping them encoded lets each be decoded once.
"""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.internal import builder
from tensorboard.compat.proto import function_pb2

# Field numbers are those of graph.proto, node_def.proto and function.proto. A list marks a repeated field.
_MESSAGES: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Attribute": {"name": (1, "string"), "value": (2, ".tensorboard.AttrValue")},
    "Node": {"name": (1, "string"), "op": (2, "string"), "input": (3, ["string"]), "attr": (5, ["bytes"])},
    "Result": {"name": (1, "string"), "edge": (2, "string")},
    "Attributes": {"attr": (1, ["bytes"])},
    "Argument": {"index": (1, "uint32"), "attributes": (2, "Attributes")},
    "Function": {
        "signature": (1, ".tensorboard.OpDef"),
        "node": (3, ["Node"]),
        "ret": (4, ["Result"]),
        "attr": (5, ["bytes"]),
        "control_ret": (6, ["Result"]),
        "arg_attr": (7, ["Argument"]),
    },
    "Library": {"function": (1, ["Function"])},
    "Graph": {"node": (1, ["Node"]), "library": (2, "Library")},
}


def _message_classes() -> dict[str, Any]:
    field_type = descriptor_pb2.FieldDescriptorProto
    scalars = {
        "string": field_type.TYPE_STRING,
        "bytes": field_type.TYPE_BYTES,
        "uint32": field_type.TYPE_UINT32,
    }
    file = descriptor_pb2.FileDescriptorProto(
        name="tpu_compat/wire.proto",
        package="tpu_compat",
        syntax="proto3",
        dependency=[imported.name for imported in function_pb2.DESCRIPTOR.dependencies],
    )
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, declared) in fields.items():
            repeated = isinstance(declared, list)
            kind = declared[0] if isinstance(declared, list) else declared
            message.field.add(
                name=name,
                number=number,
                label=field_type.LABEL_REPEATED if repeated else field_type.LABEL_OPTIONAL,
                type=scalars.get(kind, field_type.TYPE_MESSAGE),
                type_name=None if kind in scalars else kind,
            )
    descriptor = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    classes: dict[str, Any] = {}
    builder.BuildTopDescriptorsAndMessages(descriptor, __name__, classes)
    return classes


_classes = _message_classes()
WireGraph = _classes["Graph"]
WireAttribute = _classes["Attribute"]
