// One item, and the questions about it in turn. It follows ui/rating/item_form.cpp.
"use strict";

const SKIP_REASONS = ["I cannot read this language", "I would rather not read this"];

/** @param {Answer} answer */
function recalled(answer) {
  if (answer.skip !== undefined) return "skip";
  if (answer.intruder !== undefined) return String(answer.intruder + 1);
  return answer.interpretable ? "interpretable" : "not interpretable";
}

/**
 * @param {string} text
 * @param {string} key A letter or a digit.
 * @param {() => void} action
 * @returns {Choice}
 */
function keyedChoice(text, key, action) {
  return { text, action, keyName: key, keys: [key.toLowerCase()] };
}

/**
 * @param {() => void} action
 * @param {string[]} otherKeys
 * @returns {Choice}
 */
function backChoice(action, otherKeys = []) {
  const keys = ["ArrowLeft", "Backspace", ...otherKeys];
  return { text: "Back", action, keyName: "←", keys, look: "plain" };
}

class ItemForm {
  /**
   * @param {Packet} packet
   * @param {(answer: Answer) => void} onAnswer
   * @param {() => void} onBack
   */
  constructor(packet, onAnswer, onBack) {
    this.packet = packet;
    this.onAnswer = onAnswer;
    this.onBack = onBack;
    this.board = new PassageBoard((row) => this.clickRow(row));
    this.field = /** @type {HTMLInputElement} */ (byId("field"));
    this.item = packet.items[0];
    /** @type {string[]} */
    this.guesses = [];
    this.rule = "";
    this.reminder = "";
    /** @type {"judge" | "mark" | "guess" | "skip" | "explained"} */
    this.step = "judge";
    /** @type {Choice[]} */
    this.choices = [];
  }

  /**
   * @param {Item} item
   * @param {string[]} guesses
   * @param {Answer} [earlier]
   */
  present(item, guesses, earlier) {
    this.item = item;
    this.guesses = guesses;
    this.rule = (earlier && earlier.rule) || "";
    this.reminder = earlier ? ` You said: ${recalled(earlier)}.` : "";
    this.askToJudge();
  }

  /**
   * Shows the item with no question: only the text, and a way on.
   * @param {string} text
   * @param {() => void} action
   */
  explain(text, action) {
    this.ask("explained", text, [
      { text: "Go on", action, keyName: "Enter", keys: ["Enter", " "], look: "primary" },
    ]);
  }

  focus() {
    this.board.element.focus();
  }

  isTyping() {
    return document.activeElement === this.field;
  }

  /**
   * Returns whether the key meant anything.
   * @param {string} key
   */
  press(key) {
    if (this.isTyping()) {
      if (key === "Escape") this.focus();
      if (key === "Enter") this.submitField();
      return key === "Escape" || key === "Enter";
    }
    if (key === "r" && !this.field.hidden) {
      this.field.focus();
      return true;
    }
    const choice = this.choices.find(({ keys = [] }) => keys.includes(key));
    if (choice) choice.action();
    return choice !== undefined;
  }

  /**
   * @param {ItemForm["step"]} step
   * @param {string} question
   * @param {Choice[]} choices
   * @param {{name: string, hint: string, text: string}} [field]
   */
  ask(step, question, choices, field) {
    this.step = step;
    this.choices = choices;
    this.focus();
    byId("question").textContent = question;
    byId("choices").replaceChildren(...choices.map(makeButton));
    this.field.hidden = !field;
    if (!field) return;
    this.field.setAttribute("aria-label", field.name);
    this.field.placeholder = field.hint;
    this.field.value = field.text;
  }

