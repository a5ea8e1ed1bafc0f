// The time that a rater is at an item, counted as in ui/rating/active_clock.h.
"use strict";

/** With no key or pointer for this long, the rater is taken to have left. */
const IDLE_SECONDS = 300;

class ActiveClock {
  constructor() {
    this.seconds = 0;
    this.idle = 0;
    this.lastTick = performance.now();
  }

  restart() {
    this.seconds = 0;
    this.idle = 0;
    this.lastTick = performance.now();
  }

  noteInput() {
    this.idle = 0;
  }

  /**
   * One tick counts for two seconds at most, so a suspended machine adds nothing.
   * @param {boolean} isAttending
   */
  tick(isAttending) {
    const now = performance.now();
    const step = Math.min((now - this.lastTick) / 1000, 2);
    this.lastTick = now;
    this.idle += step;
    if (isAttending && this.idle <= IDLE_SECONDS) this.seconds += step;
  }
}
