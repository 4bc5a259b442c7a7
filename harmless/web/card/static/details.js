// The tags, the note and the flag.

import { button, element, keyCap, setAttribute, setDisabled } from "./dom.js";
import { BLANK } from "./drafts.js";
import { KEYS, TAG_KEYS } from "./keymap.js";
import { isComposing } from "./keys.js";

export class Details {
  #card;
  #leave;
  #tags;
  #finder;
  #note;
  #flag;
  #item;

  /** `leave` takes the focus out of a field, so that keys are the card's again. */
  constructor(card, leave) {
    this.#card = card;
    this.#leave = leave;
    const { rubric, words } = card.settings;
    this.#tags = rubric.tags.map((tag, place) => ({
      tag,
      node: button(
        {
          key: TAG_KEYS[place],
          class: "hc-tag",
          title: tag.definition,
          onclick: () => card.toggleTag(tag.key),
        },
        element("span", {}, tag.name),
      ),
    }));
    this.#finder = rubric.tags.length > TAG_KEYS.length ? this.#buildFinder(words) : null;
    this.#note = element("textarea", {
      id: "hc-note",
      rows: 1,
      maxlength: card.settings.maxNoteLength,
      placeholder: words.noteHint,
      "aria-keyshortcuts": KEYS.note,
      oninput: () => card.writeNote(this.#note.value),
      onkeydown: (event) => this.#leaveOnEscape(event),
    });
    this.#flag = button(
      { key: KEYS.flag, class: "hc-tag hc-flag", onclick: () => card.toggleFlag() },
      element("i", { "aria-hidden": "true" }, "⚑"),
      element("span", {}, words.flag),
    );
    const tagSection = this.#tags.length > 0 && this.#tagSection(words);
    this.root = element("div", { class: "hc-details" }, tagSection, this.#noteSection(words));
  }

  update() {
    const { item, drafts, canAnswer } = this.#card;
    const { tags, note, flagged } = item ? drafts.of(item) : BLANK;
    for (const { tag, node } of this.#tags) {
      setDisabled(node, !canAnswer);
      setAttribute(node, "aria-pressed", tags.includes(tag.key));
    }
    setDisabled(this.#flag, !canAnswer);
    setAttribute(this.#flag, "aria-pressed", flagged);
    // Not `disabled`, which would drop the focus and turn the next typed digit into a label.
    this.#note.toggleAttribute("readonly", !canAnswer);
    // Only for a new item: setting the value would end an input method's composition.
    if (item !== this.#item && this.#note.value !== note) this.#note.value = note;
    this.#item = item;
  }

  focusNote() {
    if (this.#card.canAnswer) this.#note.focus();
  }

  focusFinder() {
    this.#finder?.focus();
  }

  #tagSection(words) {
    const heading = element("h2", {}, words.tags, element("small", {}, words.tagsHint));
    const list = element(
      "div",
      { class: "hc-tag-list", role: "group", "aria-label": words.tags },
      ...this.#tags.map(({ node }) => node),
    );
    return element("section", { class: "hc-tags" }, heading, this.#finder, list);
  }

  #noteSection(words) {
    const hint = element("small", { "aria-hidden": "true" }, words.noteActive);
    const label = element("label", { for: "hc-note" }, keyCap(KEYS.note), words.note, hint);
    return element("section", { class: "hc-note" }, label, this.#note, this.#flag);
  }

  /** For a rubric with more tags than there are keys. */
  #buildFinder(words) {
    return element("input", {
      placeholder: `${KEYS.findTag}  ${words.findTag}`,
      "aria-label": words.findTag,
      oninput: () => this.#filterTags(),
      onkeydown: (event) => this.#useFinder(event),
    });
  }

  #filterTags() {
    const wanted = this.#finder.value.trim().toLowerCase();
    for (const { tag, node } of this.#tags) {
      node.hidden = !`${tag.name}\n${tag.key}`.toLowerCase().includes(wanted);
    }
  }

  #useFinder(event) {
    if (isComposing(event) || !["Enter", "Escape"].includes(event.key)) return;
    const wanted = this.#finder.value.trim().toLowerCase();
    const listed = this.#tags.filter(({ node }) => !node.hidden);
    const found = listed.find(({ tag }) => tag.name.toLowerCase() === wanted) ?? listed[0];
    const isChosen = event.key === "Enter" && wanted && found;
    if (isChosen) this.#card.toggleTag(found.tag.key);
    this.#finder.value = "";
    this.#filterTags();
    if (isChosen) found.node.scrollIntoView({ block: "nearest" });
    this.#leave();
  }

  #leaveOnEscape(event) {
    const isDone = event.key === "Enter" && (event.ctrlKey || event.metaKey);
    if (!isComposing(event) && (event.key === "Escape" || isDone)) this.#leave();
  }
}
