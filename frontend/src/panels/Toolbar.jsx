/** @import {ComponentChildren} from "preact" */
/** @import {Catalogue, GraphName} from "../types.js" */
/** @import {Router} from "../state/route.js" */
import { NO_SELECTION } from "../state/route.js";
import { GraphSelect } from "../widgets/GraphSelect.jsx";
import { Icon } from "../widgets/Icon.jsx";

const PAGES = [
  { page: undefined, title: "Graph" },
  { page: "ops", title: "Ops" },
  { page: "targets", title: "Targets", needsServer: true },
  { page: "runs", title: "All runs" },
  { page: "compare", title: "Compare", needsServer: true },
  { page: "locate", title: "Paste an error", needsServer: true },
];

/**
 * @param {object} props
 * @param {Catalogue | undefined} props.catalogue
 * @param {Partial<GraphName>} props.shown
 * @param {string | undefined} props.target
 * @param {boolean} props.live
 * @param {Router} props.router
 * @param {ComponentChildren} props.children
 */
export function Toolbar({ catalogue, shown, target, live, router: { route, go }, children }) {
  if (catalogue && !catalogue.graphs.length && !catalogue.scanning) return null;
  const unread = catalogue?.problems.length ?? 0;
  return (
    <header class="toolbar">
      <h1 class={live ? "visually-hidden" : "brand"}>TPU Compat</h1>
      <GraphSelect
        label="Run"
        graphs={catalogue?.graphs ?? []}
        value={shown}
        onChange={({ run, tag }) =>
          go({ ...NO_SELECTION, run, tag, page: route.page === "runs" ? undefined : route.page })
        }
      />
      <label class="field">
        Target
        <select value={target} onChange={(e) => go({ ...NO_SELECTION, target: e.currentTarget.value })}>
          {catalogue?.targets.map((name) => (
            <option value={name}>{name}</option>
          ))}
        </select>
      </label>
      <nav class="pages" aria-label="Pages">
        {PAGES.filter(({ needsServer }) => live || !needsServer).map(({ page, title }) => (
          <button aria-current={page === route.page && "page"} onClick={() => go({ page })}>
            {title}
            {page === "runs" && unread > 0 && <Icon name="warning" label="Some files were not checked" />}
          </button>
        ))}
      </nav>
      {children}
    </header>
  );
}
