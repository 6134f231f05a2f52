/** @import {Edge} from "../types.js" */
/** @import {Wire} from "./arrange.js" */
/** @import {Rect} from "./geometry.js" */
import { boundsOf } from "./geometry.js";
import { variableLines, widthOf } from "./measure.js";

const LANE = 12;
const CLEARANCE = 12;
const LINE_HEIGHT = 15;
const LABEL_PADDING = 8;

/** @param {Edge} edge */
function labelOf({ variable }) {
  const lines = variable?.changes ? variableLines(variable) : [];
  const width = lines.length && Math.max(...lines.map((line) => widthOf(line))) + 2.5 * LABEL_PADDING;
  return { lines, width, height: lines.length * LINE_HEIGHT + LABEL_PADDING };
}

/** @param {Edge[]} edges */
export const gutterWidth = (edges) => edges.reduce((sum, edge) => sum + LANE + labelOf(edge).width, 0);

/**
 * Each variable leaves the bottom of its result, climbs a lane to the right of all that it passes, and enters
 * the top of its argument. A variable whose shape changes carries both shapes.
 * @param {Edge[]} edges
 * @param {Map<number, Rect>} rects
 * @param {Rect[]} inTheWay
 * @returns {Wire[]}
 */
export function routeBackEdges(edges, rects, inTheWay) {
  const obstacles = [...inTheWay];
  const steadyFirst = edges.toSorted((a, b) => Number(a.variable?.changes) - Number(b.variable?.changes));
  return steadyFirst.map((edge) => {
    const [result, argument] = [edge.source, edge.target].map(
      (index) => /** @type {Rect} */ (rects.get(index)),
    );
    const from = { x: result.x + result.width * 0.75, y: result.y + result.height };
    const to = { x: argument.x + argument.width * 0.75, y: argument.y };
    const [bottom, top] = [from.y + CLEARANCE, to.y - CLEARANCE - 4];
    const span = boundsOf([result, argument]);
    const passed = boundsOf(
      obstacles.filter(({ y, height }) => y < span.y + span.height && y + height > span.y),
    );

    const { lines, width, height } = labelOf(edge);
    const left = passed.x + passed.width + LANE;
    const lane = left + width / 2;
    obstacles.push({ ...span, x: left, width });
    return {
      edge,
      points: [
        from,
        { ...from, y: bottom },
        { x: lane, y: bottom },
        { x: lane, y: top },
        { ...to, y: top },
        to,
      ],
      label: lines.length ? { x: left, y: (top + bottom - height) / 2, width, height, lines } : undefined,
    };
  });
}
