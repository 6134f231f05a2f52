/** @import {CatalogueEntry, GraphName} from "../types.js" */
import { graphTitles, sameGraph } from "../format.js";

const MARKS = { compiles: "✓", fails: "✕", unknown: "?", pending: "…", problem: "!" };

/** @param {CatalogueEntry} graph */
function markOf(graph) {
  if (graph.state !== "ready") return MARKS[graph.state];
  return graph.compiles_with_errors ? "⚠" : MARKS[graph.verdict];
}

/**
 * @param {object} props
 * @param {string} props.label
 * @param {CatalogueEntry[]} props.graphs
 * @param {Partial<GraphName>} props.value
 * @param {(graph: GraphName) => void} props.onChange
 */
export function GraphSelect({ label, graphs, value, onChange }) {
  const title = graphTitles(graphs);
  const chosen = graphs.findIndex((graph) => sameGraph(graph, value));
  return (
    <label class="field">
      {label}
      <select class="graph-select" value={chosen} onChange={(e) => onChange(graphs[+e.currentTarget.value])}>
        {chosen < 0 && (
          <option value={-1} disabled>
            {value.run ?? "Choose a run"}
          </option>
        )}
        {graphs.map((graph, at) => (
          <option value={at}>
            {title(graph)} {markOf(graph)}
          </option>
        ))}
      </select>
    </label>
  );
}
