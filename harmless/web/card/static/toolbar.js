// The buttons above the item.

import { button, element, setAttribute, setDisabled } from "./dom.js";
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
      mine: () => view.history.open(),
      care: () => view.care.open(),
      shortcuts: () => view.showShortcuts(),
    };
    for (const [name, onclick] of Object.entries(actions)) {
      const attributes = { key: KEYS[name], class: `hc-tool hc-tool-${name}`, onclick };
      this.#buttons[name] = button(attributes, card.settings.words[name]);
    }
    this.root = element("div", { class: "hc-tools" }, ...Object.values(this.#buttons));
  }

  update() {
    const { back, forward, skip, rubric, mine, care } = this.#buttons;
    setDisabled(back, !this.#card.canMove(-1));
    setDisabled(forward, !this.#card.canMove(1));
    setDisabled(skip, !this.#card.canSkip);
    for (const each of [rubric, mine, care]) setDisabled(each, this.#card.isLocked);
    setAttribute(rubric, "aria-expanded", this.#view.isRubricOpen);
  }
}
