/** @import {Catalogue, Graph} from "../types.js" */
/** @import {Filter} from "../panels/Sidebar.jsx" */
/** @import {Placed} from "../graph/layout.js" */
/** @import {Router} from "../state/route.js" */
import { useMemo, useState } from "preact/hooks";
import { grouped } from "../format.js";
import { Canvas } from "../graph/Canvas.jsx";
import { drawsNode, hasRoomFor, keyOf, loadScene, pictureScene } from "../graph/scene.js";
import { Breadcrumbs } from "../panels/Breadcrumbs.jsx";
import { FindingDetails } from "../panels/FindingDetails.jsx";
import { NodeDetails } from "../panels/NodeDetails.jsx";
import { Sidebar } from "../panels/Sidebar.jsx";
import { useBusy } from "../state/busy.js";
import { revealNode } from "../state/revealNode.js";
import { NO_SCOPE, TOP_LEVEL } from "../state/route.js";
import { useAsync } from "../state/useAsync.js";
import { useShortcuts } from "../state/useShortcuts.js";
import { IconButton } from "../widgets/Icon.jsx";
import { Loaded } from "../widgets/Notices.jsx";

/** @param {{graph: Graph, target: string | undefined, catalogue: Catalogue | undefined, router: Router}} props */
export function GraphPage({ graph, target, catalogue, router }) {
  const { opening } = graph;
  const { route, go, back } = router;
  const [filter, setFilter] = useState(/** @type {Filter} */ ({ hidden: [], rule: "" }));
  const [fetching, setFetching] = useState(false);
  useBusy(fetching);
  const [wide, setWide] = useState(false);
  const findings = useMemo(
    () =>
      opening.findings
        .map((finding, index) => ({ ...finding, index }))
        .filter(({ severity, rule }) => !filter.hidden.includes(severity) && rule === (filter.rule || rule)),
    [opening, filter],
  );

  // A link can outlive its finding, if the graph was logged again.
  const linked = route.finding !== undefined && route.finding < opening.findings.length;
  const selected = linked ? route.finding : opening.first_finding ? 0 : undefined;
  const closeUp = route.scope === undefined ? selected : undefined;
  const scope = route.scope ?? TOP_LEVEL;
  const toggled = route.toggled ?? [];

  const scene = useAsync(
    () => (closeUp === undefined ? loadScene(graph, scope, toggled) : pictureScene(graph, closeUp)),
    [graph, closeUp, scope, toggled.join("\n")],
  );
  const finding = useAsync(
    () => (selected === undefined ? undefined : graph.finding(selected)),
    [graph, selected],
  );
  const node = useAsync(
    () => (route.node === undefined ? undefined : graph.node(route.node)),
    [graph, route.node],
  );

  const showFinding = (/** @type {number} */ index) => go({ ...NO_SCOPE, finding: index });
  const enter = (/** @type {string} */ level) => go({ ...NO_SCOPE, scope: level });
  const deselect = () => go({ node: undefined });
  const at = findings.findIndex(({ index }) => index === selected);
  const [previous, next] = [findings[at - 1], findings[at + 1]].map(
    (neighbour) => neighbour && (() => showFinding(neighbour.index)),
  );
  useShortcuts({ j: next, k: previous, m: () => enter(TOP_LEVEL), Escape: deselect, Backspace: back });

  /** @param {string} id */
  function showNode(id) {
    if (scene.value && drawsNode(scene.value, id)) go({ node: id });
    else revealNode(graph, router, id);
  }

  /**
   * Opens a box in place while the view has room for it, and otherwise on its own.
   * @param {Placed} placed
   */
  async function toggle({ box, open, depth }) {
    if (box.level === null || !scene.value) return;
    setFetching(true);
    const level = await graph.level(box.level).catch(() => undefined);
    setFetching(false);
    if (!open && !(level && closeUp === undefined && hasRoomFor(scene.value, level, depth))) {
      return enter(box.level);
    }
    const key = keyOf(box);
    go({
      scope,
      toggled: toggled.includes(key) ? toggled.filter((each) => each !== key) : [...toggled, key],
    });
  }

  function details() {
    if (route.node !== undefined) {
      return (
        <Loaded state={node} waiting="Reading the node…">
          {(value) => (
            <NodeDetails
              node={value}
              findings={opening.findings}
              onNode={showNode}
              onFinding={showFinding}
              onEnter={enter}
              onReveal={closeUp === undefined ? undefined : () => revealNode(graph, router, value.node)}
              onClose={deselect}
            />
          )}
        </Loaded>
      );
    }
    return (
      <Loaded state={finding} waiting="Reading the finding…">
        {(value) => (
          <FindingDetails finding={value} onNode={showNode}>
            {findings.length > 1 && (
              <span class="stepper">
                {at >= 0 && `${grouped(at + 1)} of ${grouped(findings.length)}`}
                <IconButton icon="up" label="Previous finding (k)" onClick={previous} />
                <IconButton icon="down" label="Next finding (j)" onClick={next} />
              </span>
            )}
          </FindingDetails>
        )}
      </Loaded>
    );
  }

  return (
    <div class={wide ? "workspace wide" : "workspace"}>
      <Sidebar
        opening={opening}
        target={target}
        catalogue={catalogue}
        findings={findings}
        selected={selected}
        onSelect={showFinding}
        filter={filter}
        onFilter={setFilter}
      />
      <section class="stage" aria-label="Graph">
        <div class="stage-bar">
          <IconButton icon="back" label="Back" onClick={back} />
          <Breadcrumbs trail={scene.value?.level.trail ?? []} onEnter={enter} />
          <div class="switch" role="group" aria-label="What to draw">
            {selected !== undefined && (
              <button aria-pressed={closeUp !== undefined} onClick={() => showFinding(selected)}>
                This finding
              </button>
            )}
            <button aria-pressed={closeUp === undefined} onClick={() => enter(TOP_LEVEL)}>
              Whole model
            </button>
          </div>
          <IconButton
            icon="panels"
            label={wide ? "Show the side panels" : "Hide the side panels"}
            onClick={() => setWide(!wide)}
          />
        </div>
        <Loaded state={scene} waiting="Folding the graph…">
          {(value) => (
            <Canvas
              scene={value}
              findings={findings}
              finding={
                selected === undefined ? undefined : { ...opening.findings[selected], index: selected }
              }
              selection={[route.node, node.value?.box]}
              fileName={opening.run}
              actions={{ select: showNode, toggle, enter, deselect }}
            />
          )}
        </Loaded>
      </section>
      {(route.node !== undefined || (selected !== undefined && !wide)) && (
        <section class="details" aria-label="Details" tabIndex={0} key={route.node ?? selected}>
          {details()}
        </section>
      )}
    </div>
  );
}
