/** @import {Severity, Status, Verdict} from "../types.js" */
import { plural, SEVERITIES } from "../format.js";
import { Icon } from "./Icon.jsx";

export const VERDICT_TITLES = { compiles: "Compiles", fails: "Fails", unknown: "Could not tell" };

export const STATUS_TITLES = {
  unsupported: "Unsupported",
  unknown: "Unknown op",
  host: "Runs on the host",
  supported: "Supported",
  removed: "Removed",
};

/** @param {{verdict: Verdict}} props */
export function VerdictLabel({ verdict }) {
  return (
    <span class={`label tone-${verdict}`}>
      <Icon name={verdict} />
      {VERDICT_TITLES[verdict]}
    </span>
  );
}

/** @param {{status: Status}} props */
export function StatusLabel({ status }) {
  return (
    <span class={`label tone-${status}`}>
      <Icon name={status} />
      {STATUS_TITLES[status]}
    </span>
  );
}

/** @param {{counts: Record<Severity, number>}} props */
export function Counts({ counts }) {
  const present = SEVERITIES.filter((severity) => counts[severity]);
  if (!present.length) return <span class="muted">None</span>;
  return (
    <span class="counts">
      {present.map((severity) => (
        <span class="label">
          <Icon name={severity} />
          {plural(counts[severity], severity)}
        </span>
      ))}
    </span>
  );
}
