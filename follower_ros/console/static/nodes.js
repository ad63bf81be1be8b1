// Which of the robot's nodes are running, going by their diagnostics.

const SILENT_SECONDS = 6;
const FIRST_REPORT_SECONDS = 3;
const SINGLE_NODES = ["recognition", "restructuring", "naming", "operator"];
export const [OK, SILENT] = [0, 3];

export const isCamera = (node) => "frame_rate" in node.values;

/** Every node that has reported, and those that should have. Cameras may go by any name. */
export function nodesOf({ health, namespace, uptime }) {
  const silent = (name, camera, message) => ({ name, camera, level: SILENT, message, values: {} });
  const nodes = health.map((node) =>
    node.age > SILENT_SECONDS ? silent(node.name, isCamera(node), "It has stopped reporting.") : { ...node, camera: isCamera(node) });
  const heard = health.map((node) => node.name.split("/").at(-1));
  const missing = [...SINGLE_NODES, ...(health.some(isCamera) ? [] : ["embedding"])].filter((name) => !heard.includes(name));
  if (uptime > FIRST_REPORT_SECONDS) {
    nodes.push(...missing.map((name) => silent(`${namespace.replace(/\/$/, "")}/${name}`, name === "embedding", "It has not reported. Is it running?")));
  }
  return nodes.sort((a, b) => a.name.localeCompare(b.name));
}

export const isDown = (state, name) => nodesOf(state).some((node) => node.level === SILENT && node.name.endsWith(`/${name}`));
