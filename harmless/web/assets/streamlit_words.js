// Translates Streamlit's own words as they appear. `data` is {selector: {English: translation}}.

const FIELD = /\{(\w+)\}/g;

let stop = () => {};

export default function translate({ data }) {
  stop(); // this runs again whenever `data` changes
  const places = Object.entries(data).map(([selector, words]) => [selector, patterns(words)]);
  const changed = new Map();
  const sweep = () => {
    for (const node of changed.keys()) {
      if (!(node.ownerElement ?? node).isConnected) changed.delete(node);
    }
    for (const [selector, words] of places) {
      for (const node of [...document.querySelectorAll(selector)].flatMap(textsOf)) {
        const translation = said(node.nodeValue, words);
        if (translation === null || translation === node.nodeValue) continue;
        changed.set(node, [node.nodeValue, translation]);
        node.nodeValue = translation; // React keeps its node, so it does not mind
      }
    }
  };
  // The card has its own words, and must stay quick.
  const isOutsideCard = ({ target }) => !target.parentElement?.closest(".hc-card");
  const observer = new MutationObserver((changes) => changes.some(isOutsideCard) && sweep());
  const watched = { childList: true, characterData: true, attributeFilter: ["placeholder"] };
  observer.observe(document.body, { subtree: true, ...watched });
  sweep();
  stop = () => {
    observer.disconnect();
    for (const [node, [english, translation]] of changed) {
      if (node.nodeValue === translation) node.nodeValue = english;
    }
    changed.clear();
  };
  return stop;
}

function patterns(words) {
  return Object.entries(words).map(([english, translation]) => {
    const escaped = english.replace(/[.+?]/g, "\\$&");
    return [new RegExp(`^${escaped.replace(FIELD, "(?<$1>.+)")}$`), translation];
  });
}

function said(text, words) {
  for (const [pattern, translation] of words) {
    const found = pattern.exec(text);
    if (found) return translation.replace(FIELD, (_field, name) => found.groups[name]);
  }
  return null;
}

function textsOf(element) {
  const texts = [element.getAttributeNode("placeholder")].filter(Boolean);
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    // A file's name is the user's text.
    const isTheirs = walker.currentNode.parentElement.closest('[data-testid="stFileChipName"]');
    if (!isTheirs) texts.push(walker.currentNode);
  }
  return texts;
}
