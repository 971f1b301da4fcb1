// A pool-mode processor that does nothing. It has nothing else to attend to, so it blocks to read.
'use strict';

const fs = require('node:fs');

const send = (message) => fs.writeSync(4, `${JSON.stringify(message)}\n`);
const buffer = Buffer.allocUnsafe(64 * 1024);

send({ type: 'ready' });
for (let length, begun = ''; (length = fs.readSync(3, buffer)) > 0; ) {
  const lines = (begun + buffer.toString('latin1', 0, length)).split('\n');
  begun = lines.pop();
  for (const { type, id } of lines.map((line) => JSON.parse(line))) {
    if (type === 'job') send({ type: 'done', id, result: null });
  }
}
