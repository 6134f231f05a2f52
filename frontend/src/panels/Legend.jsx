import { Icon } from "../widgets/Icon.jsx";
import { Section } from "./sections.jsx";

const BOXES = [
  ["scope", "A name scope"],
  ["stack", "Repeats of a layer or of a pattern of ops"],
  ["loop", "A loop; its variables return along the side"],
  ["branch", "A conditional"],
  ["call", "A function call"],
  ["host", "Runs on the host, not on the accelerator"],
  ["removed", "Removed before compilation"],
  ["error", "A badge counts the findings inside a box"],
];

const KEYS = [
  ["j", "Next finding"],
  ["k", "Previous finding"],
  ["m", "Whole model"],
  ["f", "Fit to the window"],
  ["/", "Search"],
  ["⌫", "Back"],
];

export function Legend() {
  return (
    <>
      <h2>Select an op</h2>
      <p class="muted">
        Its status, the reason for it, its source line and its tensors appear here. Click a folded box to open
        it.
      </p>
      <Section title="Legend">
        <ul class="legend">
          {BOXES.map(([icon, text]) => (
            <li>
              <Icon name={icon} />
              {text}
            </li>
          ))}
          <li>
            <span class="dynamic">~</span>A size on this edge is known only at run time
          </li>
        </ul>
      </Section>
      <Section title="Keys">
        <ul class="legend two-columns">
          {KEYS.map(([key, text]) => (
            <li>
              <kbd>{key}</kbd>
              {text}
            </li>
          ))}
        </ul>
      </Section>
    </>
  );
}
