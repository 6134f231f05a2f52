/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {{width: number, height: number}} Size
 * @typedef {Point & Size} Rect
 */

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @param {Rect} rect */
export const centreOf = ({ x, y, width, height }) => ({ x: x + width / 2, y: y + height / 2 });

/**
 * @param {(Point & Partial<Size>)[]} shapes
 * @returns {Rect}
 */
export function boundsOf(shapes) {
  if (!shapes.length) return { x: 0, y: 0, width: 0, height: 0 };
  const x = Math.min(...shapes.map((shape) => shape.x));
  const y = Math.min(...shapes.map((shape) => shape.y));
  const right = Math.max(...shapes.map((shape) => shape.x + (shape.width ?? 0)));
  const bottom = Math.max(...shapes.map((shape) => shape.y + (shape.height ?? 0)));
  return { x, y, width: right - x, height: bottom - y };
}

/**
 * @template {Point} Shape
 * @param {Shape} shape
 * @param {Point} by
 * @returns {Shape}
 */
export const moved = (shape, by) => ({ ...shape, x: shape.x + by.x, y: shape.y + by.y });
