// Snippets one to a line, with their marked tokens in a column, so that they can be skimmed.
"use strict";

/**
 * @param {Passage} passage
 * @param {boolean} isWhole
 */
function makeLine(passage, isWhole) {
  const line = makeElement("div", "line");
  const last = isWhole ? passage.texts.length - 1 : passage.last;
  for (let i = isWhole ? 0 : passage.first; i <= last; i += 1) {
    const span = makeElement("span", i === passage.marked ? "marked" : "", passage.texts[i]);
    if (passage.shades[i] !== "0") {
      span.classList.add("shaded");
      span.style.setProperty("--shade", passage.shades[i]);
    }
    line.append(span);
  }
  return line;
}

class PassageBoard {
  /** @param {(row: number) => void} onClick */
  constructor(onClick) {
    this.element = byId("board");
    this.onClick = onClick;
    /** @type {Passage[]} */
    this.passages = [];
    /** @type {Set<number>} The rows that show all their text. */
    this.expanded = new Set();
    /** @type {string[]} */
    this.signs = [];
    this.current = -1;
    new ResizeObserver(() => this.align()).observe(this.element);
  }

  /**
   * @param {Passage[]} passages
   * @param {string[]} signs One for the left of each row.
   */
  show(passages, signs = []) {
    this.passages = passages;
    this.expanded.clear();
    this.annotate(signs, -1);
    this.element.scrollTop = 0;
  }

  /**
   * @param {string[]} signs
   * @param {number} current The row in question, or -1.
   */
  annotate(signs, current) {
    this.signs = signs;
    this.current = current;
    this.draw();
    const row = this.element.children[current];
    if (row) row.scrollIntoView({ block: "nearest" });
  }

  /** Shows all of every snippet, or goes back to one line each. */
  toggleAll() {
    this.expanded = new Set(this.expanded.size === 0 ? this.passages.keys() : []);
    this.draw();
  }

  /** @param {number} row */
  toggle(row) {
    if (!this.expanded.delete(row)) this.expanded.add(row);
    this.draw();
  }

  draw() {
    const rows = this.passages.map((passage, i) => {
      const sign = makeElement("span", "sign", this.signs[i] || "");
      const clip = makeElement("div", "clip", makeLine(passage, this.expanded.has(i)));
      const row = makeElement("div", "row", sign, clip);
      row.classList.toggle("whole", this.expanded.has(i));
      row.classList.toggle("current", i === this.current);
      row.addEventListener("click", () => this.onClick(i));
      return row;
    });
    this.element.replaceChildren(...rows);
    this.align();
  }

  /** Each line is laid out whole and then moved, which keeps right-to-left text in its order. */
  align() {
    /** @type {NodeListOf<HTMLElement>} */
    const marks = this.element.querySelectorAll(".marked");
    const offsets = [...marks].map((mark) => mark.offsetLeft);
    marks.forEach(({ parentElement: line }, i) => {
      if (line) line.style.setProperty("--before", `${offsets[i]}px`);
    });
  }
}
