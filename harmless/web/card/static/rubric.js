// The whole rubric, beside the item. Keys go on working while it is open.

import { button, element, keyCap } from "./dom.js";
import { TAG_KEYS } from "./keymap.js";
import { levelStyle } from "./levels.js";

export function rubricPanel({ rubric, words }, close) {
  const levels = rubric.levels.map((level, number) =>
    entry(level, String(number), levelStyle(number, rubric.levels.length)),
  );
  const tags = rubric.tags.map((tag, place) => entry(tag, TAG_KEYS[place]));
  return element(
    "aside",
    { class: "hc-rubric", tabindex: 0, "aria-label": words.rubric },
    panelHead(words.rubric, words, close),
    ...levels,
    rubric.guidance && element("p", { class: "hc-guidance" }, rubric.guidance),
    tags.length > 0 && element("h2", {}, words.tags),
    ...tags,
  );
}

export function panelHead(title, words, close) {
  const closer = button({ class: "hc-close", "aria-label": words.close, onclick: close }, "✕");
  return element("header", { class: "hc-panel-head" }, element("h2", {}, title), closer);
}

function entry({ name, summary, definition, examples }, key, style) {
  const text = definition || summary;
  return element(
    "section",
    { class: style ? "hc-entry hc-level-entry" : "hc-entry", style },
    element("h3", {}, keyCap(key), name),
    text && element("p", {}, text),
    examples.length > 0 && element("ul", {}, ...examples.map((each) => element("li", {}, each))),
  );
}
