// A BullMQ worker. Its argument is JSON: the queue, the processor file, and the Worker's options.
'use strict';

const { Worker } = require('bullmq');

const { queue, file, inProcess, ...options } = JSON.parse(process.argv[2]);
const worker = new Worker(queue, inProcess ? require(file) : file, options);
process.on('SIGTERM', () => worker.close().then(() => process.exit(0)));
