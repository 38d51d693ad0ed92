import { isCancel, password } from "@clack/prompts";
import { mistake } from "./failure.ts";

/** The answer to one of clack's questions. Ctrl+C ends the command, as it does anywhere else. */
export async function answerTo<Answer>(question: Promise<Answer>): Promise<Exclude<Answer, symbol>> {
  const answer = await question;
  return isCancel(answer) ? process.exit(130) : (answer as Exclude<Answer, symbol>);
}

export async function askNewPassword(): Promise<string> {
  const ask = (message: string): Promise<string> => answerTo(password({ message, output: process.stderr }));
  const chosen = await ask("Password (8 characters or more)");
  if (chosen === (await ask("The same again"))) return chosen;
  throw mistake("The two passwords differ. Nothing was changed.");
}
