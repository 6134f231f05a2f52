/** @import {Box, IndexedFinding} from "../types.js" */
/** @import {Actions} from "./BoxShape.jsx" */
/** @import {Scene} from "./scene.js" */
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { plural, SEVERITIES } from "../format.js";
import { useBusy } from "../state/busy.js";
import { useShortcuts } from "../state/useShortcuts.js";
import { IconButton } from "../widgets/Icon.jsx";
import { BoxShape, FrameShape } from "./BoxShape.jsx";
import { fittingScale, overview } from "./camera.js";
import { downloadSvg } from "./export.js";
import { layOut } from "./layout.js";
import { Minimap } from "./Minimap.jsx";
import { useCamera, useSize } from "./useCamera.js";
import { WireLabel, WireLine } from "./WireShape.jsx";

const ZOOM_STEP = 1.3;
// A finding's picture gives up neighbours before it shrinks below this.
const COMFORTABLE_SCALE = 0.85;

/**
 * @param {object} props
 * @param {Scene} props.scene
 * @param {IndexedFinding[]} props.findings Those that pass the filter.
 * @param {IndexedFinding | undefined} props.finding The selected one, whose chain is highlighted.
 * @param {(string | undefined)[]} props.selection The selected node, and the box that stands for it.
 * @param {string} props.fileName
 * @param {Omit<Actions, "focus"> & {deselect: () => void}} props.actions
 */
export function Canvas({ scene, findings, finding, selection, fileName, actions }) {
  const frame = useRef(/** @type {HTMLDivElement | null} */ (null));
  const svg = useRef(/** @type {SVGSVGElement | null} */ (null));
  const content = useRef(/** @type {SVGGElement | null} */ (null));
  const viewport = useSize(frame);
  const drawing = useMemo(
    () => viewport && layOut(scene, (size) => fittingScale(size, viewport) >= COMFORTABLE_SCALE),
    // Only a scene with neighbours to drop depends on the size of the window.
    [scene, scene.level.boxes.some((box) => box.neighbour) ? viewport : Boolean(viewport)],
  );
  const severityOf = useMemo(() => new Map(findings.map((each) => [each.index, each.severity])), [findings]);

  const isSelected = (/** @type {Box} */ box) =>
    box.kind !== "outside" && selection.includes(box.node ?? "\0");
  const onChain = (/** @type {Box} */ box) =>
    finding !== undefined && (box.chains.includes(finding.index) || box.findings.includes(finding.index));
  const boxes = drawing?.boxes ?? [];
  const { camera, bringIntoView } = useCamera(svg, {
    sceneId: scene.id,
    drawing,
    viewport,
    selected: boxes.find(({ box }) => isSelected(box)),
    flagged: boxes.find(({ box, open }) => !open && box.findings.includes(finding?.index ?? -1)),
  });
  // Panning moves one attribute, and renders nothing.
  useLayoutEffect(() => {
    const place = () => content.current?.setAttribute("transform", String(camera?.transform ?? ""));
    camera?.listeners.add(place);
    place();
  }, [camera]);
  useBusy(!drawing || !camera);

  const fit = () => drawing && viewport && camera?.glide(overview(drawing, viewport));
  const zoomIn = () => camera?.zoomBy(ZOOM_STEP);
  const zoomOut = () => camera?.zoomBy(1 / ZOOM_STEP);
  useShortcuts({ f: fit, "+": zoomIn, "=": zoomIn, "-": zoomOut });

  /** @param {Box} box */
  function badgesOf(box) {
    const present = box.findings.map((index) => severityOf.get(index));
    const counts = SEVERITIES.map((severity) => ({
      severity,
      count: present.filter((s) => s === severity).length,
    }));
    return counts.filter(({ count }) => count);
  }

  /** @param {boolean} open */
  const shapes = (open) =>
    boxes
      .filter((placed) => placed.open === open)
      .map((placed) => (
        <BoxShape
          placed={placed}
          badges={badgesOf(placed.box)}
          selected={isSelected(placed.box)}
          onChain={onChain(placed.box)}
          actions={{ ...actions, focus: bringIntoView }}
        />
      ));

  const wires = (drawing?.wires ?? []).map((wire) => ({
    wire,
    onChain: wire.edge.on_chain ?? (wire.edge.kind === "data" && wire.ends.every(onChain)),
    selected: wire.ends.some(isSelected),
  }));
  const { omitted_edges: omitted } = scene.level;
  return (
    <div class="canvas" ref={frame}>
      <svg
        ref={svg}
        class="drawing"
        role="group"
        aria-label="Graph drawing"
        onClick={(event) => event.target === svg.current && actions.deselect()}
      >
        <g ref={content} class={`scene tone-${finding?.severity}`}>
          {drawing?.frames.map((each) => (
            <FrameShape frame={each} />
          ))}
          <g>{shapes(true)}</g>
          <g aria-hidden="true">{wires.map(WireLine)}</g>
          <g>{wires.map(WireLabel)}</g>
          <g>{shapes(false)}</g>
        </g>
      </svg>
      {drawing && !boxes.length && <p class="canvas-note centred">There are no nodes to draw here.</p>}
      {omitted > 0 && <p class="canvas-note">{plural(omitted, "light edge")} not drawn</p>}
      {drawing && viewport && camera && (
        <Minimap
          drawing={drawing}
          viewport={viewport}
          camera={camera}
          toneOf={(box) => badgesOf(box)[0]?.severity}
        />
      )}
      <div class="canvas-tools">
        <IconButton icon="plus" label="Zoom in (+)" onClick={zoomIn} />
        <IconButton icon="minus" label="Zoom out (-)" onClick={zoomOut} />
        <IconButton icon="fit" label="Fit to the window (f)" onClick={fit} />
        <IconButton
          icon="download"
          label="Export as SVG"
          onClick={() => drawing && content.current && downloadSvg(content.current, drawing, fileName)}
        />
      </div>
    </div>
  );
}
