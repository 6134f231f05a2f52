/** @import {Graph} from "../types.js" */
/** @import {Router} from "./route.js" */

/**
 * Goes to the level that draws a node, and selects it.
 * @param {Graph} graph
 * @param {Router} router
 * @param {string} node
 */
export function revealNode(graph, { go }, node) {
  graph.node(node).then(
    ({ level }) => go({ page: undefined, node, scope: level, toggled: undefined }),
    // The details panel asks again, and shows why it failed.
    () => go({ page: undefined, node }),
  );
}
