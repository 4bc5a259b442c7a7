// A person's choices for their own protection. They hold at once, and the server hears later.

import { workingSince } from "./presence.js";
import { Shelf } from "./shelf.js";
import { dayStart } from "./tally.js";

const NONE = { blur: false, opted_out: [], break_minutes: 0, severe_cap: 0 };
const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export class Care {
  #shelf; // shared by the person's tabs
  #outbox;
  #postponedAt = 0;

  constructor(scope, outbox) {
    this.#shelf = new Shelf("localStorage", `${scope}:care`);
    this.#outbox = outbox;
  }

  get choices() {
    return { ...NONE, ...this.#shelf.get("saved"), ...this.#shelf.get("unsent") };
  }

  get hasUnsent() {
    return Boolean(this.#shelf.get("unsent"));
  }

  /** Until the server has heard, it may deal what they have just declined. */
  get isOptingOut() {
    return Boolean(this.#shelf.get("unsent")?.opted_out);
  }

  get isCapReached() {
    const cap = this.choices.severe_cap;
    if (!cap) return false;
    const counted = this.#shelf.get("severe");
    const unsent = this.#outbox.entries().filter(({ isSevere }) => isSevere).length;
    return (counted?.day === dayStart() ? counted.items : 0) + unsent >= cap;
  }

  get isBreakDue() {
    const minutes = this.choices.break_minutes;
    const since = Math.max(workingSince(), this.#postponedAt);
    return minutes > 0 && Date.now() - since >= minutes * 60_000;
  }

  postponeBreak() {
    this.#postponedAt = Date.now();
  }

  change(changes) {
    this.#shelf.set("unsent", { ...this.#shelf.get("unsent"), ...changes, timezone: TIME_ZONE });
  }

  /** What to add to a request. */
  request() {
    return { care: this.#shelf.get("unsent") ?? undefined };
  }

  receive({ care, severe_left: left }, request) {
    if (care) this.#shelf.set("saved", care);
    const isHeard = JSON.stringify(request.care) === JSON.stringify(this.#shelf.get("unsent"));
    if (isHeard) this.#shelf.remove("unsent");
    const cap = this.#shelf.get("saved")?.severe_cap;
    if (cap && left !== null) this.#shelf.set("severe", { day: dayStart(), items: cap - left });
    // Their day begins where they are now.
    if (care?.severe_cap && care.timezone !== TIME_ZONE && !request.care) this.change({});
  }
}
