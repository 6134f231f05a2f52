/** @import {Catalogue} from "../types.js" */
import { Section } from "../panels/sections.jsx";
import { Problems } from "../widgets/Notices.jsx";
import { Code, CopyButton } from "../widgets/Text.jsx";

const IMPORT = "import tpu_compat_plugin as tpu_compat\n\n";
const RECIPES = [
  ["A Keras model", 'model.fit(dataset, callbacks=[tpu_compat.TpuCompatCallback("logs")])'],
  ["A function", 'tpu_compat.check(train_step, x, y, logdir="logs")'],
  ["TF1-style code", 'with tpu_compat.capture("logs"):\n    build_model()'],
];

/** @param {{problems: Catalogue["problems"]}} props */
export function NoGraphs({ problems }) {
  return (
    <div class="page narrow">
      <h2>No TensorFlow graph to check</h2>
      {problems.length > 0 && <Problems problems={problems} />}
      <p class="lead">Log one in any of these ways, then reload.</p>
      {RECIPES.map(([title, code]) => (
        <Section title={title} action={<CopyButton text={IMPORT + code} />}>
          <Code code={IMPORT + code} />
        </Section>
      ))}
    </div>
  );
}
