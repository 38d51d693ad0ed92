import { Check, Copy, Download } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Button } from "./button.tsx";

async function copy(text: string): Promise<void> {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // Browsers withhold the clipboard API over plain HTTP, which is how a home network often reaches Intray.
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

export function CopyButton({ text, what }: { text: string; what: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [copied]);

  return (
    <Button
      kind="quiet"
      icon={copied ? Check : Copy}
      aria-label={copied ? "Copied" : `Copy ${what}`}
      onClick={() => copy(text).then(() => setCopied(true))}
    />
  );
}

/** Saves content as a file. The type keeps a browser from ever showing it as a page. */
export function download(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export function DownloadButton({ name, content }: { name: string; content: () => BlobPart }): ReactNode {
  return (
    <Button
      kind="quiet"
      icon={Download}
      aria-label={`Download ${name}`}
      onClick={() => download(name, content())}
    />
  );
}

/** A command, link or secret to take elsewhere. */
export function Snippet({ text, what }: { text: string; what: string }): ReactNode {
  return (
    <div className="snippet">
      <code>{text}</code>
      <CopyButton text={text} what={what} />
    </div>
  );
}
