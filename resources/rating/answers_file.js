// The file that a rater sends back. `read_web_answers` in engine/study/web_packet.cpp reads it.
"use strict";

const ANSWERS_FORMAT_VERSION = 1;
const MOST_ANSWER_BYTES = 100e6;

/** @param {Packet} packet */
function answersFileName(packet) {
  return `${packet.rater.replace(/[^\p{L}\p{M}\p{N}_-]+/gu, "_")}.answers.json`;
}

/**
 * @param {Packet} packet
 * @param {Answer[]} answers
 */
function downloadAnswers(packet, answers) {
  const cover = JSON.stringify({
    residua: "answers",
    format_version: ANSWERS_FORMAT_VERSION,
    study: packet.study,
    key_hash: packet.key_hash,
    rater: packet.rater,
  });
  // Each answer has a line of its own.
  const text = `${cover.slice(0, -1)},"answers":[\n${answers.map(answerText).join(",\n")}\n]}\n`;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = answersFileName(packet);
  link.click();
}

/**
 * Throws an error that tells the rater why, unless the file holds answers to this packet.
 * @param {Packet} packet
 * @param {File} file
 * @returns {Promise<Answer[]>}
 */
async function readAnswersFile(packet, file) {
  const notAnswers = new Error(
    `It is not a whole file of answers. Look for one named like ${answersFileName(packet)}.`,
  );
  if (file.size > MOST_ANSWER_BYTES) throw notAnswers;
  let json;
  try {
    json = JSON.parse(await file.text());
  } catch {
    throw notAnswers;
  }
  if (!json || json.residua !== "answers") throw notAnswers;
  if (json.format_version > ANSWERS_FORMAT_VERSION) {
    throw new Error("It comes from a newer page. Ask the coordinator for that page.");
  }
  if (json.study !== packet.study || json.key_hash !== packet.key_hash) {
    throw new Error("Its answers belong to another study.");
  }
  if (json.rater !== packet.rater) throw new Error("Its answers are another rater's.");
  if (!Array.isArray(json.answers)) throw notAnswers;

  /** @type {Answer[]} */
  const answers = json.answers;
  const faulty = answers.findIndex((answer) => !answer || !isValidAnswer(answer, packet));
  if (faulty >= 0) throw new Error(`Its answer ${faulty + 1} does not suit this packet.`);
  return answers;
}
