// A distant Redis, for which a step waits a moment for the jobs that the last one brought.
'use strict';

const assert = require('node:assert/strict');
const { farther } = require('../bench/redis');
const { topic, untilEqual } = require('./harness');

topic('a distant Redis', (test) => {
  test('a job that runs on holds up no other, and a stop records them all', async (rig) => {
    const jobs = await rig.queue.addBulk(Array(120).fill({ name: 'job', data: {} }));
    const redis = (await farther(rig, 4000)).url;
    let slow;
    const supervisor = await rig.serve({ redis, concurrency: 4, 'log-level': 'warn' }, (run) => {
      if (run.id === jobs[20].id) slow = run;
      else run.done();
    });
    await untilEqual(() => rig.queue.getCompletedCount(), jobs.length - 1);
    supervisor.process.kill('SIGTERM');
    slow.done();
    await untilEqual(() => supervisor.process.exitCode, 0);
    assert.equal(await rig.queue.getCompletedCount(), jobs.length);
    assert.equal(rig.runs.length, jobs.length);
  });
});
