import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { useBusy } from "./busy.js";

/**
 * @template Value
 * @typedef {{value?: Value, error?: string, loading: boolean}} Async
 */

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Loads again when the dependencies change, and keeps the last value meanwhile so that nothing flashes.
 * @template Value
 * @param {() => Promise<Value> | undefined} load Returns undefined when there is nothing to load.
 * @param {unknown[]} dependencies
 * @returns {Async<Value>}
 */
export function useAsync(load, dependencies) {
  const promise = useMemo(load, dependencies);
  const [settled, settle] = useState(/** @type {{promise?: unknown, value?: Value, error?: string}} */ ({}));
  useLayoutEffect(() => {
    let current = true;
    if (!promise) settle({});
    promise?.then(
      (value) => current && settle({ promise, value }),
      (error) => current && settle({ promise, error: messageOf(error) }),
    );
    return () => {
      current = false;
    };
  }, [promise]);
  const loading = promise !== undefined && settled.promise !== promise;
  useBusy(loading);
  return promise
    ? { value: settled.value, error: loading ? undefined : settled.error, loading }
    : { loading };
}
