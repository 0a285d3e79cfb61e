// The address after # says what is shown: #/VIEW/BATCH/TASK.

export function here() {
  const [path, query] = location.hash.split("?");
  const [view, batch, task] = path.split("/").slice(1).map(decode);
  return { view: view || "decide", batch: batch || null, task, launch: new URLSearchParams(query).get("launch") };
}

export const taskLink = (task) => `#/task/${here().batch}/${encodeURIComponent(task)}`;

function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
