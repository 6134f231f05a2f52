import { useLayoutEffect } from "preact/hooks";

/** @param {Record<string, (() => void) | undefined>} actions By key. They are off while the user types. */
export function useShortcuts(actions) {
  useLayoutEffect(() => {
    /** @param {KeyboardEvent} event */
    function onKeyDown(event) {
      const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
      const action = actions[event.key];
      if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });
}
