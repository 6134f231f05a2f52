/** @import {Size} from "./geometry.js" */
import graph from "../styles/graph.css";
import tokens from "../styles/tokens.css";

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 24;

/**
 * Saves the whole drawing, in the current theme, as a file that needs nothing else.
 * @param {SVGGElement} scene
 * @param {Size} size
 * @param {string} name
 */
export function downloadSvg(scene, size, name) {
  const [width, height] = [size.width, size.height].map((side) => Math.ceil(side + 2 * MARGIN));
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", `${scene.closest(".themed")?.className} exported`);
  svg.setAttribute("width", String(width));
  svg.setAttribute("height", String(height));
  svg.setAttribute("viewBox", `${-MARGIN} ${-MARGIN} ${width} ${height}`);
  const style = document.createElementNS(SVG, "style");
  style.textContent = tokens + graph;
  const copy = /** @type {SVGGElement} */ (scene.cloneNode(true));
  copy.removeAttribute("transform");
  svg.append(style, copy);

  // XML cannot hold control characters, and a node's name can.
  const text = new XMLSerializer().serializeToString(svg).replace(/[^\P{Cc}\n\t]/gu, "\uFFFD");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  link.download = `${name === "." ? "graph" : name}.svg`;
  link.click();
  URL.revokeObjectURL(link.href);
}
