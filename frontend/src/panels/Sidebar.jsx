/** @import {Catalogue, IndexedFinding, Opening, Severity} from "../types.js" */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { grouped, plural, SEVERITIES } from "../format.js";
import { FindingCard } from "../widgets/FindingCard.jsx";
import { Icon } from "../widgets/Icon.jsx";
import { Prose } from "../widgets/Text.jsx";
import { Legend } from "./Legend.jsx";

/** @typedef {{hidden: Severity[], rule: string}} Filter */

const PAGE_SIZE = 100;
const VERDICT_PHRASES = { compiles: "Compiles for", fails: "Fails on", unknown: "Could not tell for" };

/**
 * @param {object} props
 * @param {Opening} props.opening
 * @param {string | undefined} props.target
 * @param {Catalogue | undefined} props.catalogue
 * @param {IndexedFinding[]} props.findings Those that pass the filter.
 * @param {number | undefined} props.selected
 * @param {(index: number) => void} props.onSelect
 * @param {Filter} props.filter
 * @param {(filter: Filter) => void} props.onFilter
 */
export function Sidebar({ opening, target, catalogue, findings, selected, onSelect, filter, onFilter }) {
  const list = useRef(/** @type {HTMLUListElement | null} */ (null));
  const [limit, setLimit] = useState(PAGE_SIZE);
  useLayoutEffect(() => {
    if (selected) list.current?.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  }, [selected]);
  const tone = opening.compiles_with_errors ? "warning" : opening.verdict;
  const listed = findings.filter(({ index }, at) => at < limit || index === selected);
  return (
    <section class="sidebar" aria-label="Verdict and findings">
      <div class={`verdict tone-${tone}`}>
        <Icon name={tone} />
        <h2>
          {VERDICT_PHRASES[opening.verdict]} {target?.toUpperCase()}
          {tone === "warning" && ", but with errors"}
        </h2>
        <p>
          {plural(opening.node_count, "node")}
          {catalogue && catalogue.target === target && ` · TensorFlow ${catalogue.tf_version}`}
        </p>
      </div>
      {opening.findings.length > 1 && <Filters opening={opening} filter={filter} onFilter={onFilter} />}
      <div class="sidebar-scroll">
        <ul class="findings" ref={list}>
          {listed.map((finding) => (
            <FindingCard
              key={finding.index}
              finding={finding}
              selected={finding.index === selected}
              onClick={() => onSelect(finding.index)}
            />
          ))}
        </ul>
        {findings.length > limit && (
          <button class="quiet-button more" onClick={() => setLimit(limit + PAGE_SIZE)}>
            Show more ({grouped(findings.length - limit)} left)
          </button>
        )}
        {!findings.length && (
          <p class="empty">
            {opening.findings.length
              ? "No finding passes the filter."
              : "No findings. Select an op to see why it passes."}
          </p>
        )}
        <Legend open={!opening.findings.length} />
        {opening.assumptions.length > 0 && (
          <details class="aside">
            <summary>What the check assumed</summary>
            {opening.assumptions.map((text) => (
              <p>
                <Prose text={text} />
              </p>
            ))}
          </details>
        )}
      </div>
    </section>
  );
}

/** @param {{opening: Opening, filter: Filter, onFilter: (filter: Filter) => void}} props */
function Filters({ opening: { counts, findings }, filter, onFilter }) {
  const rules = [...new Set(findings.map(({ rule }) => rule))].sort();
  /** @param {Severity} severity */
  function toggle(severity) {
    const others = filter.hidden.filter((each) => each !== severity);
    onFilter({ ...filter, hidden: others.length < filter.hidden.length ? others : [...others, severity] });
  }
  return (
    <div class="filters" role="group" aria-label="Filter findings">
      {SEVERITIES.filter((severity) => counts[severity]).map((severity) => (
        <button
          class="chip"
          title={`Show or hide ${plural(counts[severity], severity)}`}
          aria-pressed={!filter.hidden.includes(severity)}
          onClick={() => toggle(severity)}
        >
          <Icon name={severity} label={`${severity}s`} />
          {grouped(counts[severity])}
        </button>
      ))}
      <select
        aria-label="Rule"
        value={filter.rule}
        onChange={(event) => onFilter({ ...filter, rule: event.currentTarget.value })}
      >
        <option value="">All rules</option>
        {rules.map((rule) => (
          <option value={rule}>{rule}</option>
        ))}
      </select>
    </div>
  );
}
