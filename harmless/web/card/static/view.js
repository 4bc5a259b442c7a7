// The card's parts, put together. Each is built once for a rubric and a language, then updated.

import { CareDialog } from "./care-dialog.js";
import { Details } from "./details.js";
import { shortcutsDialog, skipDialog } from "./dialogs.js";
import { element } from "./dom.js";
import { Guide } from "./guide.js";
import { History } from "./history.js";
import { Levels } from "./levels.js";
import { Reading } from "./reading.js";
import { rubricPanel } from "./rubric.js";
import { Status } from "./status.js";
import { Toolbar } from "./toolbar.js";

export class View {
  #card;
  #item;
  #guide;
  #levels;
  #toolbar;
  #rubric;
  #skip;
  #shortcuts;

  constructor(card, earlier) {
    this.#card = card;
    this.reading = new Reading(card);
    this.details = new Details(card, () => this.reading.focus());
    this.status = new Status(card);
    this.history = new History(card);
    this.care = new CareDialog(card);
    this.#guide = new Guide(card);
    this.#levels = new Levels(card);
    this.#toolbar = new Toolbar(card, this);
    this.#rubric = rubricPanel(card.settings, () => this.toggleRubric(false));
    this.#skip = skipDialog(card);
    this.#shortcuts = shortcutsDialog(card.settings);
    this.root = element(
      "div",
      { class: "hc-card", lang: card.settings.language, onclick: (event) => this.#clicked(event) },
      element("header", { class: "hc-head" }, this.status.summary, this.#toolbar.root),
      this.status.notices,
      this.#guide.banner,
      element("div", { class: "hc-body" }, this.reading.root, this.#rubric, this.details.root),
      this.#guide.feedback,
      this.#levels.root,
      ...this.#dialogs.map((dialog) => dialog.root),
    );
    this.#rubric.hidden = !earlier?.isRubricOpen;
  }

  get isRubricOpen() {
    return !this.#rubric.hidden;
  }

  get openDialog() {
    return this.#dialogs.find((dialog) => dialog.root.open);
  }

  update() {
    const { item, isLocked } = this.#card;
    if (isLocked) this.#putEverythingAway();
    if (item !== this.#item) this.#skip.root.close(); // its question was about the other item
    this.#item = item;
    // The reading pane is last, as it measures what the others leave.
    const parts = [this.status, this.#guide, this.#toolbar, this.#levels, this.details];
    for (const part of [...parts, this.reading]) part.update();
  }

  acknowledge(answer) {
    if (answer.action === "label") this.#levels.pulse(answer.level);
  }

  toggleRubric(isOpen = !this.isRubricOpen) {
    this.#rubric.hidden = !isOpen;
    this.update();
  }

  askWhySkip() {
    if (this.#card.canSkip) this.#skip.root.showModal();
  }

  showShortcuts() {
    this.#shortcuts.root.showModal();
  }

  get #dialogs() {
    return [this.#skip, this.#shortcuts, this.history, this.care];
  }

  #putEverythingAway() {
    this.#rubric.hidden = true;
    for (const { root } of this.#dialogs) root.close();
  }

  /** After a click the keys must still work, and Space must scroll, not press the button again. */
  #clicked({ target, detail }) {
    const isByPointer = detail > 0;
    if (isByPointer && target.closest("button") && !this.openDialog) this.reading.focus();
  }
}
