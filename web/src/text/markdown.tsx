import MarkdownIt, { type Token } from "markdown-it";
import { createElement, Fragment, type ReactNode } from "react";
import { CodeBlock } from "./exact.tsx";
import { OutsideLink } from "./outside-link.tsx";
import { reveal } from "./plain.tsx";

/** Only its parser is used, chosen for taking linear time on hostile text. No HTML string is ever made. */
const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });

// Otherwise the name of a file such as setup.py or README.md would become a link.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

function toElement(token: Token, children: ReactNode): ReactNode {
  const { type, tag, content } = token;
  switch (type) {
    case "inline":
      return toElements(token.children ?? []);
    case "text":
      // Prose has honest uses for joiners and fixed spaces. Code, which people paste and run, shows them.
      return content;
    case "code_inline":
      return <code>{reveal(content)}</code>;
    case "fence":
    case "code_block":
      return <CodeBlock code={content.replace(/\n$/, "")} language={token.info.trim()} />;
    case "link_open":
      return <OutsideLink href={String(token.attrGet("href"))}>{children}</OutsideLink>;
    case "image":
      // Loading it would tell its host when and where the owner read this.
      return <OutsideLink href={String(token.attrGet("src"))}>Image: {content || "untitled"}</OutsideLink>;
    case "heading_open":
      // The page has its own headings, so an agent's all sit below them and differ only in size.
      return <h3 className={tag}>{children}</h3>;
    case "ordered_list_open":
      return <ol start={Number(token.attrGet("start") ?? 1)}>{children}</ol>;
    case "table_open":
      return (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll a wide table
        <div className="table-scroll" tabIndex={0}>
          <table>{children}</table>
        </div>
      );
    default:
      return token.hidden ? children : createElement(tag, null, children);
  }
}

/** The parser gives a flat list, in which a token opens an element, closes one or stands alone. */
function toElements(tokens: Iterable<Token>): ReactNode[] {
  const rest = tokens[Symbol.iterator]();
  function readUntilClosed(): ReactNode[] {
    const elements: ReactNode[] = [];
    for (let next = rest.next(); !next.done && next.value.nesting !== -1; next = rest.next()) {
      const children = next.value.nesting === 1 ? readUntilClosed() : undefined;
      elements.push(<Fragment key={elements.length}>{toElement(next.value, children)}</Fragment>);
    }
    return elements;
  }
  return readUntilClosed();
}

export function Markdown({ text }: { text: string }): ReactNode {
  return <div className="markdown">{toElements(parser.parse(text, {}))}</div>;
}
