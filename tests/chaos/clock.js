// Every time in the harness is in milliseconds of CLOCK_MONOTONIC, as in the jobs' records.
'use strict';

const now = () => Number(process.hrtime.bigint()) / 1e6;

/** What to add to a time since the epoch. Being preempted can only make a sample larger. */
function wallOffset() {
  return Math.min(...[1, 2, 3].map(() => -Date.now() + now()));
}

module.exports = { now, wallOffset };
