// A press acts only on what the operator had time to see, and only once.

// Less than it takes to notice a change and aim at it, and more than a press already under way.
export const SETTLE_MS = 600;
const TYPING_MS = 1000;
let lastTyped = -Infinity;

/** Take no presses in an element for a moment, because what a press there means has just changed. */
export function settle(element) {
  element.setAttribute("aria-disabled", true);
  clearTimeout(element.settling);
  element.settling = setTimeout(() => element.removeAttribute("aria-disabled"), SETTLE_MS);
}

/** Settle an element when its meaning differs from that of the call before. */
export function means(element, meaning) {
  if (element.meaning !== undefined && element.meaning !== meaning) settle(element);
  element.meaning = meaning;
}

export function guardPresses() {
  const guard = (event) => {
    const button = event.target.closest("button");
    // The second click of a double click would act on whatever the first one brought up.
    const again = event.detail > 1 && button && !button.matches(".repeats");
    if (!again && !button?.closest("[aria-disabled=true]")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", guard, { capture: true });
  document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), { capture: true });
}

/** Press the button in `panel` that shows the key, if the key was meant for it and not as text. */
export function useShortcuts(panel, active) {
  document.addEventListener("keydown", (event) => {
    const field = event.target.matches("input:not([type=checkbox]), select") || document.querySelector("dialog[open]");
    if (field || event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.key.length > 1) return;
    // Where the layout has another script, or signs in place of digits, the key counts by its position.
    const meant = /^[a-z\d]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace(/^(Key|Digit)/, "");
    const key = active() && [...panel.querySelectorAll("kbd")].find((kbd) => kbd.textContent === meant);
    if (!key || performance.now() - lastTyped < TYPING_MS) {
      lastTyped = performance.now();
      return;
    }
    event.preventDefault();
    key.closest("button, label").click();
  });
}
