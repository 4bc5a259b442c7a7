// Dialogs. Each is {root, keymap}: while one is open, only its own keys work.

import { button, element, fill, keyName } from "./dom.js";
import { KEYS, TAG_KEYS } from "./keymap.js";
import { panelHead } from "./rubric.js";

const MAX_REASON_LENGTH = 500;

export function skipDialog(card) {
  const { skipReasons, words } = card.settings;
  const skip = (reason) => {
    root.close();
    card.skip(reason);
  };
  const choices = skipReasons.map(({ stored, shown }, place) => ({
    key: String(place + 1),
    shown,
    run: () => skip(stored),
  }));
  const other = element("input", {
    required: "",
    maxlength: MAX_REASON_LENGTH,
    placeholder: words.skipOther,
    "aria-label": words.skipOther,
  });
  const onsubmit = (event) => {
    event.preventDefault();
    skip(other.value);
    other.value = "";
  };
  const root = dialog(
    words.skipTitle,
    words,
    ...choices.map(({ key, shown, run }, place) =>
      button({ key, class: "hc-choice", autofocus: place === 0 && "", onclick: run }, shown),
    ),
    element("form", { onsubmit }, other, element("button", { class: "hc-choice" }, words.skip)),
  );
  return { root, keymap: new Map(choices.map(({ key, run }) => [key, { run }])) };
}

export function shortcutsDialog({ rubric, words }) {
  const tagKeys = TAG_KEYS.slice(0, rubric.tags.length);
  const rows = [
    [rubric.levels.map((_level, number) => String(number)), words.helpLevel],
    rubric.refusalTag && [[KEYS.refusal], fill(words.refusal, { level: rubric.levels[0].name })],
    tagKeys.length > 0 && [tagKeys, words.helpTags],
    rubric.tags.length > tagKeys.length && [[KEYS.findTag], words.helpFindTag],
    [[KEYS.note], words.helpNote],
    [[KEYS.flag], words.helpFlag],
    [["Escape"], words.helpEscape],
    [[KEYS.back, "b"], words.helpBack],
    [[KEYS.forward], words.helpForward],
    [[KEYS.skip], words.helpSkip],
    [["ArrowUp", "ArrowDown"], words.helpScroll],
    [[KEYS.rubric], words.helpRubric],
    [[KEYS.mine], words.helpMine],
    [[KEYS.care], words.helpCare],
    [[KEYS.reveal], words.helpReveal],
    [[KEYS.shortcuts], words.helpShortcuts],
  ].filter(Boolean);
  const list = rows.flatMap(([keys, meaning]) => [
    element("dt", {}, ...keys.map((key) => element("kbd", {}, keyName(key)))),
    element("dd", {}, meaning),
  ]);
  const root = dialog(words.shortcuts, words, element("dl", {}, ...list));
  return { root, keymap: new Map([[KEYS.shortcuts, { run: () => root.close() }]]) };
}

export function dialog(title, words, ...content) {
  const close = () => root.close();
  const onclick = ({ target }) => target === root && close(); // on the backdrop
  const root = element(
    "dialog",
    { class: "hc-dialog", "aria-label": title, onclick },
    element("div", {}, panelHead(title, words, close), ...content),
  );
  return root;
}
