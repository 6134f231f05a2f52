/** @import {FindingRow, NodeDetails as Details} from "../types.js" */
import { FindingCard } from "../widgets/FindingCard.jsx";
import { Icon, IconButton } from "../widgets/Icon.jsx";
import { StatusLabel } from "../widgets/Labels.jsx";
import { NodeName, Prose } from "../widgets/Text.jsx";
import { LoopVariables, NodeLinks, Section, Sources } from "./sections.jsx";

const MOST_FINDINGS = 20;

/** @type {Record<string, string>} */
const OPEN_TITLES = { loop: "Open the loop", branch: "Open the branches", call: "Open the function" };

/**
 * @param {object} props
 * @param {Details} props.node
 * @param {FindingRow[]} props.findings All of the graph's.
 * @param {(node: string) => void} props.onNode
 * @param {(index: number) => void} props.onFinding
 * @param {(level: string) => void} props.onEnter
 * @param {(() => void) | undefined} props.onReveal Absent when the node is already shown in the model.
 * @param {() => void} props.onClose
 */
export function NodeDetails({ node, findings, onNode, onFinding, onEnter, onReveal, onClose }) {
  const { opens, forward } = node;
  return (
    <>
      <div class="details-head">
        <h2>{node.op}</h2>
        <IconButton icon="close" label="Close node details" onClick={onClose} />
      </div>
      <p class="mono muted node-name">
        <NodeName name={node.name} />
        {node.function && ` in ${node.function}`}
      </p>
      <div class={`status tone-${node.status}`}>
        <StatusLabel status={node.status} />
        <p>
          <Prose text={node.reason} />
        </p>
      </div>
      <Sources origin={node} />
      <div class="actions">
        {opens && (
          <button class="button" onClick={() => onEnter(opens)}>
            <Icon name={node.kind} />
            {OPEN_TITLES[node.kind]}
          </button>
        )}
        {onReveal && (
          <button class="button" onClick={onReveal}>
            Show in the model
          </button>
        )}
      </div>
      {node.findings.length > 0 && (
        <Section title="Findings">
          <ul class="findings boxed">
            {node.findings.slice(0, MOST_FINDINGS).map((index) => (
              <FindingCard finding={findings[index]} onClick={() => onFinding(index)} />
            ))}
          </ul>
        </Section>
      )}
      <LoopVariables variables={node.loop_variables} />
      {forward && <NodeLinks title="Gradient of" links={[forward]} total={1} onNode={onNode} />}
      <NodeLinks title="Inputs" links={node.inputs} total={node.input_count} onNode={onNode} />
      <NodeLinks title="Consumers" links={node.consumers} total={node.consumer_count} onNode={onNode} />
      {node.attributes.length > 0 && (
        <Section title="Attributes">
          <dl class="attributes">
            {node.attributes.map(([name, value]) => [<dt>{name}</dt>, <dd>{value}</dd>])}
          </dl>
        </Section>
      )}
    </>
  );
}
