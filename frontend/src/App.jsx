/** @import {Catalogue, Graph, Host, Source} from "./types.js" */
/** @import {Router} from "./state/route.js" */
import { useLayoutEffect, useState } from "preact/hooks";
import { ComparePage } from "./pages/ComparePage.jsx";
import { GraphPage } from "./pages/GraphPage.jsx";
import { LocatePage } from "./pages/LocatePage.jsx";
import { NoGraphs } from "./pages/NoGraphs.jsx";
import { OpsPage } from "./pages/OpsPage.jsx";
import { RunsPage } from "./pages/RunsPage.jsx";
import { TargetsPage } from "./pages/TargetsPage.jsx";
import { Search } from "./panels/Search.jsx";
import { Toolbar } from "./panels/Toolbar.jsx";
import { useBusy } from "./state/busy.js";
import { formatRoute, useRouter } from "./state/route.js";
import { useCatalogue } from "./state/useCatalogue.js";
import { useGraph } from "./state/useGraph.js";
import { Failure, Waiting } from "./widgets/Notices.jsx";

/** @param {{source: Source, host: Host}} props */
export function App({ source, host }) {
  const router = useRouter(host);
  const { route } = router;
  const { catalogue, error: catalogueError } = useCatalogue(source, host, route.target);
  const opened = useGraph(source, route, catalogue);
  const graph = opened.loading ? undefined : opened.value;
  const [query, setQuery] = useState("");
  useBusy(!graph && !catalogue && !catalogueError);

  const { run, tag } = graph?.opening ?? route;
  const target = route.target ?? catalogue?.target;
  const url = formatRoute({ ...route, run, tag, target });
  useLayoutEffect(() => host.writeUrl(url), [String(url)]);

  function content() {
    if (catalogue && !catalogue.scanning && !catalogue.graphs.length && !graph) {
      return <NoGraphs problems={catalogue.problems} />;
    }
    if (route.page === "runs" && catalogue) return <RunsPage catalogue={catalogue} router={router} />;
    if (opened.error) return <Failure title="This graph cannot be shown" message={opened.error} />;
    if (!graph) return <Waiting>{run ? `Checking ${run}…` : "Reading and checking the graph…"}</Waiting>;
    return <Page graph={graph} target={target} catalogue={catalogue} router={router} onSearch={setQuery} />;
  }

  return (
    <>
      <Toolbar catalogue={catalogue} shown={{ run, tag }} target={target} live={source.live} router={router}>
        {graph && <Search graph={graph} query={query} onQuery={setQuery} router={router} />}
      </Toolbar>
      <main>{content()}</main>
    </>
  );
}

/**
 * @param {object} props
 * @param {Graph} props.graph
 * @param {string | undefined} props.target
 * @param {Catalogue | undefined} props.catalogue
 * @param {Router} props.router
 * @param {(query: string) => void} props.onSearch
 */
function Page({ graph, target, catalogue, router, onSearch }) {
  const { page } = router.route;
  const { live, opening } = graph;
  if (page === "ops") return <OpsPage graph={graph} onSearch={onSearch} />;
  if (page === "targets" && live) return <TargetsPage live={live} current={target} router={router} />;
  if (page === "locate" && live) return <LocatePage graph={graph} live={live} router={router} />;
  if (page === "compare" && live) {
    return <ComparePage opening={opening} live={live} graphs={catalogue?.graphs ?? []} router={router} />;
  }
  return <GraphPage graph={graph} target={target} catalogue={catalogue} router={router} />;
}
