'use strict';
// Runs a BullMQ or Bull processor file as a bullpen pool processor.
// Started as: node main.cjs PRELOAD PROCESSOR [ARGUMENT...], where PRELOAD may be empty.

const { writeSync } = require('node:fs');
const { pathToFileURL } = require('node:url');
const { inspect } = require('node:util');
const { abort } = require('./abort.cjs');
const { callBullProcessor } = require('./bull.cjs');
const { listen, send, sendDone } = require('./channel.cjs');
const { Attempt } = require('./job.cjs');
const { checkMayComplete, outcomeOfError } = require('./outcome.cjs');

/** @typedef {import('./channel.cjs').Message} Message */
/** @typedef {(job: any, token: string | undefined, signal: AbortSignal) => unknown} Processor */
/**
 * @typedef {object} Hooks what a preload file may export
 * @property {(job: any, run: () => Promise<unknown>) => unknown} [wrap]
 * @property {import('./outcome.cjs').Strategy} [backoffStrategy]
 * @property {() => unknown} [close]
 */

/** @type {Attempt | undefined} */
let current;
/** @type {Hooks} */
let hooks = {};

/**
 * A file's exports, then its default export, then that one's: a transpiler adds a layer.
 * @param {string} path
 * @returns {Promise<any[]>}
 */
async function layersOf(path) {
  const exported = await import(pathToFileURL(path).href);
  return [exported, exported.default, exported.default?.default];
}

/**
 * @param {string} path
 * @returns {Promise<Processor>}
 */
async function loadProcessor(path) {
  const processor = (await layersOf(path)).reverse().find((layer) => typeof layer === 'function');
  if (!processor) {
    throw new Error(`${path} exports no function: write "module.exports =" or "export default"`);
  }
  return processor;
}

/**
 * @param {string} path
 * @returns {Promise<Hooks>}
 */
async function loadHooks(path) {
  const layers = await layersOf(path);
  const find = (/** @type {string} */ name) => {
    const holder = layers.find((layer) => layer?.[name] !== undefined);
    if (holder && typeof holder[name] !== 'function') {
      throw new Error(`${path} exports a "${name}" that is not a function`);
    }
    return holder?.[name].bind(holder);
  };
  return { wrap: find('wrap'), backoffStrategy: find('backoffStrategy'), close: find('close') };
}

/**
 * Sends the outcome, unless the attempt has one.
 * @param {Attempt} attempt
 * @param {Message} outcome
 */
function conclude(attempt, outcome) {
  if (!attempt.over) {
    send({ ...(attempt.move?.() ?? outcome), id: attempt.id });
    attempt.over = true;
  }
}

/**
 * @param {Processor} processor
 * @param {Attempt} attempt
 * @param {Message} message
 */
function call(processor, attempt, message) {
  return message.bull
    ? callBullProcessor(processor, attempt.job)
    : processor(attempt.job, message.bullmq?.token, attempt.signal);
}

/**
 * @param {Processor} processor
 * @param {Message} message
 */
async function work(processor, message) {
  const attempt = (current = new Attempt(message));
  try {
    const result = await (hooks.wrap
      ? hooks.wrap(attempt.job, async () => call(processor, attempt, message))
      : call(processor, attempt, message));
    if (hooks.backoffStrategy) {
      await checkMayComplete(attempt);
    }
    if (attempt.move) {
      conclude(attempt, attempt.move());
    } else if (!attempt.over) {
      sendDone(attempt.id, result);
      attempt.over = true;
    }
  } catch (thrown) {
    conclude(attempt, await outcomeOfError(attempt, thrown, hooks.backoffStrategy));
  }
}

async function leave() {
  await hooks.close?.();
  process.exit(0);
}

/**
 * Nothing in the process can be trusted now. If a job is running, it fails with this error. The
 * exit follows in the same tick, so that the next job is left unread, and so uncharged.
 * @param {unknown} thrown
 */
async function crash(thrown) {
  const attempt = current;
  try {
    if (attempt && !attempt.over) {
      conclude(attempt, await outcomeOfError(attempt, thrown, hooks.backoffStrategy));
    } else {
      writeSync(2, `${inspect(thrown)}\n`);
    }
  } finally {
    process.exit(1);
  }
}

/**
 * Where an ES module's syntax is wrong is not in the error's stack. Only Node's own report of an
 * uncaught error shows it.
 * @param {unknown} thrown
 */
function failToLoad(thrown) {
  if (thrown instanceof SyntaxError) {
    process.removeAllListeners('uncaughtException');
    process.nextTick(() => {
      throw thrown;
    });
  } else {
    crash(thrown);
  }
}

/**
 * When a pipe is full, Node keeps the rest for later. The outcome would overtake it, and it would
 * go into the next job's log or be lost at the exit.
 */
function printAtOnce() {
  for (const stream of [process.stdout, process.stderr]) {
    /** @type {any} */ (stream)._handle?.setBlocking?.(true);
  }
}

async function main() {
  // Its own arguments then start at argv[2]. argv[1] stays ours, so that a file which does
  // something else when it is run by itself does not take this for that.
  const [preload, path] = process.argv.splice(2, 2);
  process.on('uncaughtException', crash);
  printAtOnce();
  hooks = preload ? await loadHooks(preload) : {};
  const processor = await loadProcessor(path);

  listen(
    (message) => {
      if (message.type === 'job') {
        work(processor, message).catch(crash);
      } else if (current && !current.over && message.id === current.id) {
        if (message.type === 'reply') {
          current.hear(message);
        } else if (message.type === 'cancel') {
          abort(message.reason);
        }
      }
    },
    () => leave().catch(crash),
  );
  send({ type: 'ready' });
}

main().catch(failToLoad);
