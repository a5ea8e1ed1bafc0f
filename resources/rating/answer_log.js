// Every answer that the rater has given, oldest first. A correction is a new entry, and no entry
// is ever changed, so a later download extends an earlier one.
"use strict";

/**
 * All of `first`, and then the entries that only `second` has.
 * @param {Answer[]} first
 * @param {Answer[]} second
 */
function joinHistories(first, second) {
  const shared = sharedLength(first, second);
  const known = new Set(first.slice(shared).map(answerText));
  return first.concat(second.slice(shared).filter((answer) => !known.has(answerText(answer))));
}

/** @param {Answer[]} history */
function latestAnswers(history) {
  return new Map(history.map((answer) => [answer.id, answer]));
}

class AnswerLog {
  /**
   * @param {Packet} packet
   * @param {() => void} onChange
   */
  constructor(packet, onChange) {
    this.store = new AnswerStore(packet);
    this.onChange = onChange;
    /** The entries that files hold. They stay in front, since the coordinator may have them. */
    this.start = packet.given;
    this.history = packet.given;
    this.latest = latestAnswers(this.history);
    /** The history as it was when it last reached the disk. */
    this.stored = packet.given;
    /** @type {"" | "full" | "refused"} Why the last attempt to store it failed. */
    this.failure = "";
    this.saving = Promise.resolve();
  }

  /** How many items have their latest answer on disk. */
  savedCount() {
    const stored = latestAnswers(this.stored);
    return [...this.latest.values()].filter((answer) => {
      const kept = stored.get(answer.id);
      return kept && saysTheSame(kept, answer);
    }).length;
  }

  /**
   * Stamps the answer, and waits until it is stored. One that repeats the item's latest answer is
   * left out.
   * @param {Answer} answer
   */
  async record(answer) {
    const standing = this.latest.get(answer.id);
    if (standing && saysTheSame(standing, answer)) return;
    const time = new Date().toISOString().replace(/\.\d+Z$/, "Z");
    this.setHistory([...this.history, { ...answer, time }]);
    await this.save();
  }

  /**
   * Takes in the history of an answers file, and gives the number of entries that were new.
   * @param {Answer[]} answers
   */
  async load(answers) {
    const before = this.history.length;
    this.start = joinHistories(this.start, answers);
    this.setHistory(joinHistories(this.start, this.history));
    const added = this.history.length - before;
    await this.save();
    return added;
  }

  /**
   * Stores the history, and takes in what other tabs have stored. Once the rater has been told that
   * storage fails, it is still tried, but is not waited for.
   */
  async save() {
    this.saving = this.saving.then(() => this.exchange());
    if (this.failure) this.onChange();
    else await this.saving;
  }

  async exchange() {
    try {
      this.stored = await this.store.update((stored) => {
        return joinHistories(joinHistories(this.start, stored), this.history);
      });
      this.setHistory(joinHistories(this.stored, this.history));
      this.failure = "";
    } catch (error) {
      const isFull = error instanceof DOMException && error.name === "QuotaExceededError";
      this.failure = isFull ? "full" : "refused";
    }
    this.onChange();
  }

  /** @param {Answer[]} history */
  setHistory(history) {
    this.history = history;
    this.latest = latestAnswers(history);
  }
}
