"""Inputs past these limits are refused with an InputError. Each is far above real use."""

# A binary graph file, or one record of an event file. Protocol buffers cannot hold more.
MAX_PROTO_BYTES = 2**31 - 1
# A graph, baseline or other input in a text format. Python parses text protos at a few megabytes a second.
MAX_TEXT_BYTES = 256 * 2**20
# Nodes in one graph, those of its functions included.
MAX_NODES = 5_000_000
# Calls, branches and loops inside one another.
MAX_NESTING = 100
# Nodes once every call is replaced by its function, as the compiler does.
MAX_INLINED_NODES = 1_000_000_000
# Elements that one constant declares.
MAX_CONSTANT_ELEMENTS = 2**36
# Outputs of one node.
MAX_OUTPUTS = 100_000
