// What tpu_compat_plugin/view sends, and the two interfaces that the app is written against.

/**
 * @typedef {"error" | "warning" | "note"} Severity
 * @typedef {"compiles" | "fails" | "unknown"} Verdict
 * @typedef {"supported" | "unsupported" | "host" | "removed" | "unknown"} Status
 * @typedef {{file: string, line: number, text: string | null}} SourceLine
 * @typedef {{text: string, dynamic: boolean}} Tensor
 * @typedef {{index: number, name: string, enters: string, leaves: string, changes: boolean}} LoopVariable
 * @typedef {{node: string, name: string, op?: string, tensor?: Tensor}} NodeLink
 * @typedef {{verdict: Verdict, compiles_with_errors: boolean, node_count: number, counts: Record<Severity, number>, headline: string | null}} Summary
 */

/**
 * @typedef {object} Origin
 * @property {SourceLine | null} [source]
 * @property {SourceLine | null} [library_source]
 * @property {{path: string, class_name: string} | null} [layer]
 */

/**
 * @typedef {object} FindingRow
 * @property {string} rule
 * @property {Severity} severity
 * @property {string} message
 * @property {string} node
 * @property {string} name
 * @property {SourceLine | null} source
 * @property {number} repeats
 *
 * @typedef {FindingRow & {index: number}} IndexedFinding
 */

/**
 * @typedef {object} FindingBody
 * @property {string} why
 * @property {string} fix
 * @property {string | null} fix_code
 * @property {(NodeLink & {note: string, source: SourceLine | null, consequence: boolean})[]} chain
 * @property {number} consequences How many such steps there are; the chain has the first few.
 * @property {NodeLink[]} occurrences
 * @property {LoopVariable[]} loop_variables
 * @property {Level} picture
 *
 * @typedef {FindingRow & Origin & FindingBody} Finding
 */

/**
 * @typedef {object} Box
 * @property {string} kind
 * @property {string} label
 * @property {string} detail
 * @property {string | null} node
 * @property {string | null} level The level that it opens into.
 * @property {Status | "mixed"} status
 * @property {number[]} findings The findings at it or anywhere inside it.
 * @property {number[]} chains The findings whose chain runs through it.
 * @property {{constant?: number, variable?: number, result?: number}} [inlined]
 * @property {boolean} [starts_open]
 * @property {number | null} [step]
 * @property {"cause" | "stop" | null} [role]
 * @property {boolean} [neighbour]
 */

/**
 * @typedef {object} Edge
 * @property {number} source An index into the level's boxes.
 * @property {number} target
 * @property {"data" | "control" | "back" | "jump"} kind
 * @property {Tensor} [tensor]
 * @property {number} [count]
 * @property {string} [note]
 * @property {LoopVariable} [variable]
 * @property {boolean} [on_chain]
 */

/**
 * @typedef {object} Level
 * @property {string} id
 * @property {{level: string, label: string}[]} trail
 * @property {Box[]} boxes
 * @property {Edge[]} edges
 * @property {{kind: string, label: string, boxes: number[]}[]} [frames]
 * @property {number} omitted_edges
 */

/**
 * @typedef {object} NodeBody
 * @property {string} kind
 * @property {string | null} function
 * @property {Status} status
 * @property {string} reason
 * @property {string} level The level that draws it.
 * @property {string} box The node itself, or the one that it is drawn on.
 * @property {string | null} opens
 * @property {number[]} findings
 * @property {NodeLink | null} [forward]
 * @property {[string, string][]} attributes
 * @property {NodeLink[]} inputs
 * @property {number} input_count
 * @property {NodeLink[]} consumers
 * @property {number} consumer_count
 * @property {LoopVariable[]} loop_variables
 *
 * @typedef {NodeLink & Origin & NodeBody} NodeDetails
 */

/**
 * @typedef {{run: string, tag: string}} GraphName
 * @typedef {GraphName & {version: string}} GraphVersion
 * @typedef {GraphVersion & Summary & {assumptions: string[], findings: FindingRow[], first_finding: Finding | null, top: Level | null}} Opening
 * @typedef {GraphVersion & ({state: "pending"} | {state: "problem", error: string} | ({state: "ready"} & Summary))} CatalogueEntry
 * @typedef {NodeLink & {function: string | null, source: string | null}} SearchResult
 * @typedef {{op: string, status: Status, count: number, reasons: string[]}} OpRow
 * @typedef {Summary & {target: string, tf_version: string}} TargetVerdict
 * @typedef {{old_verdict: Verdict, fixed: IndexedFinding[], new: IndexedFinding[], remaining: IndexedFinding[]}} Diff
 * @typedef {{note: string, nodes: NodeLink[], findings: IndexedFinding[]}} LocatedError
 */

/**
 * @typedef {object} Catalogue
 * @property {string} target
 * @property {string} tf_version
 * @property {string[]} targets
 * @property {boolean} scanning
 * @property {CatalogueEntry[]} graphs
 * @property {{path: string, cause: string}[]} problems
 */

/**
 * One graph, checked for one target.
 * @typedef {object} Graph
 * @property {Opening} opening
 * @property {(index: number) => Promise<Finding>} finding
 * @property {(id: string) => Promise<Level>} level
 * @property {(id: string) => Promise<NodeDetails>} node
 * @property {(query: string) => Promise<{total: number, results: SearchResult[]}>} search
 * @property {() => Promise<{rows: OpRow[]}>} ops
 * @property {LiveQuestions} [live] Absent from the HTML report, which has no analysis to ask.
 *
 * @typedef {object} LiveQuestions
 * @property {() => Promise<{targets: TargetVerdict[]}>} verdicts
 * @property {(old: GraphName) => Promise<Diff>} diff
 * @property {(text: string) => Promise<LocatedError>} locate
 */

/**
 * Where the data comes from: the plugin's routes, or the report's own file.
 * @typedef {object} Source
 * @property {boolean} live
 * @property {(target?: string) => Promise<Catalogue>} catalogue
 * @property {(which: Partial<GraphName> & {target?: string}) => Promise<Graph>} open
 */

/**
 * What surrounds the app: TensorBoard, or a page of its own.
 * @typedef {object} Host
 * @property {() => URLSearchParams} readUrl
 * @property {(state: URLSearchParams) => void} writeUrl
 * @property {(listener: () => void) => void} onUrlChange
 * @property {(listener: (dark: boolean) => void) => void} watchTheme Calls the listener at once too.
 * @property {(listener: () => void) => void} onReload
 */

export {};
