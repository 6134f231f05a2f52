"""Reads each signature of a SavedModel as a graph of its own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from google.protobuf import descriptor_pb2
from google.protobuf.message import Message
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tpu_compat_plugin.errors import InputError
from tpu_compat_plugin.graph.logged import LoggedGraph
from tpu_compat_plugin.readers import payloads
from tpu_compat_plugin.readers.debug_info import DebugInfo
from tpu_compat_plugin.readers.storage import Storage

_INITIALISER = "__saved_model_init_op"


def _define_saved_model() -> Any:
    """TensorBoard ships every proto that a SavedModel holds, but not the SavedModel itself."""
    meta_graph = MetaGraphDef.DESCRIPTOR
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(
        name="tpu_compat/saved_model.proto", package="tpu_compat", dependency=[meta_graph.file.name]
    )
    fields = file.message_type.add(name="SavedModel").field
    fields.add(name="saved_model_schema_version", number=1, type=field.TYPE_INT64, label=field.LABEL_OPTIONAL)
    fields.add(
        name="meta_graphs",
        number=2,
        type=field.TYPE_MESSAGE,
        label=field.LABEL_REPEATED,
        type_name=f".{meta_graph.full_name}",
    )
    pool = meta_graph.file.pool
    pool.AddSerializedFile(file.SerializeToString())
    # Calling the metaclass works in every protobuf from 3.19 on, unlike either generation of its factory.
    metaclass: Any = type(MetaGraphDef)
    descriptor = pool.FindMessageTypeByName("tpu_compat.SavedModel")
    return metaclass("SavedModel", (Message,), {"DESCRIPTOR": descriptor, "__module__": __name__})


SavedModel = _define_saved_model()


def _tensor_names(tensor: Any) -> Iterator[str]:
    encoding = tensor.WhichOneof("encoding")
    if encoding == "name":
        yield tensor.name
    elif encoding == "coo_sparse":
        yield from (name for _, name in tensor.coo_sparse.ListFields())
    elif encoding == "composite_tensor":
        for component in tensor.composite_tensor.components:
            yield from _tensor_names(component)


def _output_nodes(signature: Any) -> tuple[str, ...]:
    names = [name for tensor in signature.outputs.values() for name in _tensor_names(tensor)]
    return tuple(sorted({name.partition(":")[0] for name in names}))


def read_signatures(model: Any, storage: Storage, path: str, run: str) -> Iterator[LoggedGraph]:
    if not model.meta_graphs:
        raise InputError(path, "is not a SavedModel: it holds no meta graph")
    origins = DebugInfo(storage, path).origin
    for meta_graph in model.meta_graphs:
        graph_def = payloads.serialize(meta_graph.graph_def)
        payloads.require_tensorflow_graph(graph_def, path)
        outputs = {
            name: _output_nodes(signature)
            for name, signature in sorted(meta_graph.signature_def.items())
            if name != _INITIALISER
        }
        if not outputs and meta_graph.HasField("object_graph_def"):
            raise InputError(
                path,
                "has no signature, so nothing in it is marked to be run. "
                "Save it with `tf.saved_model.save(model, path, signatures=...)`.",
            )
        prefix = f"{','.join(meta_graph.meta_info_def.tags)}/" if len(model.meta_graphs) > 1 else ""
        for name, nodes in (outputs or {"saved_model": ()}).items():
            yield LoggedGraph(run, prefix + name, path, graph_def, exported=True, outputs=nodes, origins=origins)
