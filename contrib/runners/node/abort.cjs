'use strict';
// The signal that tells a job to stop. Making one costs more than a small job, so one that nobody
// listens to serves again. A process is replaced once it has been aborted.

const { getEventListeners } = require('node:events');

// In case a use leaves a trace that isInUse() cannot see.
const USES_MAX = 100;

let controller = new AbortController();
let { signal } = controller;
let uses = 0;
const FRESH_KEYS = Reflect.ownKeys(signal).length;

// AbortSignal.any() adds a property to its sources, and no listener.
const isInUse = () =>
  getEventListeners(signal, 'abort').length > 0 || Reflect.ownKeys(signal).length > FRESH_KEYS;

function signalForNextJob() {
  if (++uses > USES_MAX || isInUse()) {
    controller = new AbortController();
    ({ signal } = controller);
    uses = 0;
  }
  return signal;
}

/** @param {unknown} reason */
function abort(reason) {
  uses = USES_MAX;
  controller.abort(reason);
}

module.exports = { abort, signalForNextJob };
