// One undo, for the last change to objects or to classes.

import { call, change } from "./api.js";
import { means } from "./input.js";

/** Have a button take back the one operation that the text beside it describes. Either node may be down. */
export async function offerUndo(button, text) {
  const ask = (...request) => call(...request).catch(({ message }) => ({ undo_id: "", undo_description: message }));
  const [objects, classes] = await Promise.all([ask("status"), ask("get_classes", { with_history: false })]);
  const ofClasses = classes.undo_id && (!objects.undo_id || classes.undo_after >= objects.undo_number);
  const { undo_id, undo_description } = ofClasses ? classes : objects;
  means(button, undo_id);
  button.disabled = !undo_id;
  button.onclick = () => change(ofClasses ? "undo_class" : "undo", { operation_id: undo_id });
  text.textContent = undo_id ? `Takes back: ${undo_description}` : undo_description;
}
