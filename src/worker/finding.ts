/** One line of what `intray doctor` reports. */
export interface Finding {
  level: "ok" | "warning" | "problem";
  /** Unless all is well, it also says what to do. */
  message: string;
}

export const ok = (message: string): Finding => ({ level: "ok", message });
export const warning = (message: string): Finding => ({ level: "warning", message });
export const problem = (error: unknown): Finding => ({ level: "problem", message: (error as Error).message });
