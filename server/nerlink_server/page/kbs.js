// Lets the user choose among a server's KBs, and put them in order.

import { actionButton, byId, element } from "./elements.js";

let usual = [];

export function offerKbs(names, defaults) {
  byId("kb-field").hidden = names.length < 2;
  usual = defaults?.length ? defaults : names.slice(0, 1);
  byId("kbs").replaceChildren(...[...new Set([...usual, ...names])].map((name) => item(name, usual.includes(name))));
}

function tickedKbs() {
  return [...byId("kbs").querySelectorAll(":checked")].map((box) => box.value);
}

// Undefined leaves the choice to the server.
export function chosenKbs() {
  return JSON.stringify(tickedKbs()) === JSON.stringify(usual) ? undefined : tickedKbs();
}

function item(name, checked) {
  const box = Object.assign(element("input"), { type: "checkbox", value: name, checked });
  const made = element("li", element("label", box, name), actionButton("←", moveForward, `Ask ${name} earlier`));

  function moveForward() {
    made.previousElementSibling.before(made);
    box.focus();
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }

  return made;
}
