// A packet's answers in the browser's storage.
//
// This is IndexedDB with strict durability, whose transactions end once they are on disk. Browsers
// write localStorage seconds later, so a crash would lose the latest answers.
"use strict";

/** Storage that has not replied by then is taken to have failed. */
const STORAGE_PATIENCE_MS = 15000;

/**
 * The number of entries with which two histories both start.
 * @param {Answer[]} one
 * @param {Answer[]} other
 */
function sharedLength(one, other) {
  const most = Math.min(one.length, other.length);
  let length = 0;
  while (length < most && answerText(one[length]) === answerText(other[length])) length += 1;
  return length;
}

class AnswerStore {
  /** @param {Packet} packet */
  constructor(packet) {
    // Some browsers give all local files one storage, so each packet has its own database.
    this.name = `residua/${packet.study}/${packet.key_hash}/${packet.rater}`;
    /** @type {Promise<IDBDatabase> | undefined} */
    this.database = undefined;
  }

  /**
   * Replaces the stored history with what `change` makes of it, and gives that once it is on disk.
   * No other tab can write in between.
   * @param {(stored: Answer[]) => Answer[]} change
   * @returns {Promise<Answer[]>}
   */
  async update(change) {
    /** @type {Promise<never>} */
    const timeout = new Promise((_, reject) => {
      setTimeout(() => reject(new Error("The storage does not reply")), STORAGE_PATIENCE_MS);
    });
    const write = () => Promise.race([this.write(change), timeout]);
    // A browser may close the connection of a tab that is left alone, so a new one is tried too.
    return write().catch(() => {
      this.database = undefined;
      return write();
    });
  }

  /** @returns {Promise<IDBDatabase>} */
  open() {
    return new Promise((resolve, reject) => {
      const request = indexedDB.open(this.name, 1);
      request.onupgradeneeded = () => {
        request.result.createObjectStore("answers");
        request.result.createObjectStore("notes");
      };
      request.onsuccess = () => {
        request.result.onversionchange = () => request.result.close();
        resolve(request.result);
      };
      request.onerror = () => reject(request.error);
    });
  }

  /**
   * @param {(stored: Answer[]) => Answer[]} change
   * @returns {Promise<Answer[]>}
   */
  async write(change) {
    this.database = this.database || this.open();
    const database = await this.database;
    return new Promise((resolve, reject) => {
      const transaction = database.transaction(["answers", "notes"], "readwrite", {
        durability: "strict",
      });
      transaction.onabort = () => reject(transaction.error);
      // Something is always written, so that a full disk is noticed before the first answer.
      transaction.objectStore("notes").put(new Date().toISOString(), "last used");

      const answers = transaction.objectStore("answers");
      const reading = answers.getAll();
      reading.onsuccess = () => {
        const history = change(reading.result);
        const kept = sharedLength(reading.result, history);
        answers.delete(IDBKeyRange.lowerBound(kept));
        history.slice(kept).forEach((answer, i) => answers.put(answer, kept + i));
        transaction.oncomplete = () => resolve(history);
      };
    });
  }
}
