/** @import {Host} from "../types.js" */

/** @returns {Host} */
export function standaloneHost() {
  return {
    readUrl: () => new URLSearchParams(location.hash.slice(1)),
    writeUrl: (state) => history.replaceState(null, "", `#${state}`),
    onUrlChange: (listener) => addEventListener("hashchange", listener),
    watchTheme(listener) {
      const dark = matchMedia("(prefers-color-scheme: dark)");
      dark.addEventListener("change", () => listener(dark.matches));
      listener(dark.matches);
    },
    onReload() {},
  };
}
