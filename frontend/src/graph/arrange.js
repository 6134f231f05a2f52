// Places the boxes of one level: dagre for those with edges, a grid below for the rest.

/** @import {Edge, Level} from "../types.js" */
/** @import {Point, Rect, Size} from "./geometry.js" */
import { Graph, layout } from "@dagrejs/dagre";
import { gutterWidth } from "./backEdges.js";
import { boundsOf, centreOf, clamp } from "./geometry.js";
import { edgeText, widthOf } from "./measure.js";

/** @typedef {{edge: Edge, points: Point[], label?: Rect & {lines: string[]}}} Wire */

/** @typedef {Map<number, number>} Rows The height of each row of boxes, by its centre. */

const GAP = 20;
const LABEL_HEIGHT = 14;
// Between two frames there must be room for the title of the lower one.
const FRAME_CROSSING_HEIGHT = 30;
const GRID_WIDTH = 600;
const STRAIGHT_END = 8;

/**
 * @param {Map<number, Size>} sizes By the index of the box.
 * @param {Edge[]} edges
 * @param {NonNullable<Level["frames"]>} frames
 */
export function arrange(sizes, edges, frames) {
  const ranked = new Set([...edges.flatMap((e) => [e.source, e.target]), ...frames.flatMap((f) => f.boxes)]);
  const entries = [...sizes];
  const { rects, wires } = rank(new Map(entries.filter(([index]) => ranked.has(index))), edges, frames);
  const loose = entries.filter(([index]) => !ranked.has(index));
  for (const [index, rect] of grid(loose, boundsOf([...rects.values()]))) rects.set(index, rect);
  return { rects, wires };
}

/**
 * @param {Map<number, Size>} sizes
 * @param {Edge[]} edges
 * @param {NonNullable<Level["frames"]>} frames
 */
function rank(sizes, edges, frames) {
  /** @type {Map<number, Rect>} */
  const rects = new Map();
  if (!sizes.size) return { rects, wires: [] };

  const graph = new Graph({ compound: frames.length > 0 });
  graph.setGraph({ nodesep: GAP, edgesep: 14, ranksep: 26 });
  for (const [index, size] of sizes) graph.setNode(`box ${index}`, { ...size });
  frames.forEach((frame, at) => {
    graph.setNode(`frame ${at}`, {});
    for (const index of frame.boxes) graph.setParent(`box ${index}`, `frame ${at}`);
  });
  const frameOf = (/** @type {number} */ index) => frames.find(({ boxes }) => boxes.includes(index));
  const forward = edges.filter(({ kind }) => kind !== "back");
  for (const edge of forward) {
    const text = edgeText(edge);
    const crosses = frameOf(edge.source) !== frameOf(edge.target);
    graph.setEdge(`box ${edge.source}`, `box ${edge.target}`, {
      width: text ? widthOf(text) : 1,
      height: crosses ? FRAME_CROSSING_HEIGHT : text ? LABEL_HEIGHT : 1,
      labelpos: "c",
      weight: edge.on_chain ? 8 : 1,
    });
  }
  for (const { kind, source, target } of edges) {
    // A loop variable that the body does not read still belongs above its result.
    const unread = kind === "back" && source !== target && !forward.some((edge) => edge.source === target);
    const first = forward.find((edge) => edge.on_chain && edge.target === source)?.source ?? source;
    if (unread) graph.setEdge(`box ${target}`, `box ${first}`, { width: 1, height: 1 });
  }
  layout(graph);

  /** @type {(Point & Size)[]} Dagre gives centres. */
  const boxes = [...sizes.keys()].map((index) => graph.node(`box ${index}`));
  /** @type {(Point & Size & {points: Point[]})[]} */
  const routes = forward.map((edge) => graph.edge(`box ${edge.source}`, `box ${edge.target}`));
  frames.forEach((frame, at) => {
    // Whatever lies to the right of a loop's frame makes way for its back edges.
    const { x, width } = graph.node(`frame ${at}`);
    const gutter = gutterWidth(
      edges.filter((edge) => edge.kind === "back" && frameOf(edge.source) === frame),
    );
    const everything = new Set([...boxes, ...routes, ...routes.flatMap(({ points }) => points)]);
    for (const point of everything) if (point.x > x + width / 2) point.x += gutter;
  });

  /** @type {Rows} */
  const rows = new Map();
  [...sizes.keys()].forEach((index, at) => {
    const { x, y, width, height } = boxes[at];
    rects.set(index, { x: x - width / 2, y: y - height / 2, width, height });
    rows.set(y, Math.max(rows.get(y) ?? 0, height));
  });
  /** @type {Wire[]} */
  const wires = forward.map((edge, at) => {
    const { points, x, y, width } = routes[at];
    const [source, target] = [edge.source, edge.target].map(
      (index) => /** @type {Rect} */ (rects.get(index)),
    );
    const text = edgeText(edge);
    const label = { x: x - width / 2, y: y - LABEL_HEIGHT / 2, width, height: LABEL_HEIGHT, lines: [text] };
    return {
      edge,
      points: course(source, points.slice(1, -1), target, rows),
      label: text ? label : undefined,
    };
  });
  return { rects, wires };
}

