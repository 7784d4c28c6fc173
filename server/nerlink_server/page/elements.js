// Makes elements. Every string goes in as a text node, and never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export function classed(className, tag, ...children) {
  return Object.assign(element(tag, ...children), { className });
}

// `ariaLabel` tells apart the buttons of a list, which all read the same.
export function actionButton(text, onclick, ariaLabel = null) {
  return Object.assign(classed("action", "button", text), { type: "button", onclick, ariaLabel });
}
