// The mark on a practice or pilot item, and the feedback on a practice answer.

import { button, element, fill, setAttribute, setDisabled, setHidden, setText } from "./dom.js";
import { KEYS } from "./keymap.js";
import { levelName } from "./levels.js";

export class Guide {
  #card;
  #words;
  #kind = element("strong");
  #aboutKind = element("span");
  #verdict = element("h2");
  #explanation = element("p");
  #goOn;

  constructor(card) {
    this.#card = card;
    this.#words = card.settings.words;
    const banner = { class: "hc-banner", "data-testid": "kind", hidden: "" };
    this.banner = element("div", banner, this.#kind, this.#aboutKind);
    this.#goOn = goOnButton(card);
    this.feedback = element(
      "div",
      { class: "hc-feedback", "data-testid": "feedback", hidden: "" },
      element("div", { "aria-live": "polite" }, this.#verdict, this.#explanation),
      this.#goOn,
    );
  }

  update() {
    const { item, isShowingFeedback } = this.#card;
    setHidden(this.banner, !item?.kind);
    if (item?.kind) this.#showKind(item.kind);
    setHidden(this.feedback, !isShowingFeedback);
    this.#showFeedback(isShowingFeedback ? item.feedback : undefined);
  }

  #showKind(kind) {
    const words = this.#words;
    const { answered: done = 0, items = 0 } = this.#card.practice.standing ?? {};
    const detail = kind === "pilot" ? words.pilotDetail : words.practiceDetail;
    setText(this.#kind, words[kind]);
    setText(this.#aboutKind, fill(detail, { done, items }));
  }

  #showFeedback(feedback) {
    const { isAwaitingFeedback, settings } = this.#card;
    const isRight = feedback?.given === feedback?.level;
    const name = (field) => levelName(settings.rubric, feedback[field]);
    const template = isRight ? this.#words.right : this.#words.wrong;
    const verdict = feedback ? fill(template, { level: name("level"), given: name("given") }) : "";
    setText(this.#verdict, isAwaitingFeedback ? this.#words.checking : verdict);
    setText(this.#explanation, feedback?.explanation ?? "");
    setAttribute(this.feedback, "data-right", feedback ? isRight : "");
    setDisabled(this.#goOn, isAwaitingFeedback);
  }
}

export function goOnButton(card) {
  const attributes = { key: KEYS.goOn, class: "hc-primary", onclick: () => card.goOn() };
  return button(attributes, card.settings.words.goOn);
}
