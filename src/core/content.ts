import type { Artifact, Part } from "../contract/parts.ts";
import type { Comment, Content } from "./task.ts";

/** All of a task's content, as of one revision. */
export interface TaskContent {
  input: Part[];
  /** Each input that an edit replaced, with the revision that replaced it. */
  earlierInputs: { input: Part[]; until: number }[];
  result?: Part;
  artifacts: Artifact[];
  comments: (Comment & { revision: number })[];
  /** Some of it cannot be read. */
  damaged?: true;
  /** The artifacts in the pieces that they came in, which is how a stream sends them. */
  chunks: { revision: number; artifact: Artifact; append: boolean }[];
}

export const noContent: TaskContent = {
  input: [],
  earlierInputs: [],
  artifacts: [],
  comments: [],
  chunks: [],
};

export function addContent(before: TaskContent, added: Content, revision: number): TaskContent {
  const content = { ...before, input: added.input ?? before.input, result: added.result ?? before.result };
  if (added.input && revision > 1) {
    content.earlierInputs = [...before.earlierInputs, { input: before.input, until: revision }];
    // An edit replaces the request, which is the text. Data and files that came with it stay.
    content.input = [...added.input, ...before.input.filter(({ text }) => text === undefined)];
  }
  if (added.comment) content.comments = [...before.comments, { ...added.comment, revision }];
  if (added.artifacts) {
    const byId = new Map(before.artifacts.map((artifact) => [artifact.artifactId, artifact]));
    content.chunks = [...before.chunks];
    added.artifacts.forEach((artifact, index) => {
      const artifactId = artifact.artifactId ?? `artifact-${revision}-${index + 1}`;
      const begun = byId.get(artifactId);
      content.chunks.push({ revision, artifact: { ...artifact, artifactId }, append: begun !== undefined });
      byId.set(
        artifactId,
        begun ? { ...begun, parts: [...begun.parts, ...artifact.parts] } : { ...artifact, artifactId },
      );
    });
    content.artifacts = [...byId.values()];
  }
  return content;
}

export function textOf(parts: Part[]): string {
  if (parts.length === 1) return parts[0]?.text ?? "";
  return parts.flatMap(({ text }) => text ?? []).join("\n");
}
