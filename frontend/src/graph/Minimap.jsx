/** @import {Box, Severity} from "../types.js" */
/** @import {Camera} from "./camera.js" */
/** @import {Size} from "./geometry.js" */
/** @import {Drawing} from "./layout.js" */
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { visiblePart } from "./camera.js";

const LONGEST_SIDE = 132;
const SHORTEST_SIDE = 56;

/**
 * Appears while a part of the drawing is off screen.
 * @param {{drawing: Drawing, viewport: Size, camera: Camera, toneOf: (box: Box) => Severity | undefined}} props
 */
export function Minimap({ drawing, viewport, camera, toneOf }) {
  const [, setTransform] = useState(camera.transform);
  useLayoutEffect(() => {
    camera.listeners.add(setTransform);
    return () => {
      camera.listeners.delete(setTransform);
    };
  }, [camera]);
  const boxes = useMemo(
    () =>
      drawing.boxes.map(({ x, y, width, height, box, open }) => (
        <rect class={open ? "open" : `tone-${toneOf(box) ?? "plain"}`} {...{ x, y, width, height }} />
      )),
    [drawing, toneOf],
  );

  const seen = visiblePart(camera.transform, viewport);
  const [right, bottom] = [seen.x + seen.width, seen.y + seen.height];
  if (seen.x <= 0 && seen.y <= 0 && right >= drawing.width && bottom >= drawing.height) return null;

  /** @param {PointerEvent & {currentTarget: SVGSVGElement}} event */
  function follow({ buttons, clientX, clientY, currentTarget }) {
    if (buttons !== 1) return;
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(currentTarget.getScreenCTM()?.inverse());
    camera.centreOn(x, y);
  }

  const scale = LONGEST_SIDE / Math.max(drawing.width, drawing.height);
  return (
    <svg
      class="minimap"
      aria-hidden="true"
      width={Math.max(SHORTEST_SIDE, drawing.width * scale)}
      height={Math.max(SHORTEST_SIDE, drawing.height * scale)}
      viewBox={`0 0 ${drawing.width} ${drawing.height}`}
      onPointerDown={follow}
      onPointerMove={follow}
    >
      <g>{boxes}</g>
      <rect class="window" {...seen} />
    </svg>
  );
}
