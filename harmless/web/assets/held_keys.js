// Streamlit's button shortcuts repeat while a key is held, which would rule on items unread.
if (!window.harmlessIgnoresHeldKeys) {
  window.harmlessIgnoresHeldKeys = true;
  window.addEventListener(
    "keydown",
    (event) => {
      const isTyping = event.target.matches?.("input, textarea");
      const isRuling = document.querySelector(".st-key-ruling");
      if (event.repeat && isRuling && !isTyping && /^(\d|Enter)$/.test(event.key)) {
        event.preventDefault();
        event.stopImmediatePropagation();
      }
    },
    true,
  );
}