  askToJudge() {
    /** @type {Choice[]} */
    const choices = [
      backChoice(this.onBack),
      { ...keyedChoice("Skip", "S", () => this.askWhySkipped()), look: "plain" },
    ];
    if (this.packet.task === "intruder") {
      const numbers = this.item.snippets.map((_, i) => String(i + 1));
      numbers.forEach((text, i) => {
        choices.push({ text, keys: [text], action: () => this.clickRow(i) });
      });
      this.board.show(this.item.snippets, numbers);
      const question = "Which snippet does not belong? Press its number, or click it.";
      this.ask("judge", question + this.reminder, choices);
      return;
    }
    const action = () => this.board.toggleAll();
    choices.unshift({ text: "More text", action, keyName: "Space", keys: [" "], look: "plain" });
    choices.push(keyedChoice("Not interpretable", "N", () => this.judge(false)));
    choices.push(keyedChoice("Interpretable", "Y", () => this.judge(true)));
    this.board.show(this.item.snippets);
    const question = "Does one rule explain at least 80% of the strongest firings?";
    const hint = "Press R to type the rule, and then Enter to answer “interpretable”.";
    this.ask("judge", question + this.reminder, choices, { name: "Rule", hint, text: this.rule });
  }

  /** @param {boolean} interpretable */
  judge(interpretable) {
    this.rule = this.typedText();
    /** @type {Answer} */
    const answer = { id: this.item.id, interpretable };
    if (this.rule) answer.rule = this.rule;
    if (!interpretable || this.item.examples.length === 0) {
      this.askToGuess(answer);
    } else if (this.rule) {
      this.board.show(this.item.examples);
      this.askToMark(answer, []);
    } else {
      byId("question").textContent = "State the rule in words, then press Enter.";
      this.field.focus();
    }
  }

  /**
   * @param {Answer} answer
   * @param {boolean[]} fits The marks so far.
   */
  askToMark(answer, fits) {
    const count = this.item.examples.length;
    this.board.annotate([...fits.map((mark) => (mark ? "✓" : "✗")), "→"], fits.length);
    if (fits.length === count) {
      this.askToGuess({ ...answer, fits });
      return;
    }
    const undo = () => {
      if (fits.length === 0) this.askToJudge();
      else this.askToMark(answer, fits.slice(0, -1));
    };
    const question = `Does the marked token fit your rule: “${this.rule}”?`;
    this.ask("mark", `${fits.length + 1} of ${count}. ${question}`, [
      backChoice(undo, ["ArrowUp"]),
      keyedChoice("Does not fit", "N", () => this.askToMark(answer, [...fits, false])),
      keyedChoice("Fits", "Y", () => this.askToMark(answer, [...fits, true])),
    ]);
  }

  /** @param {Answer} answer */
  askToGuess(answer) {
    if (this.guesses.length === 0) {
      this.onAnswer(answer);
      return;
    }
    const guesses = ["", ...this.guesses].map((guess, i) => {
      const action = () => this.onAnswer({ ...answer, guess });
      return keyedChoice(guess || "Don't know", i <= 9 ? String(i) : "", action);
    });
    const back = backChoice(() => this.askToJudge());
    this.ask("guess", this.packet.guess_question, [back, ...guesses]);
  }

  askWhySkipped() {
    if (!this.field.hidden) this.rule = this.typedText();
    const back = { ...backChoice(() => this.askToJudge(), ["Escape"]), keyName: "Esc" };
    const reasons = SKIP_REASONS.map((skip, i) => {
      return keyedChoice(skip, String(i + 1), () => this.onAnswer({ id: this.item.id, skip }));
    });
    this.ask("skip", "Why skip it? If you only see no rule, answer instead.", [back, ...reasons], {
      name: "Reason",
      hint: "Press R to type another reason, and then Enter to skip.",
      text: "",
    });
  }

  /** The field's limit can cut a character in half, and half of one is not valid in a file. */
  typedText() {
    return this.field.value.replace(/\p{Surrogate}/gu, "").trim();
  }

  submitField() {
    const text = this.typedText();
    if (!text) this.focus();
    else if (this.step === "judge") this.judge(true);
    else this.onAnswer({ id: this.item.id, skip: text });
  }

  /** @param {number} row */
  clickRow(row) {
    if (this.packet.task === "intruder" && this.step === "judge") {
      this.askToGuess({ id: this.item.id, intruder: row });
    } else {
      this.board.toggle(row);
    }
  }
}
