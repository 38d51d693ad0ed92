import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import { release } from "../ui/use-steady.ts";
import { refresh } from "./queries.ts";

export type Action<Input = void, Result = unknown> = UseMutationResult<Result, Error, Input>;

/** Something that a person does. Accepted or refused, it ends with the page showing the server's truth. */
export function useAction<Input = void, Result = unknown>(
  run: (input: Input) => Promise<Result>,
  onDone?: (result: Result) => void,
): Action<Input, Result> {
  return useMutation({
    mutationFn: run,
    async onSuccess(result) {
      await refresh();
      release();
      onDone?.(result);
    },
    onError: () => void refresh().then(release),
  });
}
