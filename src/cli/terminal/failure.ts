import { IntrayError } from "../../contract/errors.ts";
import { askedForJson, paint, tell, toJson } from "./output.ts";
import { safe } from "./text.ts";

/** A mistake in what was typed, or in a file that it named. The message gives the cause and the next step. */
export function mistake(message: string): IntrayError {
  return new IntrayError("invalid_argument", message);
}

export function reportFailure(failure: Error): void {
  const error = asRefusal(failure);
  const label = process.stderr.isTTY ? paint("red", "Error:", process.stderr) : `${error.code}:`;
  tell(askedForJson() ? toJson(error) : `${label} ${safe(error.message)}`);
  process.exitCode = 1;
}

function asRefusal(failure: Error): IntrayError {
  if (failure instanceof IntrayError) return failure;
  if (failure.name === "StartError" || "syscall" in failure) return mistake(failure.message);
  // Anything else is a fault of ours, and whoever reports it will need the trace.
  return new IntrayError("internal", failure.stack ?? failure.message);
}
