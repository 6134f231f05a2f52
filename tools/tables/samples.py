"""A valid call of each op that has an XLA kernel. These say how to call an op, never what it supports.

Sizes are equal wherever they can be, so that a call stays valid when it is transposed or its layout changes.
"""

from __future__ import annotations

from typing import Any

from tensorflow.compiler.xla import xla_data_pb2

from tools.tables.sample import Each, Made, Variable
from tools.tables.sample import Sample as S

SCALAR, ROW, SQUARE, IMAGE, VOLUME = (), (4,), (4, 4), (4, 4, 4, 4), (4, 4, 4, 4, 4)
SEED, KEY, COUNTER, PHILOX, SIZES = (2,), (1,), (2,), 1, [4, 4]
MARGINS, GROUPS = [[2, 2], [2, 2]], [[0]]

_CONV: dict[str, Any] = {"strides": [1] * 4, "padding": "VALID"}
_CONV3: dict[str, Any] = {"strides": [1] * 5, "padding": "VALID"}
_POOL, _POOL3 = _CONV | {"ksize": [1] * 4}, _CONV3 | {"ksize": [1] * 5}
_FILTER, _FILTER3, _DEPTHWISE = (1, 1, 4, 4), (1, 1, 1, 4, 4), (1, 1, 4, 1)
_RANGE = ([0, 0], [2, 2], [1, 1])
_QUANTIZED = {"quantization_min_val": -127, "quantization_max_val": 127}
_VARIABLE, _STATE = Variable(SQUARE), Variable((3,), "int64")
_LIST = Made("TensorListFromTensor", S(SQUARE, [4]))
_GROWING_LIST = Made("EmptyTensorList", S([4], 4))
_ARRAY = Made("TensorArrayV3", S(4, element_shape=[4]))
_STACK = Made("StackV2", S(4))
_NCHW = xla_data_pb2.ConvolutionDimensionNumbers(
    input_feature_dimension=1,
    kernel_input_feature_dimension=1,
    output_feature_dimension=1,
    **{f"{tensor}_spatial_dimensions": [2, 3] for tensor in ("input", "kernel", "output")},
).SerializeToString()
_ROWS = xla_data_pb2.GatherDimensionNumbers(
    offset_dims=[1], collapsed_slice_dims=[0], start_index_map=[0], index_vector_dim=1
).SerializeToString()


def _ranges(*operands: str) -> dict[str, int]:
    return {f"{operand}_{name}": value for operand in operands for name, value in _QUANTIZED.items()}


def _optimizer(slots: int, before: int, after: int = 0) -> S:
    """Variables, then the gradient among scalars."""
    return S(*[_VARIABLE] * slots, *[SCALAR] * before, SQUARE, *[SCALAR] * after)


_MATH = {
    "All Any EuclideanNorm Max Mean Min Prod Sum ReverseV2 UniqueV2": S(SQUARE, [1]),
    "ArgMax ArgMin Cumprod Cumsum CumulativeLogsumexp ExpandDims": S(SQUARE, 1),
    "ApproxTopK KthOrderStatistic TopKUnique TopKWithUnique": S(SQUARE, k=2),
    "Bincount": S(ROW, 4, ROW),
    "DenseBincount": S(ROW, 4, (0,)),
    "Bucketize": S(SQUARE, boundaries=[0.0, 1.0]),
    "Cross": S((3,), (3,)),
    "Einsum": S(Each(SQUARE, SQUARE), equation="ab,bc->ac"),
    "FFT FFT2D FFT3D IFFT IFFT2D IFFT3D": S(IMAGE),
    "RFFT IRFFT": S(IMAGE, [4]),
    "RFFT2D IRFFT2D": S(IMAGE, [4, 4]),
    "RFFT3D IRFFT3D": S(IMAGE, [4, 4, 4]),
    "InTopKV2": S(SQUARE, ROW, 2),
    "LinSpace": S(SCALAR, SCALAR, 4),
    "Range": S(0, 4, 1),
    "SegmentMaxV2 SegmentMinV2 SegmentProdV2 SegmentSumV2": S(SQUARE, ROW, 4),
    "UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum": S(SQUARE, ROW, 4),
    "TopKV2": S(SQUARE, 2),
    "TridiagonalMatMul": S((1, 4), (1, 4), (1, 4), SQUARE),
    "TridiagonalSolve": S((3, 4), SQUARE, partial_pivoting=False),
}

