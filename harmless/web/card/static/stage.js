// Keeps the card on the screen, and the caret in its note, whatever Streamlit does meanwhile.

const DIALOG = '[data-testid="stDialog"]';

export class Stage {
  #root = null;
  #parent = null;
  #focused = null; // before a dialog took the focus

  constructor() {
    addEventListener("resize", () => this.#fit());
    addEventListener("focusin", ({ target, relatedTarget }) => {
      if (target.closest(DIALOG) && !relatedTarget?.closest(DIALOG)) this.#focused = relatedTarget;
    });
    const observer = new MutationObserver((changes) => {
      const isOurs = changes.every(({ target }) => this.#root?.contains(target));
      if (!isOurs) this.#dismissConnectionDialog();
    });
    observer.observe(document.body, { childList: true, subtree: true });
  }

  get isShowing() {
    return Boolean(this.#root?.isConnected);
  }

  show(root, parent) {
    if (root !== this.#root) this.#root?.remove();
    this.#root = root;
    this.#parent = parent;
    if (root.parentNode !== parent) parent.append(root);
    this.#fit();
  }

  leave(parent) {
    if (parent === this.#parent) this.#root.remove();
  }

  /** The card ends at the window's foot, so that its controls never scroll away. */
  #fit() {
    if (!this.isShowing) return;
    this.#root.style.setProperty("--hc-top", `${this.#root.getBoundingClientRect().top}px`);
  }

  /** It would cover the item and take the focus. The card reports the connection itself. */
  #dismissConnectionDialog() {
    const dialog = this.isShowing && document.querySelector(DIALOG);
    if (!dialog || !dialog.textContent.includes("Connection error")) return;
    dialog.querySelector('[aria-label="Close"]')?.click();
    queueMicrotask(() => this.#focused?.focus({ preventScroll: true }));
  }
}
