/** @import {Host} from "../types.js" */
import { useLayoutEffect, useState } from "preact/hooks";

export const TOP_LEVEL = "~";
const TEXT_KEYS = /** @type {const} */ ([
  "run",
  "tag",
  "target",
  "page",
  "scope",
  "node",
  "oldRun",
  "oldTag",
]);
const LONGEST_HISTORY = 100;

/**
 * All that a URL holds. With a finding and no scope, the finding's own picture is drawn.
 * @typedef {Partial<Record<typeof TEXT_KEYS[number], string>> & {finding?: number, toggled?: string[]}} Route
 *
 * @typedef {object} Router
 * @property {Route} route
 * @property {(change: Route) => void} go
 * @property {(() => void) | undefined} back
 */

/** Merge these into a change to drop what was chosen within a graph. */
export const NO_SCOPE = { scope: undefined, toggled: undefined, node: undefined };
export const NO_SELECTION = { ...NO_SCOPE, finding: undefined };

/** @param {URLSearchParams} url */
function parse(url) {
  /** @type {Route} */
  const route = {};
  for (const key of TEXT_KEYS) route[key] = url.get(key) ?? undefined;
  const number = Number(url.get("finding"));
  if (Number.isInteger(number) && number > 0) route.finding = number - 1;
  route.toggled = url.get("toggled")?.split("\n");
  return route;
}

/** @param {Route} route */
export function formatRoute(route) {
  const url = new URLSearchParams();
  for (const key of TEXT_KEYS) if (route[key] !== undefined) url.set(key, route[key]);
  if (route.finding !== undefined) url.set("finding", String(route.finding + 1));
  if (route.toggled?.length) url.set("toggled", route.toggled.join("\n"));
  return url;
}

/**
 * The history is our own: the browser's belongs to TensorBoard.
 * @param {Host} host
 * @returns {Router}
 */
export function useRouter(host) {
  const [routes, setRoutes] = useState(() => [parse(host.readUrl())]);
  useLayoutEffect(() => host.onUrlChange(() => go(() => parse(host.readUrl()))), [host]);

  /** @param {(route: Route) => Route} next */
  function go(next) {
    setRoutes((old) => {
      const route = next(old[0]);
      const same = String(formatRoute(route)) === String(formatRoute(old[0]));
      return same ? old : [route, ...old.slice(0, LONGEST_HISTORY)];
    });
  }

  return {
    route: routes[0],
    go: (change) => go((route) => ({ ...route, ...change })),
    back: routes.length > 1 ? () => setRoutes((old) => (old.length > 1 ? old.slice(1) : old)) : undefined,
  };
}
