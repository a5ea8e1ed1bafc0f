// Finding and making elements. Text is only ever set as text, never as markup.
"use strict";

/**
 * @typedef {object} Choice A button, and the keys that do the same.
 * @property {string} text
 * @property {() => void} action
 * @property {string[]} [keys] As `keyOf` names them.
 * @property {string} [keyName] Shown after the text.
 * @property {"plain" | "primary"} [look]
 */

/** @param {string} id */
function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no element "${id}"`);
  return element;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function makeElement(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @param {Choice} choice */
function makeButton(choice) {
  const button = makeElement("button", choice.look || "", makeElement("bdi", "", choice.text));
  if (choice.keyName) button.append(" ", makeElement("kbd", "", `(${choice.keyName})`));
  button.addEventListener("click", () => choice.action());
  return button;
}

/**
 * The key's name, with letters in lower case. Digits, and the letters of a keyboard that is not
 * Latin, go by their place on the keyboard.
 * @param {KeyboardEvent} event
 */
function keyOf(event) {
  if (/^[a-z0-9]$/i.test(event.key)) return event.key.toLowerCase();
  const place = /^(?:Digit(\d)|Key([A-Z]))$/.exec(event.code);
  return place ? (place[1] || place[2]).toLowerCase() : event.key;
}

/** @param {number} count */
function grouped(count) {
  return count.toLocaleString("en");
}

/**
 * "1 item", "1,024 items".
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}
