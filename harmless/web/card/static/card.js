// What a person can do with the card. Each action is stored, then shown, then sent.

import { Courier } from "./courier.js";
import { Deck } from "./deck.js";
import { Drafts } from "./drafts.js";
import { keymap } from "./keymap.js";
import { Outbox } from "./outbox.js";
import { visibleSeconds, wasPresentSince } from "./presence.js";
import { Tally } from "./tally.js";
import { View } from "./view.js";

const RENEW_MS = 60_000; // how often leases are renewed while someone reads
const LOOK_FOR_WORK_MS = 5000;
const IDLE_MS = 120_000;
const UNSEEN_MS = 700; // a key this soon after an item was swapped was meant for the old one
const EXCERPT_LENGTH = 40;

export class Card {
  tally = new Tally();
  #scope;
  #onOutdated;
  #shown;
  #shownAt = 0;
  #pausedUntil = 0;

  constructor(scope, settings) {
    this.#scope = scope;
    this.drafts = new Drafts(scope);
    this.outbox = new Outbox(scope, (operation) => this.#hearOtherTab(operation));
    this.courier = new Courier(settings, this.outbox, this);
    setInterval(() => this.#keepUp(), 1000);
    // Whoever comes back to the tab may have signed in as someone else meanwhile.
    addEventListener("focus", () => this.view.root.isConnected && this.courier.send());
    addEventListener("pagehide", () => this.#putAway());
    // Phones discard a hidden tab without another word.
    document.addEventListener("visibilitychange", () => document.hidden && this.deck.save());
    addEventListener("beforeunload", (event) => {
      const isAtRisk = this.outbox.isVolatile || this.courier.trouble === "offline";
      if (isAtRisk && this.outbox.entries().length) event.preventDefault();
    });
  }

  configure(settings, onOutdated) {
    this.#onOutdated = onOutdated;
    if (JSON.stringify(settings) === JSON.stringify(this.settings)) return;
    if (settings.era !== this.settings?.era) {
      this.deck = new Deck(`${this.#scope}:${settings.era}`);
      this.courier.answeredAt = 0;
    }
    this.settings = settings;
    this.view = new View(this, this.view);
    this.keymap = keymap(this);
  }

  resume() {
    this.render();
    const isFirst = !this.courier.answeredAt;
    if (isFirst || wasPresentSince(this.courier.answeredAt)) this.courier.send();
  }

  /** The browser is no longer signed in as this card's person: nothing is shown or taken. */
  get isLocked() {
    return ["signedOut", "otherPerson"].includes(this.courier.trouble);
  }

  get canAnswer() {
    return Boolean(this.deck.current) && !this.isLocked;
  }

  label(level, moreTags = []) {
    if (!this.#isReady) return;
    const { tags, note } = this.drafts.of(this.deck.current);
    this.#answer({ action: "label", level, tags: [...new Set([...tags, ...moreTags])], note });
  }

  labelRefusal() {
    const { refusalTag } = this.settings.rubric;
    if (refusalTag) this.label(0, [refusalTag]);
  }

  get canSkip() {
    return this.canAnswer && !this.deck.current.answer;
  }

  skip(reason) {
    if (!this.#isReady || !this.canSkip) return;
    const note = [reason, this.drafts.of(this.deck.current).note].filter(Boolean).join("\n");
    this.#answer({ action: "skip", note: note.slice(0, this.settings.maxNoteLength) });
  }

  toggleTag(key) {
    if (!this.#isReady) return;
    const { tags } = this.drafts.of(this.deck.current);
    const others = tags.filter((each) => each !== key);
    this.drafts.change(this.deck.current, { tags: tags.includes(key) ? others : [...tags, key] });
    this.render();
  }

  writeNote(note) {
    if (this.canAnswer) this.drafts.change(this.deck.current, { note });
  }

  /** Changes to a labelled item's tags or note are saved on leaving it. */
  move(steps) {
    if (!this.deck.canMove(steps)) return;
    const item = this.deck.current;
    if (this.canAnswer && item.answer?.action === "label" && this.drafts.has(item)) {
      item.answer = { ...item.answer, ...this.drafts.of(item) };
      this.#post(item, item.answer, false);
      this.courier.send();
    }
    this.deck.move(steps);
    this.render();
  }

  dismissRefusals() {
    this.outbox.dismissRefusals();
    this.render();
  }

  render() {
    if (this.deck.current !== this.#shown) {
      this.#shown = this.deck.current;
      this.#shownAt = visibleSeconds();
    }
    this.view.update();
  }

  request() {
    return { held: this.deck.held, ...this.tally.request() };
  }

  wantsWork() {
    return this.view.root.isConnected && wasPresentSince(Date.now() - IDLE_MS);
  }

  receive(reply) {
    const unsent = this.outbox.entries();
    const answered = new Set(unsent.map(({ operation }) => operation.assignment));
    const heldBefore = this.deck.held;
    this.#watchForSwap(() => {
      for (const { operation } of this.outbox.refusals()) {
        if (operation.id in reply.refused) this.deck.forget(operation.assignment);
      }
      this.deck.deal(reply, answered, (item) => this.drafts.has(item));
    });
    const dealt = this.deck.held.filter((id) => !heldBefore.includes(id)).length;
    this.tally.receive(reply, unsent.filter(({ isFirst }) => isFirst).length, dealt);
    if (reply.rubric_version !== this.settings.rubric.version) this.#onOutdated();
  }

  get #isReady() {
    return this.canAnswer && performance.now() >= this.#pausedUntil;
  }

  #answer(answer) {
    const item = this.deck.current;
    const isFirst = answer.action === "label" && item.answer?.action !== "label";
    this.#post(item, answer, isFirst);
    if (isFirst) this.tally.countLabel();
    this.deck.finish(answer);
    this.render();
    this.view.acknowledge(answer);
    this.courier.send();
  }

  #post(item, answer, isFirst) {
    const seconds = Math.max(0, Math.round((visibleSeconds() - this.#shownAt) * 1000) / 1000);
    const { version } = this.settings.rubric;
    const excerpt = item.content.response.slice(0, EXCERPT_LENGTH);
    const operation = { ...answer, assignment: item.id, seconds, rubric_version: version };
    this.outbox.add(operation, { excerpt, isFirst });
    this.drafts.discard(item);
  }

  #watchForSwap(change) {
    const before = this.deck.current;
    change();
    if (before && before !== this.deck.current) {
      this.#pausedUntil = performance.now() + UNSEEN_MS;
      this.view.status.flash(this.settings.words.withdrawn);
    }
  }

  #hearOtherTab(operation) {
    if (operation) this.#watchForSwap(() => this.deck.drop(operation.assignment));
    this.render();
  }

  /** Every request renews the leases, so none is made for a tab that nobody is using. */
  #keepUp() {
    if (!this.courier.isIdle) return;
    const isHungry = !this.deck.held.length || this.courier.trouble;
    const isDue = Date.now() - this.courier.answeredAt > (isHungry ? LOOK_FOR_WORK_MS : RENEW_MS);
    // The outbox may hold what another tab left when it closed.
    if ((isDue && this.wantsWork()) || this.outbox.entries().length) this.courier.send();
  }

  #putAway() {
    this.deck.save();
    this.courier.sendLastWord();
  }
}
