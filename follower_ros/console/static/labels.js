// Labels that neither hide each other nor take a tap.

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** Give each label, the most wanted first, the first of the `sides` where it covers none before it and no `obstacle`. */
export function arrangeLabels(labels, sides, obstacles = []) {
  const tried = sides.map((side) => {
    for (const label of labels) label.dataset.side = side;
    return labels.map((label) => label.getBoundingClientRect());
  });
  const taken = [...obstacles];
  labels.forEach((label, place) => {
    const free = tried.findIndex((boxes) => !taken.some((other) => overlap(boxes[place], other)));
    if (free >= 0) taken.push(tried[free][place]);
    label.dataset.side = sides[Math.max(free, 0)];
    label.classList.toggle("crowded", free < 0);
  });
}
