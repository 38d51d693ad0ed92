import { File, Link2 } from "lucide-react";
import type { ReactNode } from "react";
import type { Part } from "../../../src/contract/parts.ts";
import { CodeBlock } from "../text/exact.tsx";
import { Formatted } from "../text/formatted.tsx";
import { OutsideLink } from "../text/outside-link.tsx";
import { Plain } from "../text/plain.tsx";
import { DownloadButton } from "../ui/copy.tsx";
import { Item } from "../ui/layout.tsx";

/** The pieces of an input or an artifact, each as a line of a card. */
export function Parts({ label, parts }: { label: string; parts: Part[] }): ReactNode {
  return parts.map(({ text, data, url, raw, filename = label, mediaType }, index) => {
    const name = <Plain text={filename} />;
    if (url !== undefined) {
      return <Item key={index} icon={<Link2 />} title={<OutsideLink href={url}>{name}</OutsideLink>} />;
    }
    if (raw !== undefined) {
      return (
        <Item key={index} icon={<File />} title={name} detail={mediaType && <Plain text={mediaType} />}>
          <DownloadButton
            name={filename}
            content={() => Uint8Array.from(atob(raw), (byte) => byte.charCodeAt(0))}
          />
        </Item>
      );
    }
    return (
      <div key={index} className="item part">
        <small>{name}</small>
        {text === undefined ? <CodeBlock code={JSON.stringify(data, null, 2)} /> : <Formatted text={text} />}
      </div>
    );
  });
}
