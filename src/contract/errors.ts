/** Every error code, with the HTTP status that carries it. */
export const errorStatuses = {
  invalid_argument: 400,
  unauthenticated: 401,
  forbidden: 403,
  peer_not_paired: 403,
  plan_required: 403,
  permission_required: 403,
  task_not_found: 404,
  not_found: 404,
  idempotency_conflict: 409,
  task_revision_conflict: 409,
  invalid_task_transition: 409,
  approval_pending: 409,
  stale_attempt: 409,
  task_already_finished: 409,
  task_expired: 409,
  task_held: 409,
  task_damaged: 409,
  task_update_limit: 409,
  task_limit: 409,
  task_account_storage_limit: 409,
  too_large: 413,
  rate_limited: 429,
  internal: 500,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof errorStatuses;

export interface ErrorDetails {
  /** The argument at fault. */
  field?: string;
  /** The task's revision now, with `task_revision_conflict`. */
  current_revision?: number;
  /** Seconds until another try is worthwhile. */
  retry_after?: number;
}

export interface ErrorBody {
  error: { code: ErrorCode; message: string } & ErrorDetails;
}

/** A refusal that is safe to show to the caller. Its message names the cause and the next step. */
export class IntrayError extends Error {
  override readonly name = "IntrayError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly details: ErrorDetails = {},
  ) {
    super(message);
  }

  toJSON(): ErrorBody {
    return { error: { code: this.code, message: this.message, ...this.details } };
  }
}

export function invalidArgument(field: string, problem: string): IntrayError {
  return new IntrayError("invalid_argument", `${field} ${problem}`, { field });
}

export function unavailable(cause: string): IntrayError {
  return new IntrayError("unavailable", `${cause} Try again with the same request key.`, { retry_after: 1 });
}

export function isOutage(error: unknown): boolean {
  return error instanceof IntrayError && error.code === "unavailable";
}

/** A reason not to start, worded for the operator. */
export class StartError extends Error {
  override readonly name = "StartError";
}
