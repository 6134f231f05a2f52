import { useState } from "preact/hooks";
import { Icon } from "./Icon.jsx";

const COPIED_MS = 1500;

/** @param {{text: string}} props Backticks mark code; nothing else is markup. */
export function Prose({ text }) {
  return <>{text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? <code>{part}</code> : part))}</>;
}

/** @param {{name: string}} props A long node name breaks after its slashes. */
export function NodeName({ name }) {
  return <>{name.split(/(?<=\/)/).map((part) => [part, <wbr />])}</>;
}

/** @param {{text: string}} props One line, which loses its start if it is too long. */
export function Tail({ text }) {
  return (
    <span class="tail" title={text}>
      <bdi>{text}</bdi>
    </span>
  );
}

/** @param {{code: string}} props */
export function Code({ code }) {
  return (
    <pre>
      <code>
        {code.split("\n").map((line) => (
          <span class="code-line" style={{ "--indent": `${line.search(/\S|$/) + 4}ch` }}>
            {line}
            {"\n"}
          </span>
        ))}
      </code>
    </pre>
  );
}

/** @param {{text: string}} props */
export function CopyButton({ text }) {
  const [copied, setCopied] = useState(false);
  function copy() {
    // `navigator.clipboard` exists only on HTTPS and localhost, and TensorBoard is often on neither.
    /** @param {ClipboardEvent} event */
    const fill = (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    setCopied(document.execCommand("copy"));
    document.removeEventListener("copy", fill);
    setTimeout(() => setCopied(false), COPIED_MS);
  }
  return (
    <button class="quiet-button" onClick={copy}>
      <Icon name={copied ? "tick" : "clipboard"} />
      {copied ? "Copied" : "Copy"}
    </button>
  );
}
