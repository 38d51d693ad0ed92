import { Paperclip } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { Button } from "./button.tsx";

export function FileButton({ busy, onPick }: { busy?: boolean; onPick: (files: File[]) => void }): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button icon={Paperclip} busy={busy} onClick={() => input.current?.click()}>
        {busy ? "Uploading…" : "Attach files"}
      </Button>
      <input
        ref={input}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          onPick([...(target.files ?? [])]);
          target.value = "";
        }}
      />
    </>
  );
}
