// Tags and notes that have no level yet, by assignment. They survive a refresh.

import { Shelf } from "./shelf.js";

const KEPT_MS = 14 * 24 * 60 * 60 * 1000;

export class Drafts {
  #shelf;

  constructor(scope) {
    this.#shelf = new Shelf("localStorage", `${scope}:draft`);
    for (const [id, { at }] of this.#shelf.entries()) {
      if (Date.now() - at > KEPT_MS) this.#shelf.remove(id);
    }
  }

  has(item) {
    return Boolean(this.#shelf.get(item.id));
  }

  /** What the item's controls show: its draft, else what was last recorded for it. */
  of(item) {
    const { tags, note } = this.#shelf.get(item.id) ?? recorded(item);
    return { tags, note };
  }

  change(item, changes) {
    const { tags, note } = { ...this.of(item), ...changes };
    const before = recorded(item);
    const isUnchanged = note === before.note && sameSet(tags, before.tags);
    if (isUnchanged) this.discard(item);
    else this.#shelf.set(item.id, { tags, note, at: Date.now() });
  }

  discard(item) {
    this.#shelf.remove(item.id);
  }
}

function recorded(item) {
  return item.answer?.action === "label" ? item.answer : { tags: [], note: "" };
}

function sameSet(a, b) {
  return a.length === b.length && a.every((each) => b.includes(each));
}
