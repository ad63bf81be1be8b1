// The address says what is open, as in #objects?q=mug&object=ID, so that Back and a reload keep to it.

export function route() {
  const [page, query] = location.hash.slice(1).split("?");
  return { page, ...Object.fromEntries(new URLSearchParams(query)) };
}

function address(changes) {
  const { page, ...fields } = { ...route(), ...changes };
  const query = String(new URLSearchParams(Object.entries(fields).filter(([, value]) => value)));
  return `#${page}${query && "?"}${query}`;
}

/** Note something in the address, with no step for Back to take. */
export const note = (changes) => history.replaceState(history.state, "", address(changes));

export function openObject({ id }) {
  history.pushState({ opened: true }, "", address({ object: id }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export const leaveObject = () => (history.state?.opened ? history.back() : note({ object: "" }));
