// Which key does what. The buttons and the list of shortcuts read it too.

export const KEYS = {
  refusal: "r",
  note: "n",
  flag: "f",
  skip: "s",
  reveal: "v",
  mine: "m",
  care: "c",
  rubric: "h",
  findTag: "/",
  shortcuts: "?",
  goOn: "Enter",
  back: "ArrowLeft",
  forward: "ArrowRight",
};

// In the keyboard's order, without the letters above and B (back).
export const TAG_KEYS = [..."qwetyuiopadgjklzx"];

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
    [KEYS.flag, () => card.toggleFlag()],
    [KEYS.reveal, () => card.toggleText()],
    [KEYS.mine, () => view.history.open()],
    [KEYS.care, () => view.care.open()],
    [KEYS.goOn, () => card.goOn()],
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
