"""Advice for ops that have none of their own. The first pattern that matches the op's name applies."""

from tpu_compat_plugin.advice.entry import Advice

_OUTSIDE = "Do it in `dataset.map` if it prepares inputs, or after the step returns if it reads results."

FAMILIES = (
    Advice(
        "TPUEmbedding|Dedup|SparseCore|^XlaSparse",
        ("tf.tpu.experimental.embedding",),
        "These ops drive a TPU's embedding hardware. Elsewhere, build the model with "
        "`tf.tpu.experimental.embedding.TPUEmbeddingForServing`, or with `keras.layers.Embedding`, and load "
        "the tables from the checkpoint.",
    ),
    Advice(
        "TPU|^(Infeed|Outfeed|CrossReplicaSum|AllToAll|CollectivePermute|Xla(HostCompute|SendToHost|RecvFromHost))",
        ("tf.distribute.TPUStrategy", "tf.compat.v1.tpu"),
        "This op works only under a TPU runtime. To run elsewhere, build the model again with no "
        "`TPUStrategy`, `tpu.rewrite` or `CrossShardOptimizer`, load the weights from the checkpoint, and "
        "export that. Under `TPUEstimator`, pass `use_tpu=False` and `export_to_tpu=False`.",
    ),
    Advice(
        "^Xla|^(KthOrderStatistic|MakeUnique|TopKUnique|TopKWithUnique)$",
        (),
        "This op exists only inside code that XLA compiles. Call it from a `tf.function(jit_compile=True)`, "
        "or replace it with the ordinary TensorFlow op.",
    ),
    Advice(
        "^(Collective|Nccl)",
        ("tf.distribute.MirroredStrategy", "tf.distribute.MultiWorkerMirroredStrategy"),
        "Leave the choice of collective to the strategy: call "
        "`tf.distribute.get_replica_context().all_reduce` or `all_gather`, and pass no `cross_device_ops`.",
    ),
    Advice(
        "Dataset|Iterator|Queue|Reader|^Barrier|Stage|Unstage",
        ("tf.data",),
        "Input pipelines run on the host. Build and iterate the dataset outside the compiled function, and "
        "pass each batch in as an argument.",
    ),
    Advice(
        "^(Decode|Parse|ExtractJpegShape|Deserialize)",
        (),
        "Decode and parse in `dataset.map`, and give the step numeric tensors of a fixed shape.",
    ),
    Advice(
        "^(Encode|Serialize|Save|Restore|MergeV2Checkpoints|Sharded|MatchingFiles)|File|Summary",
        (),
        "Compiled code has no files or bytes. Read before the step; to save or encode, return the tensors "
        "and do it after the step returns.",
    ),
    Advice(
        "String|Regex|Unicode|^Substr$|Join$",
        (),
        f"Compiled code has no strings, so it must take and return ids. {_OUTSIDE}",
    ),
    Advice(
        "Table|^TensorMap|Vocab",
        ("tf.lookup",),
        "Hash tables live on the host. Look the keys up in `dataset.map`; for a table that the step "
        "updates, use a `tf.Variable` of a fixed size with `tf.gather` and `scatter_update`.",
    ),
    Advice(
        "^(Sparse)?Apply|^Scatter(Nd)?(Add|Sub|Mul|Div|Min|Max|Update)$|^Assign(Add|Sub)?$|^Ref|"
        "^(Temporary)?Variable(V2)?$|^StridedSliceAssign$",
        ("tf.compat.v1.Variable", "tf.compat.v1.get_variable"),
        "This op works on a TF1 reference variable. Call `tf.compat.v1.enable_resource_variables()` before "
        "you build the graph; checkpoints stay compatible.",
    ),
    Advice(
        "Sparse",
        ("tf.sparse",),
        "A sparse tensor's size depends on the data. Make it dense with `tf.sparse.to_dense` in "
        "`dataset.map`, and use the dense op. If it is too large, pad its indices and values to a fixed "
        "count, and work on them with `tf.gather` and `tf.math.unsorted_segment_sum`.",
    ),
    Advice(
        "^Tensor(List|Array)|^Stack",
        ("tf.TensorArray",),
        "Keep to a `tf.TensorArray` of a fixed size with `write`, `read`, `stack` and `unstack`, and do the "
        "rest on the stacked tensor.",
    ),
    Advice(
        "[Qq]uantiz",
        (),
        "These kernels are for inference on a CPU. Use the float model, with "
        "`tf.quantization.fake_quant_with_min_max_vars` to imitate quantisation, and quantise on export.",
    ),
    Advice(
        "^Cudnn",
        (),
        "This op needs cuDNN. Use `keras.layers.LSTM` or `GRU` with `use_cudnn=False`.",
    ),
    Advice(
        "^Debug",
        ("tf.debugging",),
        "Turn the debugger off for compiled runs, and return the values that you want to see from the step.",
    ),
    Advice(
        "^BoostedTrees|^Sdca|^K(MC2|means)|^NearestNeighbors$",
        ("tf.estimator",),
        "This kind of model trains only on a CPU. Leave it uncompiled, and pass its outputs to the compiled "
        "step as features.",
    ),
    Advice(
        "^Batch(Cholesky|I?FFT|Matrix|SelfAdjoint|Svd|NormWithGlobal)|Backprop(Filter|Input)$|"
        "^(AdjustContrast|InTopK|TopK|InvGrad|TileGrad|RandomCrop|SelfAdjointEig|QuantizeAndDequantize)$",
        (),
        "Current TensorFlow makes a newer op for this. Build the graph again from its Python code, with a "
        "current TensorFlow.",
    ),
)

ANY_OTHER = Advice(
    "",
    (),
    f"Write it with other ops, or move it out of the compiled step. {_OUTSIDE} On a TPU, "
    "`tf.compat.v1.tpu.outside_compilation(function, *tensors)` runs it on the host in the middle of a step, "
    "which is slow.",
)

CUSTOM = Advice(
    "",
    ("tf.load_op_library",),
    "This op is not in TensorFlow's registry: it comes from a library, such as TensorFlow Text or Addons, or "
    "from a newer TensorFlow. It compiles only if that library registers an XLA kernel, which few do. Use "
    f"the library's pure-TensorFlow form if it has one, or move it out of the compiled step. {_OUTSIDE}",
)
