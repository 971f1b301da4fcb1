// Gives a rig's own Redis a TLS port. The rig's clients stay on its socket.
'use strict';

const { authority, certificate, showing } = require('./certificates');
const { onFreePort } = require('./servers');

const configure = (rig, settings) => rig.redis.config('SET', ...Object.entries(settings).flat());

/** `name` is "tls-port" or "port". */
async function openPort(rig, name) {
  await configure(rig, { bind: '127.0.0.1 -::1' });
  return onFreePort((port) =>
    configure(rig, { [name]: port }).catch((error) => {
      if (!/Unable to listen/.test(error.message)) throw error;
    }),
  );
}

/** Returns the port, and the options with which bullpen reaches it. */
async function serveTls(rig, shown = certificate('DNS:localhost'), settings = {}) {
  await configure(rig, { ...showing(shown), ...settings });
  const port = await openPort(rig, 'tls-port');
  return { port, options: { redis: `rediss://localhost:${port}`, 'tls-ca': authority().cert } };
}

/** Closes every connection but those on the socket. */
async function dropConnections(rig) {
  for (const [, id] of (await rig.redis.client('LIST')).matchAll(/^id=(\d+) addr=[^/]/gm)) {
    await rig.redis.client('KILL', 'ID', id);
  }
}

module.exports = { configure, dropConnections, openPort, serveTls };
