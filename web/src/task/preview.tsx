import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { readText } from "../../../src/contract/json.ts";
import { KiB, MiB } from "../../../src/contract/limits.ts";
import type { TaskFile } from "../../../src/contract/task.ts";
import { fetchFile } from "../api/files.ts";
import { CodeBlock } from "../text/exact.tsx";
import { formatBytes } from "../ui/format.ts";
import { Loaded } from "../ui/loaded.tsx";

/** Formats that cannot hold a script. SVG can, so it is previewed as text. */
const imageName = /\.(png|jpe?g|gif|webp|avif)$/i;
const largestImage = 20 * MiB;
const largestText = 256 * KiB;

export default function Preview({ url, file: { name, size } }: { url: string; file: TaskFile }): ReactNode {
  const image = imageName.test(name);
  const largest = image ? largestImage : largestText;
  const query = useQuery({
    queryKey: ["file", url],
    queryFn: () => fetchFile(url),
    enabled: size <= largest,
    staleTime: "static",
    gcTime: 0,
  });
  if (size > largest) return <NoPreview why={`It is over ${formatBytes(largest)}.`} />;
  return (
    <Loaded query={query}>
      {(bytes) => (image ? <Picture bytes={bytes} name={name} /> : <Text bytes={bytes} name={name} />)}
    </Loaded>
  );
}

interface Content {
  bytes: Uint8Array<ArrayBuffer>;
  name: string;
}

function NoPreview({ why }: { why: string }): ReactNode {
  return <small>There is no preview. {why} Download it instead.</small>;
}

function Picture({ bytes, name }: Content): ReactNode {
  const [source, setSource] = useState<string>();
  const [broken, setBroken] = useState(false);
  useEffect(() => {
    // With an image's type the bytes can never open as a page, whatever they hold. Decoders find the format.
    const url = URL.createObjectURL(new Blob([bytes], { type: "image/png" }));
    setSource(url);
    return () => URL.revokeObjectURL(url);
  }, [bytes]);
  if (broken) return <NoPreview why="It is not the image that its name says." />;
  return source && <img className="preview" src={source} alt={name} onError={() => setBroken(true)} />;
}

function Text({ bytes, name }: Content): ReactNode {
  try {
    return <CodeBlock code={readText(bytes, name)} language={name.split(".").at(-1)} />;
  } catch {
    return <NoPreview why="It is not UTF-8 text." />;
  }
}
