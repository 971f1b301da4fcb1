'use strict';
// What a processor's error means. Errors are known by name, since they come from the application's
// own copy of BullMQ.

const { inspect } = require('node:util');

/** @typedef {import('./channel.cjs').Message} Message */
/** @typedef {import('./job.cjs').Attempt} Attempt */
/** @typedef {(attemptsMade: number, type: string, error: Error, job: any) => any} Strategy */

const RATE_LIMITED = 'bullmq:rateLimitExceeded';

/**
 * @param {any} thrown anything at all
 * @returns {Error}
 */
function asError(thrown) {
  try {
    if (thrown instanceof Error || (typeof thrown?.message === 'string' && thrown.message)) {
      return thrown;
    }
  } catch {
    // Even looking at it throws, which inspect() can cope with.
  }
  return new Error(typeof thrown === 'string' ? thrown : inspect(thrown));
}

/**
 * @param {Error} error
 * @returns {Message}
 */
function failureOf(error) {
  const failure = { type: 'fail', error: String(error.message || error) };
  return { ...failure, stack: typeof error.stack === 'string' ? error.stack : undefined };
}

/**
 * @param {any} job
 * @param {Error} error
 * @param {Strategy} [strategy]
 * @returns {Promise<{retry?: boolean, retry_ms?: number}>}
 */
async function customBackoff(job, error, strategy) {
  const type = job.opts.backoff?.type;
  const isCustom = type !== undefined && type !== 'fixed' && type !== 'exponential';
  const isLast = job.opts.attempts > 0 && job.attemptsMade + 1 >= job.opts.attempts;
  if (!strategy || !isCustom || isLast) {
    return {};
  }
  try {
    const ms = Number(await strategy(job.attemptsMade + 1, type, error, job));
    return ms === -1 ? { retry: false } : { retry_ms: Math.max(Math.round(ms), 0) || 0 };
  } catch (fault) {
    console.error('the backoff strategy failed, so the backoff setting applies:', fault);
    return {};
  }
}

/**
 * For a job that has not asked to be moved.
 * @param {Attempt} attempt
 * @param {unknown} thrown
 * @param {Strategy} [strategy]
 * @returns {Promise<Message>}
 */
async function outcomeOfError(attempt, thrown, strategy) {
  const error = asError(thrown);
  if (error.message === RATE_LIMITED || error.name === 'RateLimitError') {
    return { type: 'requeue', hold_ms: attempt.holdMs };
  }
  switch (error.name) {
    case 'DelayedError':
      return { type: 'snooze' };
    case 'WaitingError':
      return { type: 'requeue' };
    case 'WaitingChildrenError':
      return { type: 'wait-children' };
    case 'UnrecoverableError':
      return { ...failureOf(error), retry: false };
    default:
      return { ...failureOf(error), ...(await customBackoff(attempt.job, error, strategy)) };
  }
}

module.exports = { outcomeOfError };
