// The result of `locate`: a thing's outline, drawn on what the camera sees.

import { call, request } from "./api.js";
import { lookButton } from "./checking.js";
import { dialog, objectExists } from "./dialogs.js";
import { count, h } from "./dom.js";

const FRAME_TRIES = 4; // a camera begins to send pictures only when it is asked for them

export function locateButton({ id }) {
  return lookButton("Locate", () => call("locate", { object: id }), (found) => {
    const canvas = h("canvas", { width: found.sighting.frame_width, height: found.sighting.frame_height });
    dialog("dialog.located", found.message, () => h("div", {}, canvas, h("span.muted", {}, count(found.points, "point"))), objectExists(id));
    draw(canvas, found.outline);
    frameOf(found.sighting.source).then((frame) => draw(canvas, found.outline, frame), () => {});
  });
}

async function frameOf(camera) {
  for (let tries = 0; tries < FRAME_TRIES; tries += 1) {
    const response = await request(`api/frame?${new URLSearchParams({ camera })}`);
    if (response.status !== 200) continue;
    const image = h("img", { src: `data:image/jpeg;base64,${(await response.json()).jpeg}` });
    await image.decode();
    return image;
  }
}

function draw(canvas, outline, frame) {
  const pen = canvas.getContext("2d");
  if (frame) pen.drawImage(frame, 0, 0, canvas.width, canvas.height);
  const path = new Path2D(outline.map((corners) => `M${corners.join("L")}Z`).join(""));
  Object.assign(pen, { fillStyle: "#ffa50055", strokeStyle: "#ffa500", lineWidth: canvas.width / 250 });
  pen.fill(path, "evenodd");
  pen.stroke(path);
}
