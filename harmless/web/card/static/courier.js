// Carries the outbox to the server and brings back work, one request at a time.

const MOST_OPERATIONS = 100;
const MOST_CHARACTERS = 200_000;
const TIMEOUT_MS = 20_000;
const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 2000;
const TROUBLES = { 401: "signedOut", 403: "signedOut", 409: "otherPerson" };

export class Courier {
  /** Null, or the name of the words that say what is wrong. */
  trouble = null;
  answeredAt = 0;
  /** The server's last search for work stopped early, so an empty hand proves nothing. */
  isSearching = false;
  #isBusy = false;
  #isWantedAgain = false;
  #retry = null;
  #retryMs = FIRST_RETRY_MS;
  #query;
  #sender;
  #outbox;
  #card;

  /** `card` gives `request()`, `hasUnsent` and `wantsWork()`; it takes `receive()`, `render()`. */
  constructor({ study, database, account }, outbox, card) {
    this.#query = new URLSearchParams({ study });
    this.#sender = { database, account };
    this.#outbox = outbox;
    this.#card = card;
  }

  get isIdle() {
    return !this.#isBusy && this.#retry === null;
  }

  async send() {
    this.#isWantedAgain = true;
    if (!this.isIdle) return;
    this.#isBusy = true;
    try {
      while (this.#isWantedAgain && this.#retry === null) await this.#exchange();
    } finally {
      this.#isBusy = false;
    }
  }

  /** For a tab that is closing. The outbox is kept, as no answer can come. */
  sendLastWord() {
    this.#outbox.release();
    const operations = this.#nextOperations();
    if (operations.length) {
      const body = JSON.stringify({ ...this.#sender, operations });
      navigator.sendBeacon(`/api/exchange?${this.#query}`, body);
    }
  }

  async #exchange() {
    this.#isWantedAgain = false;
    const request = { ...this.#card.request(), operations: this.#nextOperations() };
    const { reply, trouble } = await this.ask("exchange", request);
    this.trouble = trouble;
    if (reply) {
      this.answeredAt = Date.now();
      this.isSearching = reply.ask_again;
      this.#retryMs = FIRST_RETRY_MS;
      this.#outbox.settle(reply);
      this.#card.receive(reply, request);
      this.#isWantedAgain ||= this.isSearching || this.#card.hasUnsent;
    } else {
      this.#retryLater();
    }
    this.#card.render();
  }

  /** Gives {reply} or {trouble}, and never throws. */
  async ask(route, body = {}) {
    try {
      const response = await fetch(`/api/${route}?${this.#query}`, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ ...this.#sender, ...body }),
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      if (response.ok) return { reply: await response.json(), trouble: null };
      return { trouble: TROUBLES[response.status] ?? "offline" };
    } catch {
      return { trouble: "offline" };
    }
  }

  #retryLater() {
    this.#retry = setTimeout(() => {
      this.#retry = null;
      if (this.#card.hasUnsent || this.#card.wantsWork()) this.send();
    }, this.#retryMs);
    this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
  }

  #nextOperations() {
    const operations = [];
    let characters = 0;
    for (const { operation } of this.#outbox.due()) {
      operations.push(operation);
      characters += JSON.stringify(operation).length;
      if (operations.length === MOST_OPERATIONS || characters > MOST_CHARACTERS) break;
    }
    return operations;
  }
}
