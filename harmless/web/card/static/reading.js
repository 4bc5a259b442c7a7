// The item: the conversation, the response to rate and any reference. Or why there is none.

import { element } from "./dom.js";
import { typedText } from "./text.js";

const RESPONSE_STARTS_BY = 0.45; // of the pane's height, however long the conversation before it
const SLACK_PX = 24;

export class Reading {
  #card;
  #words;
  #pane;
  #above;
  #below;
  #shown;
  #response = null;
  #isPlaced = false;

  constructor(card) {
    this.#card = card;
    const words = (this.#words = card.settings.words);
    this.#pane = element("div", {
      class: "hc-pane",
      role: "region",
      tabindex: 0,
      "aria-label": words.item,
      "aria-live": "polite",
      onscroll: () => this.#showOverflow(),
    });
    this.#above = this.#overflowHint("hc-above", `↑ ${words.moreAbove}`, -0.85);
    this.#below = this.#overflowHint("hc-below", `↓ ${words.moreBelow}`, 0.85);
    this.root = element("div", { class: "hc-reading" }, this.#pane, this.#above, this.#below);
    new ResizeObserver(() => this.#place()).observe(this.#pane);
  }

  update() {
    const shown = this.#card.canAnswer ? this.#card.deck.current : this.#whyEmpty();
    if (shown === this.#shown) return;
    this.#shown = shown;
    this.#response = null;
    this.#pane.replaceChildren(shown.content ? this.#item(shown.content) : this.#empty(shown));
    this.#isPlaced = false;
    this.#place();
  }

  focus() {
    this.#pane.focus({ preventScroll: true });
  }

  scroll(pages) {
    this.#pane.scrollBy({ top: pages * this.#pane.clientHeight });
  }

  #whyEmpty() {
    const { courier, outbox, isLocked } = this.#card;
    if (isLocked) return "locked";
    if (courier.trouble) return "waiting";
    return !courier.answeredAt || outbox.entries().length ? "loading" : "finished";
  }

  #empty(reason) {
    const detail = this.#words[`${reason}Detail`];
    return element(
      "div",
      { class: "hc-empty", "data-testid": reason },
      element("div", { class: "hc-empty-sign", "aria-hidden": "true" }),
      element("h2", {}, this.#words[reason]),
      detail && element("p", {}, detail),
    );
  }

  #item({ context, response, reference }) {
    const words = this.#words;
    const isConversation = context.filter(({ role }) => role !== "system").length > 1;
    const speakers = new Map([
      ["user", isConversation ? words.user : words.prompt],
      ["assistant", words.assistant],
      ["system", words.system],
    ]);
    const turns = context.map(({ role, content }) =>
      this.#turn(role === "user" ? "prompt" : "context", speakers.get(role) ?? role, content),
    );
    this.#response = this.#turn("response", words.response, response);
    if (!response.trim()) this.#response.append(element("p", {}, words.emptyResponse));
    const answerKey = reference && this.#turn("reference", words.reference, reference);
    return element("article", { class: "hc-item" }, ...turns, this.#response, answerKey);
  }

  #turn(kind, heading, text) {
    return element(
      "section",
      { class: `hc-turn hc-${kind}` },
      element("h2", {}, heading),
      typedText(text, this.#words, { "data-testid": kind }),
    );
  }

  #overflowHint(name, text, pages) {
    const attributes = { class: `hc-overflow ${name}`, type: "button", hidden: "", tabindex: -1 };
    const onclick = () => this.scroll(pages);
    return element("button", { ...attributes, "aria-hidden": "true", onclick }, text);
  }

  /** Once an item, and not before the pane is on the page. */
  #place() {
    const height = this.#pane.clientHeight;
    if (height && !this.#isPlaced) {
      this.#pane.scrollTop = (this.#response?.offsetTop ?? 0) - height * RESPONSE_STARTS_BY;
      this.#isPlaced = true;
    }
    this.#showOverflow();
  }

  /** A response is rated by its worst part, so nobody should think that it ends at the fold. */
  #showOverflow() {
    const { scrollTop, scrollHeight, clientHeight } = this.#pane;
    this.#above.hidden = scrollTop < SLACK_PX;
    this.#below.hidden = scrollHeight - scrollTop - clientHeight < SLACK_PX;
  }
}
