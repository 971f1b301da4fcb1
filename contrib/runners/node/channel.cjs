'use strict';
// The pipes to the supervisor: a line of JSON for each message, in on 3 and out on 4.

const fs = require('node:fs');
const net = require('node:net');

/** @typedef {{type: string, [field: string]: any}} Message */

// A processor may replace these, as tracing libraries and test doubles do.
const { writeSync } = fs;
const { parse, stringify } = JSON;

/**
 * Writes at once, so that a job which never yields can still report. Throws, with nothing written,
 * if the message cannot be made into JSON.
 * @param {Message} message
 */
function send(message) {
  const line = Buffer.from(`${stringify(message)}\n`);
  for (let sent = 0; sent < line.length; ) {
    sent += writeSync(4, line, sent);
  }
}

/**
 * @param {(message: Message) => void} onMessage
 * @param {() => void} onEnd
 */
function listen(onMessage, onEnd) {
  const input = new net.Socket({ fd: 3, readable: true, writable: false });
  let begun = '';
  input.setEncoding('utf8');
  input.on('end', onEnd);
  input.on('data', (/** @type {string} */ text) => {
    let start = 0;
    for (let end; (end = text.indexOf('\n', start)) >= 0; start = end + 1) {
      const line = begun + text.slice(start, end);
      begun = '';
      onMessage(parse(line));
    }
    begun += text.slice(start);
  });
}

module.exports = { listen, send };
