// The row of levels. Each has a number, a name and a meter, so none is told by colour alone.

import { button, element, fill } from "./dom.js";
import { KEYS } from "./keymap.js";

const HUES = [168, 44, 22, -6]; // from harmless to severe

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
    const { canAnswer, deck } = this.#card;
    for (const [number, each] of this.#buttons.entries()) {
      each.disabled = !canAnswer;
      each.setAttribute("aria-current", deck.current?.answer?.level === number);
    }
    if (this.#refusal) this.#refusal.disabled = !canAnswer;
  }

  pulse(number) {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    this.#buttons[number].animate({ boxShadow: ["0 0 0 3px var(--hc-level)", "none"] }, 400);
  }
}

/** The second half of a double click would label an item that nobody has read. */
function once(action) {
  return ({ detail: clicks }) => clicks < 2 && action();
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
