import { Check, Copy } from "lucide-react";
import { useState } from "react";
import { Button } from "./button.tsx";
import { common } from "./words.ts";

const CONFIRM_MS = 1800;

/** A page that came over plain HTTP has no `navigator.clipboard`. */
function copyByCommand(text: string): void {
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

/** With `isTerse`, only its icon shows. */
export function CopyButton({ text, label, isTerse = !label }: { text: string; label?: string; isTerse?: boolean }) {
  const [isCopied, setCopied] = useState(false);
  async function copy() {
    if (navigator.clipboard) await navigator.clipboard.writeText(text);
    else copyByCommand(text);
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRM_MS);
  }
  const said = isCopied ? common.copied : (label ?? common.copy);
  const look = isTerse ? { label: said, variant: "quiet" as const } : { children: said };
  return <Button small icon={isCopied ? Check : Copy} onClick={copy} aria-live="polite" {...look} />;
}

export const Snippet = ({ text }: { text: string }) => (
  <div className="snippet">
    <pre>{text}</pre>
    <CopyButton text={text} />
  </div>
);
