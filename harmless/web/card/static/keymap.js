// Which key does what. The buttons and the list of shortcuts read it too.

export const KEYS = {
  refusal: "r",
  note: "n",
  skip: "s",
  rubric: "h",
  findTag: "/",
  shortcuts: "?",
  back: "ArrowLeft",
  forward: "ArrowRight",
};

// In the keyboard's order, without the letters above, B (back) and Streamlit's C.
export const TAG_KEYS = [..."qwetyuiopadfgjklzxvm"];

const SCROLL_LINE = 0.15;
const SCROLL_PAGE = 0.85;
const SCROLLS = {
  ArrowDown: SCROLL_LINE,
  ArrowUp: -SCROLL_LINE,
  PageDown: SCROLL_PAGE,
  PageUp: -SCROLL_PAGE,
  " ": SCROLL_PAGE,
};

/** A map from a key to {run, repeats}. Only scrolling repeats while its key is held. */
export function keymap(card) {
  const { rubric } = card.settings;
  const { view } = card;
  const once = [
    ...rubric.levels.map((_level, number) => [String(number), () => card.label(number)]),
    ...rubric.tags
      .slice(0, TAG_KEYS.length)
      .map((tag, place) => [TAG_KEYS[place], () => card.toggleTag(tag.key)]),
    [KEYS.refusal, () => card.labelRefusal()],
    [KEYS.note, () => view.details.focusNote()],
    [KEYS.findTag, () => view.details.focusFinder()],
    [KEYS.skip, () => view.askWhySkip()],
    [KEYS.rubric, () => view.toggleRubric()],
    [KEYS.shortcuts, () => view.showShortcuts()],
    [KEYS.back, () => card.move(-1)],
    ["Backspace", () => card.move(-1)],
    ["b", () => card.move(-1)],
    [KEYS.forward, () => card.move(1)],
    ["Escape", () => view.toggleRubric(false)],
  ];
  const scrolls = Object.entries(SCROLLS).map(([key, pages]) => [
    key,
    { run: () => view.reading.scroll(pages), repeats: true },
  ]);
  return new Map([...once.map(([key, run]) => [key, { run }]), ...scrolls]);
}
