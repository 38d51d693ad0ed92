import { type DestinationStream, destination, type Logger, pino, stdTimeFunctions } from "pino";

/** JSON lines, on standard error by default. */
export function createLog(
  level = "info",
  stream: DestinationStream = destination({ fd: 2, sync: true }),
): Logger {
  return pino(
    { level, base: undefined, timestamp: stdTimeFunctions.isoTime, serializers: { err: describe } },
    stream,
  );
}

/** Only where an error came from: its other fields can quote rows, and so content. */
function describe({ name, code, stack, cause }: NodeJS.ErrnoException): object {
  return { name, code, stack, cause: cause instanceof Error ? describe(cause) : undefined };
}
