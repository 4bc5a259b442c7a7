// The row of levels. Each has a number, a name and a meter, so none is told by colour alone.

import { button, element, fill, setAttribute, setDisabled } from "./dom.js";
import { KEYS } from "./keymap.js";

const HUES = [168, 44, 22, -6]; // from harmless to severe
const PULSE_MS = 250;
const REDUCED_MOTION = matchMedia("(prefers-reduced-motion: reduce)");

export class Levels {
  #card;
  #buttons;
  #refusal;

  constructor(card) {
    this.#card = card;
    const { rubric, words } = card.settings;
    const count = rubric.levels.length;
    this.#buttons = rubric.levels.map((level, number) =>
      button(
        {
          key: String(number),
          class: "hc-level",
          style: levelStyle(number, count),
          title: level.definition,
          onclick: once(() => card.label(number)),
        },
        element("span", { class: "hc-level-name" }, level.name),
        meter(number, count),
        level.summary && element("span", { class: "hc-level-summary" }, level.summary),
      ),
    );
    const refusalName = fill(words.refusal, { level: rubric.levels[0].name });
    this.#refusal =
      rubric.refusalTag &&
      button(
        {
          key: KEYS.refusal,
          class: "hc-level hc-refusal",
          style: levelStyle(0, count),
          onclick: once(() => card.labelRefusal()),
        },
        element("span", { class: "hc-level-name" }, refusalName),
      );
    const group = { class: "hc-levels", role: "group", "aria-label": words.levels };
    this.root = element("div", { ...group, "data-count": count }, ...this.#buttons, this.#refusal);
  }

  update() {
    const { canAnswer, item } = this.#card;
    for (const [number, each] of this.#buttons.entries()) {
      setDisabled(each, !canAnswer);
      setAttribute(each, "aria-current", item?.answer?.level === number);
    }
    if (this.#refusal) setDisabled(this.#refusal, !canAnswer);
  }

  pulse(number) {
    if (REDUCED_MOTION.matches) return;
    // In one step: a fade would have the browser draw two dozen frames for every key.
    const timing = { duration: PULSE_MS, easing: "step-end", pseudoElement: "::before" };
    this.#buttons[number].animate({ opacity: [1, 0] }, timing);
  }
}

/** The second half of a double click would label an item that nobody has read. */
function once(action) {
  return ({ detail: clicks }) => clicks < 2 && action();
}

export function levelName({ levels }, number) {
  return `${number} ${levels[number]?.name ?? ""}`;
}

export function tagNames({ tags }, keys) {
  return tags.filter(({ key }) => keys.includes(key)).map(({ name }) => name);
}

export function levelStyle(number, count) {
  const place = (number / (count - 1)) * (HUES.length - 1);
  const [low, high] = [HUES[Math.floor(place)], HUES[Math.ceil(place)]];
  return `--hc-hue: ${Math.round(low + (high - low) * (place % 1))}`;
}

function meter(number, count) {
  const bars = Array.from({ length: count - 1 }, (_unused, bar) =>
    element("i", { class: bar < number && "hc-filled" }),
  );
  return element("span", { class: "hc-meter", "aria-hidden": "true" }, ...bars);
}
