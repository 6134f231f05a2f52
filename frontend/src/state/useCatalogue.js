/** @import {Catalogue, Host, Source} from "../types.js" */
import { useLayoutEffect, useState } from "preact/hooks";
import { messageOf } from "./useAsync.js";

const POLL_MS = 1000;

/**
 * The list of graphs. It fills in as results arrive, and follows TensorBoard's reloads.
 * @param {Source} source
 * @param {Host} host
 * @param {string | undefined} target
 */
export function useCatalogue(source, host, target) {
  const [state, setState] = useState(/** @type {{catalogue?: Catalogue, error?: string}} */ ({}));
  const [reloads, setReloads] = useState(0);
  useLayoutEffect(() => host.onReload(() => setReloads((count) => count + 1)), [host]);
  useLayoutEffect(() => {
    let current = true;
    async function poll() {
      if (!current) return;
      try {
        const catalogue = await source.catalogue(target);
        if (current) setState({ catalogue });
        const pending = catalogue.scanning || catalogue.graphs.some((graph) => graph.state === "pending");
        if (pending) setTimeout(poll, POLL_MS);
      } catch (error) {
        if (current) setState((old) => ({ ...old, error: messageOf(error) }));
      }
    }
    poll();
    return () => {
      current = false;
    };
  }, [source, target, reloads]);
  return state;
}
