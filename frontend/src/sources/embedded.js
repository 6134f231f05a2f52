/** @import {Catalogue, SearchResult, Source} from "../types.js" */
import { remember } from "./remember.js";

/**
 * report/html.py stores each part as gzipped JSON in base64. A part is unpacked when it is first needed.
 * @type {(id: string) => Promise<any>}
 */
const part = remember(async (id) => {
  const text = atob(document.getElementById(id)?.textContent ?? "");
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
});

/**
 * A table's own part lists the keys on each of its pages.
 * @param {string} id
 * @param {string | number} key
 */
async function lookUp(id, key) {
  /** @type {(string | number)[][]} */
  const pages = await part(id);
  const page = pages.findIndex((keys) => keys.includes(key));
  if (page < 0) throw new Error(`This report does not hold "${key}".`);
  return (await part(`${id}-${page}`))[pages[page].indexOf(key)];
}

/**
 * Mirrors SearchIndex.search in view/lookup.py.
 * @param {{texts: string[], results: SearchResult[], limit: number}} index
 * @param {string} query
 */
function search({ texts, results, limit }, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const needles = words.map((word) => (word.startsWith("op:") ? ` ${word} ` : word));
  const matches = results.filter((_, at) => needles.every((needle) => texts[at].includes(needle)));
  return { total: matches.length, results: matches.slice(0, limit) };
}

/** @returns {Source} */
export function embeddedSource() {
  return {
    live: false,
    catalogue: () => part("catalogue"),
    async open({ run, tag }) {
      /** @type {Catalogue} */
      const { graphs } = await part("catalogue");
      const at = graphs.findIndex((each) => each.run === (run ?? each.run) && each.tag === (tag ?? each.tag));
      if (at < 0) throw new Error(`This report has no graph "${run}".`);
      return {
        opening: await part(`${at}-opening`),
        finding: (index) => lookUp(`${at}-findings`, index),
        level: (id) => lookUp(`${at}-levels`, id),
        node: (id) => lookUp(`${at}-nodes`, id),
        search: async (query) => search(await part(`${at}-search`), query),
        ops: () => part(`${at}-ops`),
      };
    },
  };
}
