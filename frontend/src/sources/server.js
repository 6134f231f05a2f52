/** @import {Opening, Source} from "../types.js" */
import { TOP_LEVEL } from "../state/route.js";
import { remember } from "./remember.js";

/**
 * The route is relative, so that it works under `--path_prefix` and notebook proxies.
 * @param {string} route
 * @param {Record<string, string | undefined>} parameters
 * @param {RequestInit} [options]
 */
async function ask(route, parameters, options) {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(parameters)) if (value !== undefined) query.set(key, value);
  const response = await fetch(`${route}?${query}`, options).catch(() => {
    throw new Error("TensorBoard did not answer. Is it still running?");
  });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `TensorBoard answered with status ${response.status}.`);
}

/** @returns {Source} */
export function serverSource() {
  return {
    live: true,
    catalogue: (target) => ask("runs", { target }),
    async open({ run, tag, target }) {
      /** @type {Opening} */
      const opening = await ask("graph", { run, tag, target });
      const graph = { run: opening.run, tag: opening.tag, target };
      return {
        opening,
        finding: remember(
          (index) => ask("finding", { ...graph, index: String(index) }),
          [[0, opening.first_finding]],
        ),
        level: remember((id) => ask("level", { ...graph, id }), [[TOP_LEVEL, opening.top]]),
        node: remember((id) => ask("node", { ...graph, id })),
        search: (q) => ask("search", { ...graph, q }),
        ops: () => ask("ops", graph),
        live: {
          verdicts: () => ask("verdicts", graph),
          diff: (old) => ask("diff", { ...graph, old_run: old.run, old_tag: old.tag }),
          locate: (text) => ask("locate", graph, { method: "POST", body: text }),
        },
      };
    },
  };
}
