import { useEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "./icon.js";

/** Text to be copied. */
export function CodeBlock({ text }: { text: string }) {
  const block = useRef<HTMLPreElement>(null);
  const [outcome, setOutcome] = useState("");
  useEffect(() => {
    if (outcome === "") return;
    const timer = setTimeout(() => setOutcome(""), 2000);
    return () => clearTimeout(timer);
  }, [outcome]);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      // A page on plain http has no clipboard, unless it is local.
      getSelection()?.selectAllChildren(block.current as HTMLElement);
      setOutcome(document.execCommand("copy") ? "Copied" : "Selected: copy it now");
    }
  };
  return (
    <div class="code-block">
      <pre ref={block}>{text}</pre>
      <span class="copy">
        <span role="status">{outcome}</span>
        <IconButton icon={outcome === "Copied" ? "check" : "copy"} label="Copy" onClick={copy} />
      </span>
    </div>
  );
}
