// The progress, the count of saved answers, the timer and the theme; and the warning beneath them.
"use strict";

const THEME_KEY = "residua/theme";

/**
 * @param {Packet} packet
 * @param {AnswerLog} log
 */
function drawProgress(packet, log) {
  const progress = /** @type {HTMLProgressElement} */ (byId("progress"));
  progress.max = packet.items.length;
  progress.value = log.latest.size;

  const saved = log.savedCount();
  const unsaved = log.failure ? log.latest.size - saved : 0;
  const notSaved = unsaved > 0 ? `, ${grouped(unsaved)} not saved` : "";
  byId("saved").textContent = `${grouped(saved)} saved${notSaved}`;
  byId("saved").classList.toggle("unsafe", unsaved > 0);
  byId("download").toggleAttribute("disabled", log.history.length === 0);
  byId("warning-download").toggleAttribute("disabled", log.history.length === 0);
  byId("warning").hidden = !log.failure;
  const warning = log.failure ? warningText(log) : "";
  // A screen reader would read it out again each time that it was set.
  if (byId("warning-text").textContent !== warning) byId("warning-text").textContent = warning;
}

/**
 * @param {Packet} packet
 * @param {number} seconds
 */
function timerText(packet, seconds) {
  const whole = Math.floor(seconds);
  const hint = whole >= packet.guide_seconds ? "A first impression will do · " : "";
  return `${hint}${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

/** The system's theme, unless the rater has chosen one. */
function restoreTheme() {
  let theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  try {
    theme = localStorage.getItem(THEME_KEY) || theme;
  } catch {
    // Without storage, there is no earlier choice.
  }
  document.documentElement.classList.toggle("dark", theme === "dark");
}

function toggleTheme() {
  const isDark = document.documentElement.classList.toggle("dark");
  try {
    localStorage.setItem(THEME_KEY, isDark ? "dark" : "light");
  } catch {
    // Without storage, the choice lasts until the page is closed.
  }
}
