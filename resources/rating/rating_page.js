// The way through a packet: the welcome, the practice, the items and the end. It follows
// ui/rating/rating_window.cpp.
"use strict";

class RatingPage {
  /** @param {Packet} packet */
  constructor(packet) {
    this.packet = packet;
    /** @type {AnswerLog} */
    this.log = new AnswerLog(packet, () => drawProgress(packet, this.log));
    this.form = new ItemForm(packet, (answer) => this.take(answer), () => this.goBack());
    this.clock = new ActiveClock();
    /** @type {"item" | "paused" | "notice"} */
    this.screen = "notice";
    /** The places of the item and of the practice item on show, or -1. */
    this.at = -1;
    this.practising = -1;
    /** While an answer is on its way to the disk, keys and clicks do nothing. */
    this.isSaving = false;
    this.downloadedLength = 0;
  }

  /** @param {RatingPage["screen"]} screen */
  switchTo(screen) {
    this.tick();
    this.screen = screen;
    byId("form").hidden = screen !== "item";
    byId("notice").hidden = screen === "item";
    byId("pause").toggleAttribute("disabled", screen !== "item");
    if (screen === "item") this.form.focus();
    this.tick();
  }

  /** @returns {Choice} */
  loadChoice() {
    return { text: "Load answers…", action: () => byId("file").click(), look: "plain" };
  }

  welcome() {
    const { packet, log } = this;
    const left = packet.items.length - log.latest.size;
    if (left === 0) {
      this.finish();
      return;
    }
    const practise = () => this.practise(0);
    const rate = () => this.showNextOpen();
    const isNew = log.latest.size === 0;
    const choices = isNew
      ? [{ text: "Practise first", action: practise }, { text: "Start rating", action: rate }]
      : [{ text: "Go on rating", action: rate }, { text: "Practise", action: practise }];
    const paragraphs = [
      packet.instruction,
      packet.guesses.length > 0 ? packet.guess_notice : "",
      `${paceText(packet, left)} At the end, you download your answers and send them back.`,
      storageText(log),
      keysText(packet),
    ];
    byId("place").textContent = "";
    this.switchTo("notice");
    const title = `${isNew ? "Welcome" : "Welcome back"}, ${packet.rater}`;
    drawNotice(title, paragraphs, [...choices, this.loadChoice()]);
  }

  pause() {
    const { packet, log } = this;
    this.switchTo("paused");
    const paragraphs = [packet.instruction, storageText(log), keysText(packet)];
    const resume = { text: "Resume", action: () => this.switchTo("item") };
    drawNotice("Paused", ["The clock has stopped.", ...paragraphs], [resume, this.loadChoice()]);
  }

  finish() {
    byId("place").textContent = "Done";
    this.switchTo("notice");
    const text =
      "This page sends nothing by itself. Download your answers, and send the coordinator " +
      `${answersFileName(this.packet)}. If you change an answer later, download and send it again.`;
    const last = this.at < 0 ? this.packet.items.length - 1 : this.at;
    drawNotice("Thank you. One step is left.", [text], [
      { text: "Download answers", action: () => this.download() },
      { text: "Look back", action: () => this.showItem(last) },
      this.loadChoice(),
    ]);
  }

  /** @param {number} index */
  practise(index) {
    const { practice } = this.packet;
    if (index === practice.length) {
      const text =
        "From here on your answers count, and there is no feedback. Real neurons are messier: " +
        "trust your reading.";
      this.switchTo("notice");
      drawNotice("That was the practice", [text], [
        { text: "Start rating", action: () => this.showNextOpen() },
      ]);
      return;
    }
    this.practising = index;
    byId("place").textContent = `Practice ${index + 1} of ${practice.length}`;
    this.clock.restart();
    this.switchTo("item");
    this.form.present(practice[index].item, []);
  }

