/** An attached diff that a proposal covers. */
export interface ProposedDiff {
  name: string;
  sha256: string;
}

/** The paragraph of a proposal that binds it to the diff. */
export function describeDiff({ name, sha256 }: ProposedDiff): string {
  return `The diff is the file \`${name}\`, whose SHA-256 is \`${sha256}\`.`;
}
