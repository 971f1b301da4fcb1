// What the faults hit: a Redis, our supervisors and the format's own worker, each behind a link.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { Family } = require('./family');
const { Ledger } = require('./ledger');
const { Link } = require('./link');
const { LOCK_MS, PEER } = require('./plan');
const { Server } = require('./server');
const { Supervisor } = require('./supervisor');

const SUPERVISORS = [
  { name: 'pool1', mode: 'pool', concurrency: 20 },
  { name: 'pool2', mode: 'pool', concurrency: 20 },
  { name: 'exec', mode: 'exec', concurrency: 3 },
  { name: 'fork', mode: 'fork', concurrency: 3 },
];
// A lock has two thirds of its time left at each renewal, so it outlasts a far longer pause.
const PAUSE_MS = LOCK_MS / 4;

class Peer {
  name = PEER;

  constructor({ link, folder, records, format }) {
    Object.assign(this, { link, folder, words: format.peerCommand(link.port, records, this.name) });
  }

  async restart() {
    await this.family?.destroy();
    this.family = new Family(this.words, { folder: this.folder, log: `${this.name}.log` });
  }
}

class World {
  blows = [];
  supervisors = [];

  async open({ folder, format, fencing }) {
    fs.mkdirSync(path.join(folder, 'tmp'));
    const records = path.join(folder, 'records');
    this.ledger = new Ledger(records);
    this.server = new Server(folder);
    await this.server.client.ping();
    this.store = new format.Store(this.server.client);
    this.server.watch(PAUSE_MS, (from, to) => this.blows.push({ kind: 'pause', from, to }));

    const common = { folder, records, format, fencing };
    const openLink = () => Link.open(this.server.socket);
    this.peer = new Peer({ ...common, link: await openLink() });
    await this.peer.restart();
    for (const own of SUPERVISORS) {
      this.supervisors.push(new Supervisor({ ...common, ...own, link: await openLink() }));
      await this.supervisors.at(-1).start();
    }
  }

  async close() {
    for (const worker of [...this.supervisors, this.peer]) {
      await worker?.family?.destroy();
      worker?.link.close();
    }
    await this.server?.close();
  }
}

module.exports = { World };