_ARRAYS = {
    "BatchToSpace SpaceToBatch": S(IMAGE, MARGINS, block_size=2),
    "BatchToSpaceND SpaceToBatchND": S(IMAGE, [2, 2], MARGINS),
    "Bitcast": S(SQUARE, type="uint8"),
    "BroadcastArgs BroadcastGradientArgs": S(SIZES, SIZES),
    "BroadcastTo": S(SCALAR, SIZES),
    "Concat": S(1, Each(SQUARE, SQUARE)),
    "ConcatOffset": S(0, Each(SIZES, SIZES)),
    "ConcatV2": S(Each(SQUARE, SQUARE), 1),
    "ConjugateTranspose Transpose": S(SQUARE, [1, 0]),
    "DataFormatVecPermute Unique": S(ROW),
    "DepthToSpace SpaceToDepth": S(IMAGE, block_size=2),
    "DynamicPartition": S(SQUARE, ROW, num_partitions=2),
    "DynamicStitch ParallelDynamicStitch": S(Each([0, 1, 2, 3]), Each(SQUARE)),
    "Empty": S(SIZES),
    "EnsureShape PlaceholderWithDefault": S(SQUARE, shape=SIZES),
    "FakeParam": S(shape=SIZES),
    "Fill": S(SIZES, SCALAR),
    "GatherNd": S(SQUARE, (4, 1)),
    "GatherV2": S(SQUARE, ROW, 1),
    "InvertPermutation": S(ROW),
    "ListDiff": S([1, 2, 3], [2], T="int32"),
    "MatrixBandPart": S(SQUARE, SCALAR, SCALAR),
    "MatrixDiagPartV2 MatrixDiagPartV3": S(SQUARE, 0, 0),
    "MatrixDiagV2 MatrixDiagV3": S(ROW, 0, 4, 4, 0),
    "MatrixSetDiag": S(SQUARE, ROW),
    "MatrixSetDiagV2 MatrixSetDiagV3": S(SQUARE, ROW, 0),
    "MirrorPad Pad": S(SQUARE, MARGINS),
    "MirrorPadGrad": S((8, 8), MARGINS),
    "OneHot": S(ROW, 4, SCALAR, SCALAR),
    "PadV2": S(SQUARE, MARGINS, SCALAR),
    "Reshape": S(SQUARE, [8, 2]),
    "Reverse": S(SQUARE, [True, False]),
    "ReverseSequence": S(SQUARE, ROW, seq_dim=1),
    "Roll": S(SQUARE, SCALAR, 1),
    "ScatterNd": S((4, 1), SQUARE, SIZES),
    "Slice": S(SQUARE, [0, 0], [2, 2]),
    "SparseToDense": S((4, 2), SIZES, ROW, SCALAR),
    "Split": S(1, SQUARE, num_split=2),
    "SplitV": S(SQUARE, [2, 2], 1, num_split=2),
    "StridedSlice": S(SQUARE, *_RANGE),
    "StridedSliceGrad": S(SIZES, *_RANGE, (2, 2)),
    "TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub": S(SQUARE, (4, 1), SQUARE),
    "TensorScatterUpdate": S(SQUARE, (4, 1), SQUARE),
    "TensorStridedSliceUpdate": S(SQUARE, *_RANGE, (2, 2)),
    "Tile": S((1, 4), [2, 2]),
    "Unpack": S(SQUARE, num=4),
    "UnravelIndex": S(ROW, SIZES),
}

