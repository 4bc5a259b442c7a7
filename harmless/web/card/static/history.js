// The list of a person's own labels. Choosing one opens it on the card, to be corrected there.

import { checkbox } from "./care-dialog.js";
import { dialog } from "./dialogs.js";
import { button, element, fill, setText } from "./dom.js";
import { KEYS } from "./keymap.js";
import { isComposing } from "./keys.js";
import { levelName, levelStyle, tagNames } from "./levels.js";
import { typedText } from "./text.js";

const TYPING_MS = 200;
const PREVIEW = /^.{0,240}/su;

export class History {
  keymap = new Map([
    [KEYS.mine, { run: () => this.root.close() }],
    ["ArrowDown", { run: () => this.#step(1), repeats: true }],
    ["ArrowUp", { run: () => this.#step(-1), repeats: true }],
  ]);
  #card;
  #words;
  #search = { text: "", level: null, tag: null, flagged: false, page: 0 };
  #box;
  #list = element("div", { class: "hc-rows" });
  #page = element("span", { role: "status" });
  #newer;
  #older;
  #typing;
  #when;

  constructor(card) {
    this.#card = card;
    const words = (this.#words = card.settings.words);
    const locale = card.settings.language === "en" ? "en-GB" : card.settings.language;
    this.#when = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });
    const turn = (pages) => () => this.#find({ page: Math.max(this.#search.page + pages, 0) });
    this.#newer = button({ class: "hc-choice", onclick: turn(-1) }, words.newer);
    this.#older = button({ class: "hc-choice", onclick: turn(1) }, words.older);
    const foot = element("footer", {}, this.#newer, this.#page, this.#older);
    this.root = dialog(words.mine, words, this.#filters(), this.#list, foot);
    this.root.classList.add("hc-history");
    this.root.addEventListener("close", () => {
      if (this.root.open) return; // it was opened again before this event came
      this.#list.replaceChildren();
      card.view.reading.focus();
    });
  }

  open() {
    if (this.#card.isLocked) return;
    this.root.showModal();
    // On a phone the keyboard would cover the list.
    if (matchMedia("(hover: hover)").matches) this.#box.focus();
    this.#find({ page: this.#search.page });
  }

  #filters() {
    const { rubric, words, maxSearchLength } = this.#card.settings;
    this.#box = element("input", {
      maxlength: maxSearchLength,
      placeholder: words.search,
      "aria-label": words.search,
      oninput: () => {
        clearTimeout(this.#typing);
        this.#typing = setTimeout(() => this.#find({ text: this.#box.value }), TYPING_MS);
      },
      onkeydown: (event) => {
        if (event.key !== "ArrowDown" || isComposing(event)) return;
        event.preventDefault();
        this.#step(1);
      },
    });
    const levels = rubric.levels.map((_level, number) => [number, levelName(rubric, number)]);
    const tags = rubric.tags.map(({ key, name }) => [key, name]);
    return element(
      "div",
      { class: "hc-filters", role: "search" },
      this.#box,
      this.#menu("level", words.level, [[null, words.anyLevel], ...levels]),
      tags.length > 0 && this.#menu("tag", words.tags, [[null, words.anyTag], ...tags]),
      checkbox(words.flag, false, (flagged) => this.#find({ flagged })),
    );
  }

  #menu(field, name, choices) {
    const onchange = ({ target }) => this.#find({ [field]: choices[target.selectedIndex][0] });
    const options = choices.map(([, shown]) => element("option", {}, shown));
    return element("select", { "aria-label": name, onchange }, ...options);
  }

  async #find(changes) {
    const search = (this.#search = { ...this.#search, page: 0, ...changes });
    const { reply } = await this.#card.courier.ask("labels", { search });
    if (search !== this.#search || !this.root.open) return;
    const rows = (reply?.labels ?? []).map((label) => this.#row(label));
    const why = reply ? this.#words.noLabels : this.#words.notLoaded;
    this.#list.replaceChildren(...(rows.length ? rows : [element("p", {}, why)]));
    this.#list.scrollTop = 0;
    this.#newer.disabled = search.page === 0;
    this.#older.disabled = !reply?.has_more;
    setText(this.#page, fill(this.#words.page, { n: search.page + 1 }));
  }

  #row({ assignment: id, content, pilot, at, ...saved }) {
    const words = this.#words;
    const { rubric } = this.#card.settings;
    const answer = this.#card.outbox.latestFor(id) ?? saved;
    const onclick = () => {
      this.root.close();
      this.#card.revisit({ id, content, kind: pilot && "pilot", answer });
    };
    const marks = [pilot && words.pilot, answer.flagged && `⚑ ${words.flag}`];
    const facts = [...marks, ...tagNames(rubric, answer.tags)].filter(Boolean).join(" · ");
    return button(
      { class: "hc-row", style: levelStyle(answer.level, rubric.levels.length), onclick },
      element("strong", {}, levelName(rubric, answer.level)),
      element("span", { class: "hc-facts" }, facts),
      element("time", { datetime: at }, this.#when.format(new Date(at))),
      ...this.#preview(content),
      answer.note && element("q", {}, PREVIEW.exec(answer.note)[0]),
    );
  }

  #preview({ context, response }) {
    const words = this.#words;
    if (this.#card.care.choices.blur) return [element("em", {}, words.textHidden)];
    const line = (text, kind) =>
      typedText(PREVIEW.exec(text)[0], words, { class: `hc-preview hc-preview-${kind}` });
    const prompt = context.at(-1)?.content ?? "";
    return [line(prompt, "prompt"), line(response || words.emptyResponse, "response")];
  }

  #step(rows) {
    const all = [...this.#list.querySelectorAll("button")];
    const place = all.indexOf(document.activeElement) + rows;
    (place < 0 ? this.#box : all[place])?.focus();
  }
}
