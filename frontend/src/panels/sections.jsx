// Parts that the details of a finding and of a node share.

/** @import {ComponentChildren} from "preact" */
/** @import {LoopVariable, NodeLink, Origin} from "../types.js" */
import { useState } from "preact/hooks";
import { grouped, place } from "../format.js";
import { Icon } from "../widgets/Icon.jsx";
import { NodeName, Tail } from "../widgets/Text.jsx";

const FIRST_VARIABLES = 6;

/** @param {{title: string, action?: ComponentChildren, children: ComponentChildren}} props */
export function Section({ title, action, children }) {
  return (
    <section class="section">
      <div class="section-head">
        <h3>{title}</h3>
        {action}
      </div>
      {children}
    </section>
  );
}

/** @param {{origin: Origin}} props */
export function Sources({ origin: { source, library_source: library, layer } }) {
  return (
    <>
      {source && (
        <div class="source">
          <Tail text={place(source)} />
          {source.text && <code>{source.text.trim()}</code>}
        </div>
      )}
      {layer && (
        <p class="made-in">
          Layer <Tail text={`${layer.path} (${layer.class_name})`} />
        </p>
      )}
      {library && (
        <p class="made-in">
          Library <Tail text={place(library)} />
        </p>
      )}
    </>
  );
}

/** @param {{variables: LoopVariable[]}} props */
export function LoopVariables({ variables }) {
  const [all, setAll] = useState(false);
  const limit = all ? Infinity : Math.max(FIRST_VARIABLES, variables.filter(({ changes }) => changes).length);
  if (!variables.length) return null;
  return (
    <Section title="Loop variables">
      <table class="loop-variables">
        <thead>
          <tr>
            <th>Variable</th>
            <th>Enters</th>
            <th>Leaves</th>
          </tr>
        </thead>
        <tbody>
          {variables
            .toSorted((a, b) => Number(b.changes) - Number(a.changes))
            .slice(0, limit)
            .map(({ name, enters, leaves, changes }) => (
              <tr class={changes ? "changes" : undefined}>
                <th scope="row">
                  <div>
                    {changes && <Icon name="warning" label="Changes shape" />}
                    <Tail text={name} />
                  </div>
                </th>
                <td>{enters}</td>
                <td>{leaves}</td>
              </tr>
            ))}
        </tbody>
      </table>
      {variables.length > limit && (
        <button class="quiet-button" onClick={() => setAll(true)}>
          Show all {variables.length}
        </button>
      )}
    </Section>
  );
}

/** @param {{title: string, links: NodeLink[], total: number, onNode: (node: string) => void}} props */
export function NodeLinks({ title, links, total, onNode }) {
  if (!total) return null;
  return (
    <Section title={title}>
      <ul class="links">
        {links.map(({ node, name, op, tensor }) => (
          <li>
            <button onClick={() => onNode(node)}>
              <span class="link mono">
                <NodeName name={name} />
              </span>
              {op && (
                <span class="muted">
                  {op} ·{" "}
                  <span class={tensor?.dynamic ? "dynamic" : undefined}>{tensor?.text ?? "control"}</span>
                </span>
              )}
            </button>
          </li>
        ))}
      </ul>
      {total > links.length && <p class="muted">and {grouped(total - links.length)} more</p>}
    </Section>
  );
}
