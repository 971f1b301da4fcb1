// BullMQ's sandboxed worker with its default settings. Arguments: socket, queue, processes.
'use strict';

const path = require('node:path');
const { Worker } = require('bullmq');

const [socket, queue, processes] = process.argv.slice(2);
const worker = new Worker(queue, path.join(__dirname, 'noop-sandboxed.js'), {
  connection: { path: socket },
  concurrency: Number(processes),
});
process.on('SIGTERM', () => worker.close().then(() => process.exit(0)));
