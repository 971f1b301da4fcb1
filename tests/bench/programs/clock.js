// A BullMQ processor that returns when it began, in nanoseconds of the monotonic clock.
'use strict';

module.exports = async () => String(process.hrtime.bigint());
