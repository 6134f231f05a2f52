/** @import {GraphName, Severity, SourceLine} from "./types.js" */

/** @type {Severity[]} */
export const SEVERITIES = ["error", "warning", "note"];

/** @param {number} count */
export const grouped = (count) => String(count).replace(/\B(?=(\d{3})+$)/g, ",");

/**
 * @param {number} count
 * @param {string} noun
 */
export const plural = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {SourceLine} source */
export const place = ({ file, line }) => `${file}:${line}`;

/** @param {SourceLine} source */
export const shortPlace = (source) => place(source).replace(/.*\//, "");

/**
 * The tag is left out where the run alone says which graph is meant, and so is the run "." (the logdir).
 * @param {GraphName[]} graphs
 * @returns {(graph: GraphName) => string}
 */
export function graphTitles(graphs) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { run } of graphs) counts.set(run, (counts.get(run) ?? 0) + 1);
  return ({ run, tag }) => (run === "." ? tag : counts.get(run) === 1 ? run : `${run} › ${tag}`);
}

/**
 * @param {Partial<GraphName>} a
 * @param {Partial<GraphName>} b
 */
export const sameGraph = (a, b) => a.run === b.run && a.tag === b.tag;
