// The node runner with a processor file that was written for Bull.
'use strict';

const assert = require('node:assert/strict');
const { topic } = require('./harness');
const { built } = require('./languages');
const { Piped } = require('./pipes');

const ONCE = { majors: [6] };
const bull = { prefix: 'bull', processedOn: 2, delay: 0 };

function start(rig, processor) {
  const file = rig.file('processor.js', `module.exports = ${processor};\n`);
  return Piped.start(rig, ['node', built('share/bullpen/runners/node/main.cjs'), '', file]);
}

topic('the node runner with Bull', (test) => {
  test('a second parameter is a callback', ONCE, async (rig) => {
    const runner = await start(rig, (job, done) => {
      job.progress(job.progress() + 5);
      if (job.data.error) job.discard();
      setImmediate(done, job.data.error && new Error(job.data.error), job.data.result);
    });
    assert.deepEqual(await runner.job({ bull: { ...bull, progress: 1 }, data: { result: 0 } }), [
      { type: 'progress', value: 6 },
      { type: 'done', result: {} },
    ]);
    const [, { type, error, retry }] = await runner.job({ bull, data: { error: 'no' } });
    assert.deepEqual([type, error, retry], ['fail', 'no', false]);
  });

  test('a job of any format has checkpoints and its encoding', ONCE, async (rig) => {
    const runner = await start(rig, async (job) => {
      await job.saveCheckpoint([job.checkpoint, job.encoding]);
      return job.saveCheckpoint('é'.repeat(32 * 1024)).catch((error) => error.message);
    });
    for (const format of [{}, { bull }]) {
      assert.deepEqual(await runner.job({ ...format, checkpoint: 0, encoding: 'text' }), [
        { type: 'checkpoint', value: [0, 'text'] },
        { type: 'done', result: 'a checkpoint of 65538 bytes is over the limit of 64K' },
      ]);
    }
  });
});