/**
 * An edge runs straight through the full height of each row, so it never cuts across a tall, open box.
 * @param {Rect} source
 * @param {Point[]} bends
 * @param {Rect} target
 * @param {Rows} rows
 */
function course(source, bends, target, rows) {
  const down = Math.sign(bends[0].y - centreOf(source).y);
  const middle = bends.flatMap((bend) => {
    const half = (rows.get(bend.y) ?? 0) / 2;
    return half ? [-down, down].map((side) => ({ x: bend.x, y: bend.y + side * half })) : [bend];
  });
  return [
    ...port(source, bends[0], rows),
    ...middle,
    ...port(target, bends[bends.length - 1], rows).reverse(),
  ];
}

/**
 * Where an edge meets a box, and a point just beyond, so that it leaves at a right angle.
 * @param {Rect} rect
 * @param {Point} towards
 * @param {Rows} rows
 */
function port(rect, towards, rows) {
  const inset = Math.min(rect.width / 4, 28);
  const x = clamp(towards.x, rect.x + inset, rect.x + rect.width - inset);
  const { y } = centreOf(rect);
  const row = rows.get(y) ?? rect.height;
  const reaches = new Set([rect.height / 2, row / 2, row / 2 + STRAIGHT_END]);
  return [...reaches].map((reach) => ({ x, y: y + Math.sign(towards.y - y) * reach }));
}

/**
 * @param {[number, Size][]} sizes
 * @param {Rect} above
 * @returns {[number, Rect][]}
 */
function grid(sizes, above) {
  const isClosed = (/** @type {Size} */ { height }) => height < 3 * GAP;
  const column = Math.max(0, ...sizes.map(([, size]) => (isClosed(size) ? size.width : 0)));
  // Two open branches belong side by side, however wide they are.
  const limit = sizes.length <= 2 ? Infinity : Math.max(GRID_WIDTH, above.width);
  const cursor = { x: 0, y: above.height ? above.y + above.height + 2 * GAP : 0 };
  let rowHeight = 0;
  /** @type {[number, Rect][]} */
  const cells = [];
  for (const [index, size] of sizes) {
    const width = isClosed(size) ? column : size.width;
    if (cursor.x > 0 && cursor.x + width > limit) {
      Object.assign(cursor, { x: 0, y: cursor.y + rowHeight + GAP });
      rowHeight = 0;
    }
    cells.push([index, { ...cursor, width, height: size.height }]);
    cursor.x += width + GAP;
    rowHeight = Math.max(rowHeight, size.height);
  }
  const shift = above.x + (above.width - boundsOf(cells.map(([, rect]) => rect)).width) / 2;
  return cells.map(([index, rect]) => [index, { ...rect, x: rect.x + shift }]);
}
