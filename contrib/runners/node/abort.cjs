'use strict';
// The signal that tells a job to stop. Making one costs more than a small job, so one that nobody
// listens to serves again. A process is replaced once it has been aborted.

const { getEventListeners } = require('node:events');

// AbortSignal.any() leaves a trace in its sources, and no listener.
const USES_MAX = 100;

let controller = new AbortController();
let { signal } = controller;
let uses = 0;

function signalForNextJob() {
  if (++uses > USES_MAX || getEventListeners(signal, 'abort').length > 0) {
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
