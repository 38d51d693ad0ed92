import { type DestinationStream, destination, type Logger, pino, stdTimeFunctions } from "pino";
import { MiB } from "../contract/limits.ts";

/** JSON lines, on standard error by default. */
export function createLog(level = "info", stream = standardError()): Logger {
  return pino(
    { level, base: undefined, timestamp: stdTimeFunctions.isoTime, serializers: { err: describe } },
    stream,
  );
}

/** A log file on a full disk loses lines. It must not end the server. */
function standardError(): DestinationStream {
  return destination({ fd: 2, sync: true, maxLength: MiB }).on("error", () => {});
}

/** Only where an error came from: its other fields can quote rows, and so content. */
function describe({ name, code, stack, cause }: NodeJS.ErrnoException): object {
  return { name, code, stack, cause: cause instanceof Error ? describe(cause) : undefined };
}
