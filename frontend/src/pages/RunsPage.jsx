/** @import {Catalogue, CatalogueEntry} from "../types.js" */
/** @import {Router} from "../state/route.js" */
import { graphTitles, grouped, plural } from "../format.js";
import { NO_SELECTION } from "../state/route.js";
import { Problems } from "../widgets/Notices.jsx";
import { NodeName, Prose } from "../widgets/Text.jsx";
import { SUMMARY_COLUMNS, SummaryCells } from "./SummaryCells.jsx";

const OUTCOMES = {
  fails: "failing",
  unknown: "undecided",
  compiles: "compiling",
  problem: "unreadable",
  pending: "still to check",
};

/** @param {CatalogueEntry[]} graphs */
function tally(graphs) {
  const outcomes = graphs.map((graph) => (graph.state === "ready" ? graph.verdict : graph.state));
  return Object.entries(OUTCOMES)
    .map(([outcome, words]) => ({ words, count: outcomes.filter((each) => each === outcome).length }))
    .filter(({ count }) => count)
    .map(({ words, count }) => `${grouped(count)} ${words}`)
    .join(", ");
}

/** @param {{catalogue: Catalogue, router: Router}} props */
export function RunsPage({ catalogue: { graphs, problems, target }, router: { go } }) {
  const title = graphTitles(graphs);
  return (
    <div class="page">
      <h2>All runs</h2>
      <p class="lead">
        {plural(graphs.length, "graph")} for {target.toUpperCase()}: {tally(graphs)}.
      </p>
      <table class="table">
        <thead>
          <tr>
            <th>Run</th>
            <th class="number">Nodes</th>
            {SUMMARY_COLUMNS.map((column) => (
              <th>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {graphs.map((graph) => (
            <tr>
              <th scope="row">
                <button
                  class="link"
                  onClick={() => go({ ...NO_SELECTION, page: undefined, run: graph.run, tag: graph.tag })}
                >
                  <NodeName name={title(graph)} />
                </button>
              </th>
              <td class="number">{graph.state === "ready" && grouped(graph.node_count)}</td>
              {graph.state === "ready" ? (
                <SummaryCells summary={graph} />
              ) : (
                <td class="fill muted" colSpan={SUMMARY_COLUMNS.length}>
                  <Prose text={graph.state === "problem" ? graph.error : "Checking…"} />
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {problems.length > 0 && (
        <>
          <h3>Not checked</h3>
          <Problems problems={problems} />
        </>
      )}
    </div>
  );
}
