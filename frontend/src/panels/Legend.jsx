import { Icon } from "../widgets/Icon.jsx";

const BOXES = [
  ["scope", "A name scope"],
  ["stack", "Repeated layers or ops"],
  ["loop", "A loop"],
  ["branch", "A conditional"],
  ["call", "A function call"],
  ["host", "Runs on the host"],
  ["removed", "Removed before compilation"],
  ["error", "Findings at or inside a box"],
];

const KEYS = [
  ["j", "Next finding"],
  ["k", "Previous"],
  ["m", "Whole model"],
  ["f", "Fit"],
  ["/", "Search"],
  ["⌫", "Back"],
];

/** @param {{open: boolean}} props */
export function Legend({ open }) {
  return (
    <details class="aside" open={open}>
      <summary>Legend and keys</summary>
      <ul class="legend">
        {BOXES.map(([icon, text]) => (
          <li>
            <Icon name={icon} />
            {text}
          </li>
        ))}
        <li>
          <span class="dynamic">~</span>A size known only at run time
        </li>
      </ul>
      <ul class="legend two-columns">
        {KEYS.map(([key, text]) => (
          <li>
            <kbd>{key}</kbd>
            {text}
          </li>
        ))}
      </ul>
    </details>
  );
}
