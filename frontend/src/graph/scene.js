/** @import {Box, Graph, Level} from "../types.js" */
import { TOP_LEVEL } from "../state/route.js";

/**
 * A level, with the levels that are open in place in it, by the index of their box.
 * @typedef {{id: string, level: Level, inner: Map<number, Scene>}} Scene
 */

const MOST_BOXES = 200;
// Frames within more frames than this are too large to read.
const DEEPEST = 3;
// A larger level would fill the window, and is better shown on its own, under breadcrumbs.
const LARGEST_IN_PLACE = 16;

/**
 * Two calls of one function open into the same level, so a node's own id comes first.
 * @param {Box} box
 */
export const keyOf = (box) => box.node ?? box.level ?? "";

/**
 * @param {Graph} graph
 * @param {number} finding
 * @returns {Promise<Scene>}
 */
export async function pictureScene(graph, finding) {
  const { picture } = await graph.finding(finding);
  // A finding about the graph as a whole has no picture of its own.
  if (!picture.boxes.length) return loadScene(graph, TOP_LEVEL, []);
  return { id: `finding ${finding}`, level: picture, inner: new Map() };
}

/**
 * @param {Graph} graph
 * @param {string} root
 * @param {string[]} toggled The boxes that the user has opened, or closed if they start open.
 */
export async function loadScene(graph, root, toggled) {
  let room = MOST_BOXES;
  /**
   * @param {Level} level
   * @param {number} depth
   * @returns {Promise<Scene>}
   */
  async function open(level, depth) {
    room -= level.boxes.length;
    /** @type {Scene["inner"]} */
    const inner = new Map();
    for (const [index, box] of level.boxes.entries()) {
      const wanted = Boolean(box.starts_open) !== toggled.includes(keyOf(box));
      if (!wanted || box.level === null || box.kind === "outside" || depth >= DEEPEST) continue;
      const child = await graph.level(box.level);
      if (child.boxes.length <= room) inner.set(index, await open(child, depth + 1));
    }
    return { id: level.id, level, inner };
  }
  return open(await graph.level(root), 0);
}

/**
 * @param {Scene} scene
 * @returns {Box[]}
 */
const boxesOf = ({ level, inner }) => [...level.boxes, ...[...inner.values()].flatMap(boxesOf)];

/**
 * @param {Scene} scene
 * @param {Level} level
 * @param {number} depth Of the box that would open.
 */
export const hasRoomFor = (scene, level, depth) =>
  depth < DEEPEST &&
  level.boxes.filter(({ kind }) => kind !== "outside").length <= LARGEST_IN_PLACE &&
  boxesOf(scene).length + level.boxes.length <= MOST_BOXES;

/**
 * @param {Scene} scene
 * @param {string} node
 */
export const drawsNode = (scene, node) =>
  boxesOf(scene).some((box) => box.node === node && box.kind !== "outside");
