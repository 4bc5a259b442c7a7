// JSON values under one prefix of a browser's storage. What the storage refuses stays in memory.

export class Shelf {
  #area;
  #prefix;
  #inMemory = new Map();

  /** `area` is a name, since even reading `localStorage` throws where it is blocked. */
  constructor(area, prefix) {
    this.#area = attempt(() => window[area]);
    this.#prefix = `${prefix}:`;
  }

  /** Whether closing the tab would lose something. */
  get isVolatile() {
    return this.#inMemory.size > 0;
  }

  owns(storageKey) {
    return Boolean(storageKey?.startsWith(this.#prefix));
  }

  get(name) {
    const key = this.#prefix + name;
    return this.#inMemory.get(key) ?? attempt(() => JSON.parse(this.#area.getItem(key)));
  }

  set(name, value) {
    const key = this.#prefix + name;
    try {
      this.#area.setItem(key, JSON.stringify(value));
      this.#inMemory.delete(key);
    } catch {
      this.#inMemory.set(key, value);
    }
  }

  remove(name) {
    this.#inMemory.delete(this.#prefix + name);
    this.#area?.removeItem(this.#prefix + name);
  }

  entries() {
    const keys = new Set([...Object.keys(this.#area ?? {}), ...this.#inMemory.keys()]);
    return [...keys]
      .filter((key) => this.owns(key))
      .map((key) => key.slice(this.#prefix.length))
      .map((name) => [name, this.get(name)])
      .filter(([, value]) => value);
  }
}

function attempt(read) {
  try {
    return read();
  } catch {
    return null;
  }
}
