// Whether a person is at this tab, and for how long they have had something in front of them.

const SIGNS_OF_LIFE = ["keydown", "pointerdown", "pointermove", "wheel", "focus"];
const A_BREAK_MS = 5 * 60_000;

let lastSeen = Date.now();
let breakEndedAt = lastSeen;
let hiddenSince = document.hidden ? performance.now() : null;
let hiddenFor = 0;

for (const type of SIGNS_OF_LIFE) {
  const note = ({ target }) => {
    // A script can move the focus within the page; only the window's own focus is the person's.
    if (type === "focus" && target !== window) return;
    if (Date.now() - lastSeen > A_BREAK_MS) breakEndedAt = Date.now();
    lastSeen = Date.now();
  };
  addEventListener(type, note, { capture: true, passive: true });
}

document.addEventListener("visibilitychange", () => {
  if (hiddenSince !== null) hiddenFor += performance.now() - hiddenSince;
  hiddenSince = document.hidden ? performance.now() : null;
});

export function wasPresentSince(time) {
  return !document.hidden && lastSeen > time;
}

/** When their last break ended. Now, if they are on one. */
export function workingSince() {
  return Date.now() - lastSeen > A_BREAK_MS ? Date.now() : breakEndedAt;
}

/** A clock that stands still while the tab is hidden. */
export function visibleSeconds() {
  return ((hiddenSince ?? performance.now()) - hiddenFor) / 1000;
}
