/** @import {Catalogue, Graph, GraphName, Source} from "../types.js" */
/** @import {Route} from "./route.js" */
import { useRef } from "preact/hooks";
import { useAsync } from "./useAsync.js";

/**
 * The graph that the route names, or else the first. It is asked for at once, without waiting for the
 * catalogue, and again when the catalogue lists a newer version of it.
 * @param {Source} source
 * @param {Route} route
 * @param {Catalogue | undefined} catalogue
 */
export function useGraph(source, { run, tag, target }, catalogue) {
  const shown = useRef(/** @type {Graph | undefined} */ (undefined));
  const reloads = useRef(0);
  const lastCatalogue = useRef(catalogue);
  const pending = useRef(true);

  if (catalogue !== lastCatalogue.current && !pending.current) {
    lastCatalogue.current = catalogue;
    if (catalogue && hasNews(catalogue, shown.current)) reloads.current += 1;
  }
  const first = useRef(/** @type {Partial<GraphName>} */ ({}));
  const opened = useAsync(
    // Once shown, the first graph stays the default, though a new run may sort before it.
    () => source.open({ ...(run === undefined ? first.current : { run, tag }), target }),
    [run, tag, target, reloads.current],
  );
  if (run === undefined && !opened.loading && opened.value) first.current = opened.value.opening;
  // A catalogue that came while the graph was on its way is no newer than the graph.
  if (opened.loading) lastCatalogue.current = catalogue;
  pending.current = opened.loading;
  shown.current = opened.value;
  return opened;
}

/**
 * @param {Catalogue} catalogue
 * @param {Graph | undefined} graph
 */
function hasNews({ graphs, scanning }, graph) {
  if (!graph) return !scanning && graphs.some(({ state }) => state !== "problem");
  const { run, tag, version } = graph.opening;
  return graphs.some((each) => each.run === run && each.tag === tag && each.version !== version);
}
