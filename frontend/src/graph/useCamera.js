/** @import {RefObject} from "preact" */
/** @import {Rect, Size} from "./geometry.js" */
/** @import {Drawing, Placed} from "./layout.js" */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Camera, fittingScale, framing, READABLE_SCALE, visiblePart } from "./camera.js";
import { keyOf } from "./scene.js";

const REFIT_SHARE = 0.6;

/**
 * @param {RefObject<Element | null>} element
 * @returns {Size | undefined} The last size that it had while visible.
 */
export function useSize(element) {
  const [size, setSize] = useState(/** @type {Size | undefined} */ (undefined));
  useLayoutEffect(() => {
    const target = /** @type {Element} */ (element.current);
    function measure() {
      const { width, height } = target.getBoundingClientRect();
      if (!width || !height) return;
      setSize((old) => (old?.width === width && old.height === height ? old : { width, height }));
    }
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return size;
}

/**
 * @param {Rect} outer
 * @param {Rect} inner
 */
const contains = (outer, { x, y, width, height }) =>
  x >= outer.x && y >= outer.y && x + width <= outer.x + outer.width && y + height <= outer.y + outer.height;

/**
 * Keeps what matters in sight: the focus of a new scene, a box that opens or closes, and the selection.
 * @param {RefObject<SVGSVGElement | null>} svg
 * @param {object} view
 * @param {string} view.sceneId
 * @param {Drawing | undefined} view.drawing
 * @param {Size | undefined} view.viewport
 * @param {Placed | undefined} view.selected
 * @param {Placed | undefined} view.flagged Where to look if nothing is selected.
 */
export function useCamera(svg, { sceneId, drawing, viewport, selected, flagged }) {
  const [camera, setCamera] = useState(/** @type {Camera | undefined} */ (undefined));
  const last = useRef({ sceneId: "", drawing: /** @type {Drawing | undefined} */ (undefined) });
  useLayoutEffect(() => setCamera(new Camera(/** @type {SVGSVGElement} */ (svg.current))), [svg]);

  useLayoutEffect(() => {
    if (!camera || !drawing || !viewport) return;
    const { sceneId: lastId, drawing: lastDrawing } = last.current;
    last.current = { sceneId, drawing };
    if (drawing === lastDrawing) {
      // Only the room has changed. Someone who is reading a part of the drawing keeps their place.
      if (fittingScale(drawing, viewport) >= Math.max(READABLE_SCALE, camera.transform.k * REFIT_SHARE)) {
        camera.glide(framing(drawing, viewport));
      } else if (selected) bringIntoView(selected);
      return;
    }
    const before = new Map(lastDrawing?.boxes.map((placed) => [keyOf(placed.box), placed]));
    const toggled = drawing.boxes.find(({ box, open }) => before.get(keyOf(box))?.open === !open);
    const old = toggled && sceneId === lastId && before.get(keyOf(toggled.box));
    if (!old) return camera.jump(framing(drawing, viewport, selected ?? flagged));
    // The box stays under the pointer while all else moves, and the view then eases to it.
    const shift = old.x + old.width / 2 - (toggled.x + toggled.width / 2);
    camera.jump(camera.transform.translate(shift, old.y - toggled.y));
    camera.glide(framing(drawing, viewport, toggled));
  }, [camera, drawing, viewport]);

  /** @param {Placed} placed */
  function bringIntoView(placed) {
    if (!camera || !drawing || !viewport || placed.open) return;
    if (!contains(visiblePart(camera.transform, viewport), placed)) {
      camera.glide(framing(drawing, viewport, placed));
    }
  }
  useLayoutEffect(() => selected && bringIntoView(selected), [selected?.box.node]);

  return { camera, bringIntoView };
}
