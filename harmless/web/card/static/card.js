// What a person can do with the card. Each action is stored, then shown, then sent.

import { Care } from "./care.js";
import { Courier } from "./courier.js";
import { Deck } from "./deck.js";
import { Drafts } from "./drafts.js";
import { keymap } from "./keymap.js";
import { Outbox } from "./outbox.js";
import { Practice } from "./practice.js";
import { visibleSeconds, wasPresentSince } from "./presence.js";
import { Tally } from "./tally.js";
import { keepUp } from "./upkeep.js";
import { View } from "./view.js";

const IDLE_MS = 120_000;
const UNSEEN_MS = 700; // a key this soon after an item was swapped was meant for the old one
const EXCERPT_LENGTH = 40;

export class Card {
  tally = new Tally();
  #scope;
  #onOutdated;
  #shown;
  #shownAt = 0;
  #revealed;
  #halt = null;
  #pausedUntil = 0;

  constructor(scope, settings) {
    this.#scope = scope;
    this.drafts = new Drafts(scope);
    this.outbox = new Outbox(scope, (operation) => this.#hearOtherTab(operation));
    this.care = new Care(scope, this.outbox);
    this.practice = new Practice(scope);
    this.courier = new Courier(settings, this.outbox, this);
    keepUp(this);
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

  /** Why no new item is shown, whether or not there are any. */
  get halt() {
    if (this.care.isCapReached) return "daily_cap";
    return this.#halt ?? (this.practice.hasJustPassed ? "practice_passed" : null);
  }

  /** What is on the screen. Through a halt, people can still look back and correct. */
  get item() {
    const { current } = this.deck;
    return this.isLocked || (!current?.answer && this.halt) ? undefined : current;
  }

  /** A practice answer is final, since its feedback gives the level away. */
  get isShowingFeedback() {
    return this.item?.kind === "practice" && this.item.answer?.action === "label";
  }

  get isAwaitingFeedback() {
    if (!this.isShowingFeedback || this.item.feedback) return false;
    return Boolean(this.outbox.latestFor(this.item.id));
  }

  get canAnswer() {
    return Boolean(this.item) && !this.isShowingFeedback;
  }

  get isBlurred() {
    return this.care.choices.blur && Boolean(this.item) && this.item !== this.#revealed;
  }

  get hasUnsent() {
    return this.outbox.entries().length > 0 || this.care.hasUnsent;
  }

  label(level, moreTags = []) {
    if (!this.#isReady) return;
    if (this.isBlurred) return this.view.status.flash(this.settings.words.revealFirst);
    const draft = this.drafts.of(this.deck.current);
    const tags = [...new Set([...draft.tags, ...moreTags])];
    this.#answer({ action: "label", level, ...draft, tags });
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

  toggleFlag() {
    if (!this.#isReady) return;
    this.drafts.change(this.item, { flagged: !this.drafts.of(this.item).flagged });
    this.render();
  }

  toggleText() {
    this.#revealed = this.isBlurred ? this.item : undefined;
    this.view.status.flash("");
    this.render();
  }

  canMove(steps) {
    return this.deck.canMove(steps) && !this.isAwaitingFeedback;
  }

  move(steps) {
    if (!this.canMove(steps)) return;
    this.#saveChanges();
    this.deck.move(steps);
    this.render();
  }

  /** Leave a practice item's feedback, or the round's result. */
  goOn() {
    if (this.isShowingFeedback) return this.move(1);
    if (!this.item && this.halt === "practice_passed") this.practice.acknowledge();
    this.render();
  }

  /** Open one of the person's own labels from their list. */
  revisit(item) {
    this.#saveChanges();
    // The list may be older than what has just been sent.
    const { level, tags, note, flagged } = this.outbox.latestFor(item.id) ?? item.answer;
    this.deck.revisit({ ...item, answer: { action: "label", level, tags, note, flagged } });
    this.render();
  }

  changeCare(changes) {
    this.care.change(changes);
    // The card is not told its items' categories, so none can stay.
    if (changes.opted_out) this.deck.dropComing();
    this.render();
    this.courier.send();
  }

  dismissRefusals() {
    this.outbox.dismissRefusals();
    this.render();
  }

  render() {
    if (this.isLocked) this.deck.empty();
    if (this.item !== this.#shown) {
      this.#shown = this.item;
      this.#shownAt = visibleSeconds();
      this.#revealed = undefined;
    }
    this.view.update();
  }

  request() {
    const parts = [this.tally, this.care, this.practice];
    return Object.assign({ held: this.deck.held }, ...parts.map((part) => part.request()));
  }

  wantsWork() {
    return this.view.root.isConnected && wasPresentSince(Date.now() - IDLE_MS);
  }

  receive(reply, request) {
    const unsent = this.outbox.entries();
    const answered = new Set(unsent.map(({ operation }) => operation.assignment));
    const heldBefore = this.deck.held;
    this.#watchForSwap(() => {
      this.care.receive(reply, request);
      this.practice.receive(reply);
      // The daily cap is the card's own to keep, as it must hold offline too.
      this.#halt = reply.halt === "daily_cap" ? null : reply.halt;
      for (const { operation } of this.outbox.refusals()) {
        if (operation.id in reply.refused) this.deck.forget(operation.assignment);
      }
      const hand = this.care.isOptingOut ? [] : reply.hand;
      this.deck.deal({ ...reply, hand }, answered, (item) => this.drafts.has(item));
    });
    if (reply.care_refused) this.view.status.flash(reply.care_refused);
    const dealt = this.deck.held.filter((id) => !heldBefore.includes(id)).length;
    this.tally.receive(reply, unsent.filter(({ isFirst }) => isFirst).length, dealt);
    if (reply.rubric_version !== this.settings.rubric.version) this.#onOutdated();
  }

  get #isReady() {
    return this.canAnswer && performance.now() >= this.#pausedUntil;
  }

  /** Changes to a labelled item's tags, note or flag are saved on leaving it. */
  #saveChanges() {
    const { item } = this;
    if (this.canAnswer && item.answer?.action === "label" && this.drafts.has(item)) {
      item.answer = { ...item.answer, ...this.drafts.of(item) };
      this.#post(item, item.answer, false);
      this.courier.send();
    }
  }

  #answer(answer) {
    const item = this.deck.current;
    const isFirst = answer.action === "label" && item.answer?.action !== "label";
    this.#post(item, answer, isFirst);
    if (isFirst) this.tally.countLabel();
    this.deck.finish(answer, isFirst && item.kind === "practice");
    this.render();
    this.view.acknowledge(answer);
    // After the next item is drawn, so that sending never delays it.
    requestAnimationFrame(() => setTimeout(() => this.courier.send()));
  }

  #post(item, answer, isFirst) {
    const seconds = Math.max(0, Math.round((visibleSeconds() - this.#shownAt) * 1000) / 1000);
    const { version, levels } = this.settings.rubric;
    const excerpt = item.content.response.slice(0, EXCERPT_LENGTH);
    const operation = { ...answer, assignment: item.id, seconds, rubric_version: version };
    const isTop = (each) => each?.level === levels.length - 1;
    const isSevere = isTop(answer) && !isTop(item.answer);
    this.outbox.add(operation, { excerpt, isFirst, isSevere });
    this.drafts.discard(item);
  }

  #watchForSwap(change) {
    const before = this.item;
    change();
    if (before && before !== this.item && !this.halt) {
      this.#pausedUntil = performance.now() + UNSEEN_MS;
      this.view.status.flash(this.settings.words.withdrawn);
    }
  }

  #hearOtherTab(operation) {
    if (operation) this.#watchForSwap(() => this.deck.drop(operation.assignment));
    this.render();
  }
}
