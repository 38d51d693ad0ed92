/** Creates the whole chain at once, and gives its last task. */
export async function planArticle(editor, topic) {
  const { peers } = await editor.getMailbox();
  async function assign(label, title, request, ...after) {
    const recipient_id = peers.find((peer) => peer.label === label).id;
    return editor.createTask({
      recipient_id,
      title,
      request,
      depends_on: after.map(({ task_id }) => task_id),
    });
  }

  const draft = await assign("writer", "Draft the article", topic);
  const style = await assign("stylist", "Review the style", "Is any sentence too long?", draft);
  const facts = await assign("checker", "Review the facts", "Which figures need a source?", draft);
  return assign("publisher", "Publish the article", "Ask before you publish.", draft, style, facts);
}
