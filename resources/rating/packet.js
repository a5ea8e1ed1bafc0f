// The data that engine/study/web_packet.cpp puts in the page, and the rules for an answer.
"use strict";

/**
 * @typedef {object} Passage
 * @property {string[]} texts
 * @property {string} shades A digit from 0 to 6 for each text.
 * @property {number} marked
 * @property {number} first With `last`, the texts that are shown until the rater asks for more.
 * @property {number} last
 */

/** @typedef {{id: string, snippets: Passage[], examples: Passage[]}} Item */
/** @typedef {{item: Item, expected: Answer, lesson: string}} Practice */

/**
 * @typedef {object} Answer
 * @property {string} id
 * @property {boolean} [interpretable]
 * @property {string} [rule]
 * @property {boolean[]} [fits]
 * @property {number} [intruder] From 0.
 * @property {string} [skip] The reason.
 * @property {string} [guess] An arm's label; empty for "don't know".
 * @property {string} [by] What answered, if it was not a person.
 * @property {number} [seconds] Of active time.
 * @property {string} [time]
 */

/**
 * @typedef {object} Packet
 * @property {string} study
 * @property {string} key_hash
 * @property {string} rater
 * @property {"rating" | "spectrum" | "intruder"} task
 * @property {number} guide_seconds
 * @property {string[]} guesses
 * @property {string} instruction
 * @property {string} guess_notice
 * @property {string} guess_question
 * @property {Item[]} items
 * @property {Practice[]} practice
 * @property {Answer[]} given The answers that the coordinator has already, oldest first.
 */

/** The type of each key that an answer may have. */
const ANSWER_TYPES = new Map([
  ["id", "string"],
  ["interpretable", "boolean"],
  ["rule", "string"],
  ["fits", "object"],
  ["intruder", "number"],
  ["skip", "string"],
  ["guess", "string"],
  ["by", "string"],
  ["seconds", "number"],
  ["time", "string"],
]);

/**
 * JSON with the keys in a fixed order, so that equal answers have equal text.
 * @param {Answer} answer
 */
function answerText(answer) {
  return JSON.stringify(answer, [...ANSWER_TYPES.keys()]);
}

/**
 * Whether two answers agree, whenever they were given and however long they took.
 * @param {Answer} one
 * @param {Answer} other
 */
function saysTheSame(one, other) {
  const untimed = { seconds: undefined, time: undefined };
  return answerText({ ...one, ...untimed }) === answerText({ ...other, ...untimed });
}

/**
 * Whether a study would take this as an answer. It follows `fault_in`, in engine/study/item.cpp.
 * @param {Answer} answer
 * @param {Packet} packet
 */
function isValidAnswer(answer, packet) {
  const isTyped = Object.entries(answer).every(([key, value]) => {
    return value !== null && typeof value === ANSWER_TYPES.get(key);
  });
  const item = packet.items.find(({ id }) => id === answer.id);
  if (!isTyped || !item) return false;

  const { interpretable, intruder, skip, rule = "", fits = [], guess = "", seconds = 0 } = answer;
  if (!Array.isArray(fits) || fits.some((mark) => typeof mark !== "boolean")) return false;
  if (seconds < 0 || (guess !== "" && !packet.guesses.includes(guess))) return false;
  if (skip !== undefined) {
    const isAnswered = interpretable !== undefined || intruder !== undefined || fits.length > 0;
    return skip.trim() !== "" && !isAnswered;
  }
  if (packet.task === "intruder") {
    return interpretable === undefined && intruder !== undefined && intruder in item.snippets;
  }
  if (interpretable === undefined || intruder !== undefined) return false;
  const marks = interpretable ? item.examples.length : 0;
  return fits.length === marks && (marks === 0 || rule.trim() !== "");
}
