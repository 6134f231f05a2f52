/** @import {CatalogueEntry, IndexedFinding, LiveQuestions, Opening} from "../types.js" */
/** @import {Router} from "../state/route.js" */
import { grouped } from "../format.js";
import { NO_SCOPE } from "../state/route.js";
import { useAsync } from "../state/useAsync.js";
import { FindingCard } from "../widgets/FindingCard.jsx";
import { GraphSelect } from "../widgets/GraphSelect.jsx";
import { Icon } from "../widgets/Icon.jsx";
import { VerdictLabel } from "../widgets/Labels.jsx";
import { Loaded } from "../widgets/Notices.jsx";

/** @param {{opening: Opening, live: LiveQuestions, graphs: CatalogueEntry[], router: Router}} props */
export function ComparePage({ opening, live, graphs, router: { route, go } }) {
  const { oldRun: run, oldTag: tag } = route;
  const diff = useAsync(
    () => (run === undefined || tag === undefined ? undefined : live.diff({ run, tag })),
    [live, run, tag],
  );
  const show = (/** @type {number} */ finding) => go({ ...NO_SCOPE, page: undefined, finding });
  const showInOld = (/** @type {number} */ finding) =>
    go({ ...NO_SCOPE, page: undefined, run, tag, finding });
  return (
    <div class="page">
      <h2>Compare</h2>
      <p class="lead">What changed in this run since an earlier one.</p>
      <div class="compare-head">
        <GraphSelect
          label="Earlier run"
          graphs={graphs}
          value={{ run, tag }}
          onChange={(old) => go({ oldRun: old.run, oldTag: old.tag })}
        />
        {diff.value && (
          <span class="counts">
            <VerdictLabel verdict={diff.value.old_verdict} />
            <Icon name="next" label="then" />
            <VerdictLabel verdict={opening.verdict} />
          </span>
        )}
      </div>
      <Loaded state={diff} waiting="Comparing…">
        {(value) => (
          <div class="compare-columns">
            <Column title="Fixed" findings={value.fixed} onSelect={showInOld} />
            <Column title="New" findings={value.new} onSelect={show} />
            <Column title="Remaining" findings={value.remaining} onSelect={show} />
          </div>
        )}
      </Loaded>
    </div>
  );
}

/** @param {{title: string, findings: IndexedFinding[], onSelect: (index: number) => void}} props */
function Column({ title, findings, onSelect }) {
  return (
    <section aria-label={title}>
      <h3>
        {title} <span class="muted">{grouped(findings.length)}</span>
      </h3>
      <ul class="findings boxed">
        {findings.map((finding) => (
          <FindingCard finding={finding} onClick={() => onSelect(finding.index)} />
        ))}
      </ul>
      {!findings.length && <p class="muted">None.</p>}
    </section>
  );
}
