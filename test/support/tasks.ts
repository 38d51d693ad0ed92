export function sendTask({ requester, worker }, fields = {}) {
  return requester.createTask({
    recipient_id: worker.id,
    title: "Review the plan",
    request: "Say what is missing.",
    ...fields,
  });
}

/** A worker's update to the revision of `task` that is given. */
export function update(worker, { task_id, revision }, action, fields = {}) {
  return worker.updateTask({ task_id, revision, action, ...fields });
}

/** `expires_at` goes to the creation, and other fields to the start. */
export async function workingTask(team, { expires_at = undefined, ...fields } = {}) {
  return update(team.worker, await sendTask(team, { expires_at }), "start", fields);
}

export async function taskAwaitingApproval(team, note = "Deploy to staging", fields = {}) {
  return update(team.worker, await workingTask(team, fields), "request_approval", { note });
}

export function decide(owner, { task_id, approval }, decision, note = undefined) {
  return owner.decideApproval({ task_id, approval_id: approval.id, decision, note });
}

/** The error that a call is refused with. */
export function refusal(call) {
  return call.then(
    (reply) => Promise.reject(new Error(`Expected a refusal, but got ${JSON.stringify(reply)}`)),
    (error) => ({ code: error.code, message: error.message, ...error.details }),
  );
}

/** The task as its requester sees it now, with its history. */
export function reread({ requester }, { task_id }) {
  return requester.getTask({ task_id });
}

export function cancel(canceller, { task_id, revision }, fields = {}) {
  return canceller.cancelTask({ task_id, revision, ...fields });
}

export function answer(answerer, { task_id, revision }, text = "The second") {
  return answerer.answerTask({ task_id, revision, answer: text });
}

/** One of the owner's buttons: run_again, give_up, stop_waiting or extend. */
export function steer(owner, { task_id, revision }, action, fields = {}) {
  return owner.steerTask({ task_id, revision, action, ...fields });
}

/** Every notification in a mailbox's inbox, or those about one task. */
export async function notifications(mailbox, about = undefined) {
  const all = [];
  for (let after_sequence = 0; ; ) {
    const { messages, next_sequence } = await mailbox.readMessages({ after_sequence });
    if (next_sequence === after_sequence) break;
    all.push(...messages.filter(({ task_id }) => task_id).map(({ text }) => JSON.parse(text)));
    after_sequence = next_sequence;
  }
  return all.filter(({ task_id }) => !about || task_id === about.task_id);
}

/** The code that a call is refused with. */
export async function refused(call) {
  return (await refusal(call)).code;
}

export function complete(worker, task, result = "Done") {
  return update(worker, task, "complete", { result });
}

export function attach(uploader, { task_id }, name = "notes.txt", content = "Notes", fields = {}) {
  return uploader.uploadFile({ task_id, name, content, ...fields });
}