_NETWORKS = {
    "AdjustContrastv2 AdjustHue AdjustSaturation": S((4, 4, 4, 3), SCALAR),
    "AvgPool MaxPool": S(IMAGE, **_POOL),
    "AvgPool3D MaxPool3D": S(VOLUME, **_POOL3),
    "AvgPoolGrad": S([*IMAGE], IMAGE, **_POOL),
    "AvgPool3DGrad": S([*VOLUME], VOLUME, **_POOL3),
    "BiasAdd BiasAddV1": S(IMAGE, ROW),
    "Conv Conv2D": S(IMAGE, _FILTER, **_CONV),
    "Conv2DBackpropFilter": S(IMAGE, [*_FILTER], IMAGE, **_CONV),
    "Conv2DBackpropInput": S([*IMAGE], _FILTER, IMAGE, **_CONV),
    "Conv3D": S(VOLUME, _FILTER3, **_CONV3),
    "Conv3DBackpropFilterV2": S(VOLUME, [*_FILTER3], VOLUME, **_CONV3),
    "Conv3DBackpropInputV2": S([*VOLUME], _FILTER3, VOLUME, **_CONV3),
    "DepthwiseConv2dNative": S(IMAGE, _DEPTHWISE, **_CONV),
    "DepthwiseConv2dNativeBackpropFilter": S(IMAGE, [*_DEPTHWISE], IMAGE, **_CONV),
    "DepthwiseConv2dNativeBackpropInput": S([*IMAGE], _DEPTHWISE, IMAGE, **_CONV),
    "ExtractImagePatches": S(IMAGE, ksizes=[1, 2, 2, 1], rates=[1] * 4, **_CONV),
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3": S(IMAGE, *[ROW] * 4),
    "FusedBatchNormGrad FusedBatchNormGradV2": S(IMAGE, IMAGE, *[ROW] * 3),
    "FusedBatchNormGradV3": S(IMAGE, IMAGE, *[ROW] * 4),
    "HSVToRGB RGBToHSV": S((4, 3)),
    "BiasAddGrad LRN": S(IMAGE),
    "LRNGrad": S(IMAGE, IMAGE, IMAGE),
    "MaxPool3DGrad MaxPool3DGradGrad": S(VOLUME, VOLUME, VOLUME, **_POOL3),
    "MaxPoolGrad MaxPoolGradGrad": S(IMAGE, IMAGE, IMAGE, **_POOL),
    "MaxPoolGradV2 MaxPoolGradGradV2": S(IMAGE, IMAGE, IMAGE, [1] * 4, [1] * 4, padding="VALID"),
    "MaxPoolV2": S(IMAGE, [1] * 4, [1] * 4, padding="VALID"),
    "NonMaxSuppressionV3": S(SQUARE, ROW, 2, SCALAR, SCALAR),
    "NonMaxSuppressionV4": S(SQUARE, ROW, 2, SCALAR, SCALAR, pad_to_max_output_size=True),
    "ResizeBilinear ResizeNearestNeighbor": S(IMAGE, [6, 6], half_pixel_centers=True),
    "ResizeBilinearGrad": S((4, 6, 6, 4), IMAGE, half_pixel_centers=True),
    "ResizeNearestNeighborGrad": S((4, 6, 6, 4), SIZES, half_pixel_centers=True),
    "SparseSoftmaxCrossEntropyWithLogits": S(SQUARE, ROW),
}

_QUANTIZATION = {
    "Dequantize": S(SQUARE, SCALAR, SCALAR, T="quint8"),
    "FakeQuantWithMinMaxVars QuantizeAndDequantizeV2 QuantizeAndDequantizeV4": S(SQUARE, SCALAR, SCALAR),
    "FakeQuantWithMinMaxVarsGradient": S(SQUARE, SQUARE, SCALAR, SCALAR),
    "FakeQuantWithMinMaxVarsPerChannel": S(SQUARE, ROW, ROW),
    "FakeQuantWithMinMaxVarsPerChannelGradient": S(SQUARE, SQUARE, ROW, ROW),
    "QuantizeAndDequantizeV3": S(SQUARE, SCALAR, SCALAR, SCALAR),
    "UniformDequantize UniformQuantize": S(SQUARE, 1, 0, **_QUANTIZED),
    "UniformQuantizedAdd": S(SQUARE, SQUARE, *[1, 0] * 3, **_ranges("lhs", "rhs", "output")),
    "UniformQuantizedClipByValue": S(SQUARE, SCALAR, SCALAR, 1, 0, **_QUANTIZED),
    "UniformQuantizedDot": S(SQUARE, SQUARE, *[1, 0] * 3, **_ranges("lhs", "rhs", "output")),
    "UniformRequantize": S(SQUARE, *[1, 0] * 2, **_ranges("input", "output")),
}

