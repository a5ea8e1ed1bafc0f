// The screens between items, and their words.
"use strict";

/**
 * The first choice has the focus.
 * @param {string} title
 * @param {string[]} paragraphs Those that are empty are left out.
 * @param {Choice[]} choices
 */
function drawNotice(title, paragraphs, choices) {
  byId("notice-title").textContent = title;
  const texts = paragraphs.flatMap((text) => text.split(/\n\s*\n/)).filter((text) => text.trim());
  byId("notice-text").replaceChildren(...texts.map((text) => makeElement("p", "", text)));
  byId("notice-message").hidden = true;
  const buttons = choices.map(makeButton);
  buttons[0].classList.add("primary");
  byId("notice-buttons").replaceChildren(...buttons);
  byId("notice").scrollTop = 0;
  buttons[0].focus({ preventScroll: true });
}

/**
 * Says on the notice how something went.
 * @param {string} text
 * @param {boolean} isRefusal
 */
function showMessage(text, isRefusal = false) {
  const message = byId("notice-message");
  message.textContent = text;
  message.classList.toggle("refusal", isRefusal);
  message.hidden = false;
  message.scrollIntoView({ block: "nearest" });
}

/** @param {Packet} packet */
function keysText(packet) {
  const answering =
    packet.task === "intruder"
      ? "Press 1 to 5 to answer."
      : "Y is interpretable and N is not. R types the rule, and Enter then answers yes. " +
        "Space, or a click, shows more text.";
  return `${answering} S skips, ← goes back, → goes forward again, and P pauses.`;
}

/**
 * @param {Packet} packet
 * @param {number} left The number of items that have no answer.
 */
function paceText(packet, left) {
  const seconds = packet.guide_seconds;
  const guide = seconds % 60 === 0 ? counted(seconds / 60, "minute") : counted(seconds, "second");
  return (
    `You have ${counted(left, "item")} to go. ` +
    `Aim for no more than about ${guide} each; nothing will cut you off.`
  );
}

/**
 * A page cannot tell that its window is private, so the rater is always told of that.
 * @param {AnswerLog} log
 */
function storageText(log) {
  if (log.failure) return "";
  return (
    "Every answer is saved in this browser at once. You can close the page, and go on later by " +
    "opening this file from the same place. A private window forgets everything when it closes, " +
    "so in one, download your answers first."
  );
}

/** @param {AnswerLog} log */
function warningText(log) {
  const cause =
    log.failure === "full"
      ? "This browser has no room to save your answers."
      : "This browser does not let the page save your answers.";
  return (
    `${cause} You can go on, but download them before you close or reload the page. ` +
    "Next time, choose “Load answers”."
  );
}
