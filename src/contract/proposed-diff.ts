/** An attached diff that a proposal covers. */
export interface ProposedDiff {
  name: string;
  sha256: string;
}

/** The paragraph of a proposal that binds it to the diff. */
export function describeDiff({ name, sha256 }: ProposedDiff): string {
  return `The diff is the file \`${name}\`, whose SHA-256 is \`${sha256}\`.`;
}

/** The diff that a proposal names. A command comes before it and could imitate it, so the last one counts. */
export function diffNamedIn(proposal: string): ProposedDiff | undefined {
  const paragraph =
    /(?<=\n\n)The diff is the file `([^`\n]+)`, whose SHA-256 is `([0-9a-f]{64})`\.(?=\n\n|$)/g;
  const [, name, sha256] = [...proposal.matchAll(paragraph)].at(-1) ?? [];
  return name && sha256 ? { name, sha256 } : undefined;
}