_RANDOM = {
    "Multinomial": S(SQUARE, 2),
    "ParameterizedTruncatedNormal": S(SIZES, *[SCALAR] * 4),
    "RandomStandardNormal RandomUniform TruncatedNormal": S(SIZES),
    "RandomUniformInt": S(SIZES, SCALAR, SCALAR),
    "RngReadAndSkip RngSkip": S(_STATE, PHILOX, SCALAR),
    "StatefulStandardNormalV2 StatefulTruncatedNormal StatefulUniform": S(_STATE, PHILOX, SIZES),
    "StatefulUniformFullInt": S(_STATE, PHILOX, SIZES),
    "StatefulUniformInt": S(_STATE, PHILOX, SIZES, SCALAR, SCALAR),
    "StatelessMultinomial": S(SQUARE, 2, SEED, Tseed="int32"),
    "StatelessParameterizedTruncatedNormal": S(SIZES, SEED, *[SCALAR] * 4, Tseed="int32"),
    "StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg": S(SEED, Tseed="int32"),
    "StatelessRandomNormal StatelessRandomUniform StatelessTruncatedNormal": S(SIZES, SEED, Tseed="int32"),
    "StatelessRandomUniformFullInt": S(SIZES, SEED, Tseed="int32", dtype="int32"),
    "StatelessRandomUniformInt": S(SIZES, SEED, SCALAR, SCALAR, Tseed="int32"),
    "StatelessRandomNormalV2 StatelessRandomUniformV2": S(SIZES, KEY, COUNTER, PHILOX),
    "StatelessRandomUniformFullIntV2 StatelessTruncatedNormalV2": S(SIZES, KEY, COUNTER, PHILOX),
    "StatelessRandomUniformIntV2": S(SIZES, KEY, COUNTER, PHILOX, SCALAR, SCALAR),
    "StochasticCastToInt": S(SQUARE, KEY, COUNTER, PHILOX),
}

_VARIABLES = {
    "AssignAddVariableOp AssignSubVariableOp AssignVariableOp": S(_VARIABLE, SQUARE),
    "ReadVariableOp": S(_VARIABLE),
    "VarIsInitializedOp VariableShape": S(Variable(SQUARE, "float32")),
    "ResourceApplyAdaMax": _optimizer(3, 5),
    "ResourceApplyAdadelta": _optimizer(3, 3),
    "ResourceApplyAdagrad": _optimizer(2, 1),
    "ResourceApplyAdagradDA": _optimizer(3, 0, 4),
    "ResourceApplyAdagradV2": _optimizer(2, 2),
    "ResourceApplyAdam": _optimizer(3, 6),
    "ResourceApplyAddSign ResourceApplyPowerSign": _optimizer(2, 4),
    "ResourceApplyCenteredRMSProp": _optimizer(4, 4),
    "ResourceApplyFtrl": _optimizer(3, 0, 4),
    "ResourceApplyFtrlV2": _optimizer(3, 0, 5),
    "ResourceApplyGradientDescent": _optimizer(1, 1),
    "ResourceApplyKerasMomentum ResourceApplyMomentum": _optimizer(2, 1, 1),
    "ResourceApplyProximalAdagrad": _optimizer(2, 3),
    "ResourceApplyProximalGradientDescent": _optimizer(1, 3),
    "ResourceApplyRMSProp": _optimizer(3, 4),
    "ResourceGather": S(_VARIABLE, ROW),
    "ResourceScatterAdd ResourceScatterDiv ResourceScatterMax ResourceScatterMin": S(_VARIABLE, ROW, SQUARE),
    "ResourceScatterMul ResourceScatterSub ResourceScatterUpdate": S(_VARIABLE, ROW, SQUARE),
    "ResourceScatterNdAdd ResourceScatterNdSub ResourceScatterNdUpdate": S(_VARIABLE, (4, 1), SQUARE),
    "ResourceStridedSliceAssign": S(_VARIABLE, *_RANGE, (2, 2)),
}

_LISTS = {
    "EmptyTensorList TensorListReserve": _GROWING_LIST.sample,
    "TensorListConcatV2": S(_LIST, [4], [4] * 4),
    "TensorListElementShape TensorListLength": S(_LIST),
    "TensorListFromTensor": _LIST.sample,
    "TensorListGather": S(_LIST, ROW, [4]),
    "TensorListGetItem": S(_LIST, SCALAR, [4]),
    "TensorListPopBack TensorListStack": S(_LIST, [4]),
    "TensorListPushBack": S(_GROWING_LIST, ROW),
    "TensorListSetItem": S(_LIST, SCALAR, ROW),
    "TensorListSplit": S(SQUARE, [2, 4], [2, 2]),
    "StackV2": _STACK.sample,
    "StackPushV2": S(_STACK, ROW),
    "TensorArrayV3": _ARRAY.sample,
    "TensorArrayCloseV3": S(_ARRAY),
    "TensorArrayConcatV3 TensorArraySizeV3": S(_ARRAY, SCALAR),
    "TensorArrayGatherV3": S(_ARRAY, ROW, SCALAR),
    "TensorArrayGradV3": S(_ARRAY, SCALAR, source="gradients"),
    "TensorArrayReadV3": S(_ARRAY, SCALAR, SCALAR),
    "TensorArrayScatterV3": S(_ARRAY, ROW, SQUARE, SCALAR),
    "TensorArraySplitV3": S(_ARRAY, (16,), [4] * 4, SCALAR),
    "TensorArrayWriteV3": S(_ARRAY, SCALAR, ROW, SCALAR),
}

