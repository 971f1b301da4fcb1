// A pool-mode processor that does nothing. With --no-id, its outcomes do not name their job.
'use strict';

const fs = require('node:fs');
const net = require('node:net');
const readline = require('node:readline');

const sendsId = !process.argv.includes('--no-id');
const send = (message) => fs.writeSync(4, `${JSON.stringify(message)}\n`);

const input = new net.Socket({ fd: 3, writable: false });
readline.createInterface({ input }).on('line', (line) => {
  const { type, id } = JSON.parse(line);
  if (type === 'job') send({ type: 'done', id: sendsId ? id : undefined, result: null });
});
send({ type: 'ready' });