  /** @param {number} index */
  showItem(index) {
    const { items, guesses } = this.packet;
    this.practising = -1;
    this.at = index;
    byId("place").textContent = `Item ${grouped(index + 1)} of ${grouped(items.length)}`;
    this.clock.restart();
    this.switchTo("item");
    this.form.present(items[index], guesses, this.log.latest.get(items[index].id));
  }

  showNextOpen() {
    const { items } = this.packet;
    for (let step = 1; step <= items.length; step += 1) {
      const index = (this.at + step) % items.length;
      if (!this.log.latest.has(items[index].id)) {
        this.showItem(index);
        return;
      }
    }
    this.finish();
  }

  /** @param {Answer} answer */
  async take(answer) {
    if (this.practising >= 0) {
      const { expected, lesson } = this.packet.practice[this.practising];
      const isRight = saysTheSame(answer, { ...expected, id: answer.id, rule: answer.rule });
      const verdict = isRight ? "Right. " : "Not quite. ";
      const goOn = () => this.practise(this.practising + 1);
      this.form.explain(answer.skip ? lesson : verdict + lesson, goOn);
      return;
    }
    this.tick();
    this.setSaving(true);
    await this.log.record({ ...answer, seconds: Math.round(this.clock.seconds * 10) / 10 });
    this.setSaving(false);
    this.showNextOpen();
  }

  /** @param {boolean} isSaving */
  setSaving(isSaving) {
    this.isSaving = isSaving;
    document.body.setAttribute("aria-busy", String(isSaving));
  }

  goBack() {
    if (this.practising > 0) this.practise(this.practising - 1);
    else if (this.practising === 0) this.welcome();
    else if (this.at > 0) this.showItem(this.at - 1);
  }

  /** Only an item that has an answer can be passed. */
  goForward() {
    const { items } = this.packet;
    if (this.practising >= 0 || !this.log.latest.has(items[this.at].id)) return;
    if (this.at + 1 < items.length) this.showItem(this.at + 1);
    else this.showNextOpen();
  }

  async download() {
    await this.log.save();
    downloadAnswers(this.packet, this.log.history);
    this.downloadedLength = this.log.history.length;
    const count = counted(this.log.latest.size, "answer");
    showMessage(`Look for ${answersFileName(this.packet)} in your downloads. It holds ${count}.`);
  }

  /** @param {File} file */
  async load(file) {
    try {
      const added = await this.log.load(await readAnswersFile(this.packet, file));
      this.welcome();
      showMessage(added > 0 ? `Loaded ${counted(added, "answer")}.` : "It has no new answers.");
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      showMessage(`Nothing was loaded from ${file.name}. ${message}`, true);
    }
  }

  /** Whether closing the page now would lose an answer. */
  hasUnsafeAnswers() {
    const { history, stored, start } = this.log;
    return history.length > Math.max(stored.length, start.length, this.downloadedLength);
  }

  tick() {
    const isAtItem = this.screen === "item";
    this.clock.tick(isAtItem && document.hasFocus());
    byId("time").textContent = isAtItem ? timerText(this.packet, this.clock.seconds) : "";
  }

  /**
   * Returns whether the browser should leave the key alone.
   * @param {KeyboardEvent} event
   */
  handleKey(event) {
    if (event.ctrlKey || event.altKey || event.metaKey || event.isComposing) return false;
    const key = keyOf(event);
    const isAtItem = this.screen === "item";
    const activates = key === "Enter" || key === " ";
    if (this.isSaving) return activates;
    if (isAtItem && this.form.isTyping()) return !event.repeat && this.form.press(key);
    // A key that is held down must not answer item after item.
    if (event.repeat) return activates;
    if (activates && event.target instanceof HTMLButtonElement) return false;
    if (key === "p" && this.screen !== "notice") {
      if (isAtItem) this.pause();
      else this.switchTo("item");
      return true;
    }
    if (key === "ArrowRight" && isAtItem) {
      this.goForward();
      return true;
    }
    return isAtItem && this.form.press(key);
  }
}
