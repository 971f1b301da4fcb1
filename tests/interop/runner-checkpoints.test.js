// A checkpoint that a handler saves reaches its next attempt, in every runner.
'use strict';

const assert = require('node:assert/strict');
const { topic } = require('./harness');
const { LANGUAGES, reference } = require('./languages');

const node = { options: { runner: 'node' }, handler: reference('reference.cjs') };

topic('checkpoints in a runner', (test) => {
  for (const [language, { options, handler }] of Object.entries({ node, ...LANGUAGES })) {
    test(`${language} hands one to the next attempt`, { majors: [6] }, async (rig) => {
      const data = { page: 7, seen: [], text: 'é' };
      const added = await rig.queue.add('resume', data, { attempts: 2, backoff: 1 });
      rig.run([handler], options);
      const job = await rig.reaches(added, 'completed');
      assert.deepEqual([job.returnvalue, job.attemptsMade], [data, 2]);
    });
  }
});
