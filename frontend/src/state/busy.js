import { useLayoutEffect } from "preact/hooks";

/** @type {HTMLElement} */
let root;
let holders = 0;

/** @param {HTMLElement} element */
export function reportBusyOn(element) {
  root = element;
  root.setAttribute("aria-busy", "true");
}

/** @param {number} change */
function count(change) {
  holders += change;
  // One wait often hands over to the next within a render; only the sum at its end matters.
  queueMicrotask(() => root.setAttribute("aria-busy", String(holders > 0)));
}

/**
 * Keeps the root element `aria-busy` while any component is waiting.
 * @param {boolean} waiting
 */
export function useBusy(waiting) {
  useLayoutEffect(() => {
    if (!waiting) return undefined;
    count(1);
    return () => count(-1);
  }, [waiting]);
}
