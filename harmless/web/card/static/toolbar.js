// The buttons above the item.

import { button, element } from "./dom.js";
import { KEYS } from "./keymap.js";

export class Toolbar {
  #card;
  #view;
  #buttons = {};

  constructor(card, view) {
    this.#card = card;
    this.#view = view;
    const actions = {
      back: () => card.move(-1),
      forward: () => card.move(1),
      skip: () => view.askWhySkip(),
      rubric: () => view.toggleRubric(),
      shortcuts: () => view.showShortcuts(),
    };
    for (const [name, onclick] of Object.entries(actions)) {
      const attributes = { key: KEYS[name], class: `hc-tool hc-tool-${name}`, onclick };
      this.#buttons[name] = button(attributes, card.settings.words[name]);
    }
    this.root = element("div", { class: "hc-tools" }, ...Object.values(this.#buttons));
  }

  update() {
    const { back, forward, skip, rubric } = this.#buttons;
    back.disabled = !this.#card.deck.canMove(-1);
    forward.disabled = !this.#card.deck.canMove(1);
    skip.disabled = !this.#card.canSkip;
    rubric.setAttribute("aria-expanded", this.#view.isRubricOpen);
  }
}
