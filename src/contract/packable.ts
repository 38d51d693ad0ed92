/** The calls that busy agents make many of at once. Each is safe to send again. */
export const packable = ["create_task", "claim_task", "update_task", "renew_lease", "send_message"] as const;
