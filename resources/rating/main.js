// Starts the page, and connects it to the browser's events.
"use strict";

/** @param {RatingPage} page */
function connectButtons(page) {
  /** @type {[string, () => void][]} */
  const actions = [
    ["pause", () => page.pause()],
    ["download", () => page.download()],
    ["warning-download", () => page.download()],
    ["theme", toggleTheme],
  ];
  for (const [id, action] of actions) {
    // A click leaves the focus where it was, so that Space does not press the button again.
    byId(id).addEventListener("mousedown", (event) => event.preventDefault());
    byId(id).addEventListener("click", action);
  }

  const picker = /** @type {HTMLInputElement} */ (byId("file"));
  picker.addEventListener("change", () => {
    const file = picker.files && picker.files[0];
    picker.value = "";
    if (file) page.load(file);
  });
}

/** @param {RatingPage} page */
function connectWindow(page) {
  addEventListener("keydown", (event) => {
    if (page.handleKey(event)) event.preventDefault();
  });
  addEventListener("click", (event) => page.isSaving && event.stopPropagation(), { capture: true });
  for (const input of ["keydown", "pointermove", "pointerdown", "wheel"]) {
    addEventListener(input, () => page.clock.noteInput(), { passive: true });
  }
  // Another tab may have stored answers meanwhile.
  addEventListener("focus", () => page.log.save());
  addEventListener("beforeunload", (event) => {
    if (page.hasUnsafeAnswers()) event.preventDefault();
  });
  setInterval(() => page.tick(), 250);
}

async function start() {
  restoreTheme();
  const page = new RatingPage(JSON.parse(byId("packet").textContent || ""));
  byId("notice-text").replaceChildren();
  await page.log.save();
  connectButtons(page);
  connectWindow(page);
  page.welcome();
}

start();
