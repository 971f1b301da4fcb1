// A BullMQ processor that does nothing.
'use strict';

module.exports = async () => null;
