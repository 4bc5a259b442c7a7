// Where a person makes their choices of care. There is nothing to confirm: each holds at once.

import { dialog } from "./dialogs.js";
import { element, fill } from "./dom.js";
import { KEYS } from "./keymap.js";

const BREAK_MINUTES = [0, 15, 20, 30, 45, 60];
const MOST_SEVERE = 10_000;

export class CareDialog {
  keymap = new Map([[KEYS.care, { run: () => this.root.close() }]]);
  #card;
  #words;
  #form = element("div", { class: "hc-care" });

  constructor(card) {
    this.#card = card;
    const words = (this.#words = card.settings.words);
    this.root = dialog(words.care, words, element("p", {}, words.careIntro), this.#form);
    this.root.addEventListener("close", () => {
      if (this.root.open) return; // it was opened again before this event came
      this.#form.replaceChildren();
      card.view.reading.focus();
    });
  }

  async open() {
    if (this.#card.isLocked) return;
    const { choices } = this.#card.care;
    const categories = element("fieldset", {}, element("legend", {}, this.#words.optOut));
    const blur = checkbox(this.#words.blur, choices.blur, (isOn) => this.#change({ blur: isOn }));
    this.#form.replaceChildren(blur, this.#breaks(choices), this.#cap(choices), categories);
    this.root.showModal();
    const { reply } = await this.#card.courier.ask("categories");
    const why = reply ? this.#words.noCategories : this.#words.notLoaded;
    const boxes = (reply ?? []).map((name) => this.#category(name));
    categories.append(...(boxes.length ? boxes : [element("p", {}, why)]));
  }

  #change(changes) {
    this.#card.changeCare(changes);
  }

  #breaks({ break_minutes: chosen }) {
    const { breaks, everyMinutes, off } = this.#words;
    const options = [...new Set([...BREAK_MINUTES, chosen])].map((n) =>
      element("option", { value: n, selected: n === chosen }, n ? fill(everyMinutes, { n }) : off),
    );
    const onchange = ({ target }) => this.#change({ break_minutes: Number(target.value) });
    const field = element("select", { onchange }, ...options);
    return element("label", { class: "hc-field" }, breaks, field);
  }

  #cap({ severe_cap: chosen }) {
    const onchange = ({ target }) =>
      target.reportValidity() && this.#change({ severe_cap: Number(target.value) });
    const limits = { type: "number", min: 0, max: MOST_SEVERE, placeholder: this.#words.off };
    const level = this.#card.settings.rubric.levels.at(-1).name;
    const field = element("input", { ...limits, value: chosen || "", onchange });
    return element("label", { class: "hc-field" }, fill(this.#words.cap, { level }), field);
  }

  #category(name) {
    const declined = () => this.#card.care.choices.opted_out;
    return checkbox(name, declined().includes(name), (isOn) => {
      const others = declined().filter((each) => each !== name);
      this.#change({ opted_out: isOn ? [...others, name] : others });
    });
  }
}

export function checkbox(name, checked, change) {
  const onchange = ({ target }) => change(target.checked);
  const box = element("input", { type: "checkbox", checked, onchange });
  return element("label", { class: "hc-check" }, box, element("span", {}, name));
}
