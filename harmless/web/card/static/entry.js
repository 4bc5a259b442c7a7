// The component that Streamlit runs. It runs from a blob, which cannot import by a relative path.
// The modules are loaded once a page, so the card's state outlives this component.

export default function mountCard(component) {
  const main = import(new URL("/card/main.js", location.origin).href);
  main.then(({ mount }) => mount(component));
  return () => main.then(({ unmount }) => unmount(component));
}
