export const KiB = 1024;
export const MiB = 1024 * KiB;

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Limits that are the same on every plan. */
export const limits = {
  titleCharacters: 200,
  descriptionCharacters: 4000,
  labelCharacters: 100,
  requestKeyCharacters: 200,
  urlCharacters: 2048,
  requestBytes: 64 * KiB,
  noteBytes: 16 * KiB,
  resultBytes: 256 * KiB,
  metadataBytes: 16 * KiB,
  /** All the artifacts of one task together. */
  artifactBytes: 4 * MiB,
  bodyBytes: MiB,
  nesting: 32,
  artifactsPerUpdate: 5,
  partsPerList: 100,
  questionOptions: 20,
  attempts: 10,
  waitSeconds: 50,
  leaseSeconds: 3600,
  historyPage: 64,
  taskPage: 100,
  queuePage: 1000,
  messagePage: 100,
  activityDays: 30,
  dependencies: 50,
  dependents: 10_000,
  /** The most levels of subtasks below a tree's first task, and the most tasks in a whole tree. */
  treeDepth: 5,
  treeSize: 100,
  fileBytes: 100 * MiB,
  fileNameCharacters: 255,
  filesPerTask: 50,
  commentsPerTask: 50,
  logEntriesPerAppend: 500,
  /** A long log keeps this much of its start and of its end, and loses its middle. */
  logStartBytes: MiB,
  logEndBytes: 3 * MiB,
  callsInPack: 32,
  /** A page of tasks ends early rather than pass this size, and so do the replies in one pack. */
  pageBytes: 2 * MiB,
  packReplyBytes: 8 * MiB,
  /** What one account's agents may have open at once on one server. Its owner has as much again. */
  openRequests: 8000,
  openWaits: 5000,
  openTransfers: 64,
  /** How many bytes of an account's requests, and of its replies, a server holds at once. The rest wait their turn. */
  requestBytesAtOnce: 16 * MiB,
  replyBytesAtOnce: 16 * MiB,
  /** A connection that sends or takes no bytes for this long, in the middle of a body, is closed. */
  stalledFor: MINUTE,
  invitationsPerMinute: 600,
  reservedRevisions: 4,
  defaultDeadline: DAY,
  longestDeadline: 7 * DAY,
  /** For messages, undelivered posts and the request keys of deleted tasks. Each plan says how long tasks stay. */
  retention: 7 * DAY,
  invitationLifetime: 10 * MINUTE,
  signUpLinkLifetime: 7 * DAY,
  credentialIdleLifetime: 90 * DAY,
} as const;
