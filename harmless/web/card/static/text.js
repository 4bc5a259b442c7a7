// Users' text exactly as typed, with a mark on each character that would hide or reorder some.

import { element } from "./dom.js";

const PICTURE = String.raw`\p{Extended_Pictographic}[\p{Emoji_Modifier}\ufe0f]?`;
const JOINED_EMOJI = String.raw`${PICTURE}(?:\u200d${PICTURE})+`;
const INVISIBLE = String.raw`(?![\t\n\r])[\p{Cf}\p{Cc}\u034f\u115f\u1160\u2028\u2029\u3164\uffa0]`;
const HIDDEN_RUN = new RegExp(`${JOINED_EMOJI}|((?:${INVISIBLE})+)`, "gu");

export function typedText(text, words, attributes = {}) {
  // Hong Kong's forms of the characters, and a Cantonese voice, whatever the page's language.
  const lang = /\p{Script=Han}/u.test(text) ? "zh-HK" : "";
  const node = element("div", { class: "hc-text", lang, ...attributes });
  let end = 0;
  for (const { 1: run, index } of text.matchAll(HIDDEN_RUN)) {
    if (!run) continue;
    node.append(text.slice(end, index), mark(run, words));
    end = index + run.length;
  }
  node.append(text.slice(end));
  return node;
}

function mark(run, words) {
  const codes = [...run].map((character) => character.codePointAt(0).toString(16).toUpperCase());
  const more = codes.length > 1 ? ` +${codes.length - 1}` : "";
  const code = `U+${codes[0].padStart(4, "0")}${more}`;
  const attributes = { class: "hc-invisible", "data-code": code, title: words.hiddenCharacter };
  return element("span", attributes, element("span", {}, run));
}
