// Where the person stands in the practice round. Its result waits through a refresh to be read.

import { Shelf } from "./shelf.js";

export class Practice {
  #shelf;
  #state;

  constructor(scope) {
    this.#shelf = new Shelf("sessionStorage", scope);
    this.#state = this.#shelf.get("practice") ?? { isOn: false, hasJustPassed: false };
  }

  get isOn() {
    return this.#state.isOn;
  }

  get hasJustPassed() {
    return this.#state.hasJustPassed;
  }

  /** {items, answered, right, pass_mark}, once the server has told it. */
  get standing() {
    return this.#state.standing;
  }

  /** What to add to a request. */
  request() {
    return this.isOn ? { practising: true } : {};
  }

  receive({ practice, standing }) {
    if (!standing) return;
    const isOn = practice.length > 0;
    const hasJustPassed = !isOn && standing.passed === true && standing.items > 0;
    this.#keep({ isOn, hasJustPassed, standing });
  }

  acknowledge() {
    this.#keep({ ...this.#state, hasJustPassed: false });
  }

  #keep(state) {
    this.#state = state;
    this.#shelf.set("practice", state);
  }
}
