// What the card shows in place of an item. Each reason is the name of its words.

import { element, fill } from "./dom.js";
import { goOnButton } from "./guide.js";

export function whyEmpty({ courier, halt, hasUnsent, isLocked, isOutdated }) {
  if (isLocked) return "locked";
  if (halt) return halt;
  if (courier.trouble) return "waiting";
  const mayGetWork = !courier.answeredAt || courier.isSearching || hasUnsent || isOutdated;
  return mayGetWork ? "loading" : "finished";
}

export function emptyScreen(card, reason) {
  const { words } = card.settings;
  const detail = words[`${reason}Detail`];
  return element(
    "div",
    { class: "hc-empty", "data-testid": reason },
    element("div", { class: "hc-empty-sign", "aria-hidden": "true" }),
    element("h2", {}, words[reason]),
    detail && element("p", {}, fill(detail, practiceResult(card.practice.standing))),
    reason === "practice_passed" && goOnButton(card),
  );
}

function practiceResult(standing) {
  if (!standing) return {};
  const { right, items, pass_mark: passMark } = standing;
  // As the server compares them: rounding up 0.28 * 25 would give 8.
  let needed = 0;
  while (needed / items < passMark) needed += 1;
  return { right, items, needed };
}
