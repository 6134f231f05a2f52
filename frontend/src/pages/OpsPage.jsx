/** @import {Graph, OpRow} from "../types.js" */
import { useState } from "preact/hooks";
import { grouped } from "../format.js";
import { SEARCH_INPUT } from "../panels/Search.jsx";
import { useAsync } from "../state/useAsync.js";
import { Icon } from "../widgets/Icon.jsx";
import { STATUS_TITLES, StatusLabel } from "../widgets/Labels.jsx";
import { Loaded } from "../widgets/Notices.jsx";
import { Prose } from "../widgets/Text.jsx";

const WORST_FIRST = Object.keys(STATUS_TITLES);

/** @type {Record<string, (a: OpRow, b: OpRow) => number>} */
const COLUMNS = {
  Op: (a, b) => a.op.localeCompare(b.op),
  Count: (a, b) => a.count - b.count,
  Status: (a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status),
  Reason: (a, b) => a.reasons[0].localeCompare(b.reasons[0]),
};

/** @param {{graph: Graph, onSearch: (query: string) => void}} props */
export function OpsPage({ graph, onSearch }) {
  const ops = useAsync(() => graph.ops(), [graph]);
  const [order, setOrder] = useState({ column: "Status", sign: 1 });

  /** @param {string} column */
  function sortBy(column) {
    const usual = column === "Count" ? -1 : 1;
    setOrder({ column, sign: column === order.column ? -order.sign : usual });
  }

  /** @param {string} op */
  function findNodes(op) {
    onSearch(`op:${op}`);
    document.getElementById(SEARCH_INPUT)?.focus();
  }

  const direction = order.sign > 0 ? "ascending" : "descending";
  return (
    <Loaded state={ops} waiting="Counting the ops…">
      {({ rows }) => (
        <div class="page">
          <h2>Ops</h2>
          <p class="lead">
            Every op type in this graph, its functions included. Click one to list its nodes.
          </p>
          <table class="table">
            <thead>
              <tr>
                {Object.keys(COLUMNS).map((column) => (
                  <th
                    class={column === "Count" ? "number" : undefined}
                    aria-sort={column === order.column ? direction : undefined}
                  >
                    <button class="label" onClick={() => sortBy(column)}>
                      {column}
                      {column === order.column && <Icon name={order.sign > 0 ? "up" : "down"} />}
                    </button>
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows
                .toSorted((a, b) => order.sign * COLUMNS[order.column](a, b))
                .map(({ op, count, status, reasons }) => (
                  <tr>
                    <th scope="row">
                      <button class="link" onClick={() => findNodes(op)}>
                        {op}
                      </button>
                    </th>
                    <td class="number">{grouped(count)}</td>
                    <td>
                      <StatusLabel status={status} />
                    </td>
                    <td class="fill">
                      {reasons.map((reason) => (
                        <p>
                          <Prose text={reason} />
                        </p>
                      ))}
                    </td>
                  </tr>
                ))}
            </tbody>
          </table>
        </div>
      )}
    </Loaded>
  );
}
