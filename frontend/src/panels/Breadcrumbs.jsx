/** @import {Level} from "../types.js" */
import { Icon } from "../widgets/Icon.jsx";

/** @param {{trail: Level["trail"], onEnter: (level: string) => void}} props */
export function Breadcrumbs({ trail, onEnter }) {
  return (
    <nav class="breadcrumbs" aria-label="Scopes">
      {trail.map(({ level, label }, at) => [
        at > 0 && <Icon name="next" />,
        <button
          title={label}
          aria-current={at === trail.length - 1 && "location"}
          onClick={() => onEnter(level)}
        >
          {label}
        </button>,
      ])}
    </nav>
  );
}
