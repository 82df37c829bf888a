/** Building elements. Strings become text nodes, so nothing from a table is ever read as markup. */

export const byId = (id) => document.getElementById(id);

/** `element("td.name", { title: "…" }, "text", child)`. Keys that start with "--" set CSS variables. */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) node.style.setProperty(key, value);
    else node.setAttribute(key, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Wire a "Show all" button. The result cuts a list to `limit` until the button has been pressed. */
export function showMore(button, limit, redraw) {
  let most = limit;
  button.addEventListener("click", () => {
    most = Infinity;
    redraw();
  });
  return (items) => {
    button.hidden = items.length <= most;
    button.textContent = `Show all ${items.length.toLocaleString("en")}`;
    return items.slice(0, most);
  };
}
