/** @import {ComponentChildren} from "preact" */
/** @import {Async} from "../state/useAsync.js" */
import { Icon } from "./Icon.jsx";
import { Prose } from "./Text.jsx";

/** @param {{children: ComponentChildren}} props */
export function Waiting({ children }) {
  return (
    <div class="notice waiting" role="status">
      <span class="spinner" />
      <p>{children}</p>
    </div>
  );
}

/** @param {{title: string, message: string}} props */
export function Failure({ title, message }) {
  return (
    <div class="notice" role="alert">
      <Icon name="warning" />
      <h2>{title}</h2>
      <p>
        <Prose text={message} />
      </p>
    </div>
  );
}

/**
 * @template Value
 * @param {{state: Async<Value>, waiting: string, children: (value: Value) => ComponentChildren}} props
 */
export function Loaded({ state, waiting, children }) {
  if (state.error) return <Failure title="This cannot be shown" message={state.error} />;
  if (state.value !== undefined) return <>{children(state.value)}</>;
  return state.loading ? <Waiting>{waiting}</Waiting> : null;
}

/** @param {{problems: {path: string, cause: string}[]}} props */
export function Problems({ problems }) {
  return (
    <ul class="problems">
      {problems.map(({ path, cause }) => (
        <li>
          <Icon name="warning" />
          <div>
            <p class="mono">{path}</p>
            <p>
              <Prose text={cause} />
            </p>
          </div>
        </li>
      ))}
    </ul>
  );
}