_OTHERS = {
    "AllToAll": S(SQUARE, GROUPS, concat_dimension=0, split_dimension=1, split_count=1),
    "Assert": S(SCALAR, Each(SQUARE)),
    "CheckNumerics": S(SQUARE, message=""),
    "CollectiveAssignGroupV2": S(GROUPS, SCALAR, SCALAR),
    "CollectiveReduceV2": S(SQUARE, 1, 1, SCALAR, Each(), merge_op="Add", final_op="Id"),
    "CollectivePermute": S(SQUARE, [[0, 0]]),
    "CrossReplicaSum": S(SQUARE, GROUPS),
    "XlaAllReduce": S(SQUARE, GROUPS),
    "XlaBroadcastHelper": S(SQUARE, ROW, [1]),
    "XlaConcatND": S(Each(SQUARE), num_concats=[1, 1]),
    "XlaConv XlaConvV2": S(IMAGE, IMAGE, [1, 1], [[0, 0]] * 2, [1, 1], [1, 1], 1, dimension_numbers=_NCHW),
    "XlaDequantize": S(SQUARE, mode="MIN_COMBINED", transpose_output=True),
    "XlaDynamicSlice": S(SQUARE, (2,), [2, 2]),
    "XlaDynamicUpdateSlice": S(SQUARE, SQUARE, (2,)),
    "XlaEinsum": S(SQUARE, SQUARE, equation="ab,bc->ac"),
    "XlaGather": S(SQUARE, (4, 1), [1, 4], dimension_numbers=_ROWS),
    "XlaPad": S(SQUARE, SCALAR, [2, 2], [2, 2], [0, 0]),
    "XlaReducePrecision": S(SQUARE, exponent_bits=5, mantissa_bits=7),
    "XlaReduceScatter": S(SQUARE, GROUPS, 0),
    "XlaRemoveDynamicDimensionSize": S(SQUARE, 0),
    "XlaRngBitGenerator": S(PHILOX, (3,), SIZES),
    "XlaSelfAdjointEig": S(SQUARE, lower=True, max_iter=4, epsilon=0.1),
    "XlaSetBound": S(SCALAR, 4),
    "XlaSetDynamicDimensionSize": S(SQUARE, 0, SCALAR),
    "XlaSplitND": S(SQUARE, num_splits=[1, 1]),
    "XlaSvd": S(SQUARE, max_iter=4, epsilon=0.1, precision_config=""),
}

_GROUPS = _MATH | _ARRAYS | _NETWORKS | _QUANTIZATION | _RANDOM | _VARIABLES | _LISTS | _OTHERS
_WRITTEN = {op: sample for ops, sample in _GROUPS.items() for op in ops.split()}
_FILLERS = {"float": 1.0, "bool": False, "string": "", "shape": SIZES}


def _filler(attr: Any) -> Any:
    if attr.allowed_values.list.s:
        return attr.allowed_values.list.s[0].decode()
    return max(attr.minimum, 1) if attr.type == "int" else _FILLERS.get(attr.type, [])


def sample_for(op: Any) -> S | None:
    """The written sample of an OpDef, or else square inputs. None if it is internal or takes a function."""
    if op.name.startswith("_") or any("func" in attr.type or "tensor" in attr.type for attr in op.attr):
        return None
    squares = [Each(SQUARE) if a.number_attr or a.type_list_attr else SQUARE for a in op.input_arg]
    sample = _WRITTEN.get(op.name) or S(*squares)
    required = [attr for attr in op.attr if not attr.HasField("default_value") and "type" not in attr.type]
    return S(*sample.inputs, **{attr.name: _filler(attr) for attr in required} | sample.attributes)
