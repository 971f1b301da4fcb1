// A loopback proxy in front of a rig's Redis, which can lose and withhold what passes through.
'use strict';

const net = require('node:net');
const { listen } = require('./harness');

class RedisProxy {
  /** Sees each chunk that a client sends, as text, and returns what to pass on. */
  rewrite = (text) => text;
  #links = new Set();
  #trap = undefined;
  #state = 'open';

  static async open(rig) {
    const proxy = new RedisProxy();
    const server = net.createServer({ noDelay: true }, (client) => proxy.#join(client, rig.server));
    proxy.port = await listen(server);
    proxy.url = `redis://127.0.0.1:${proxy.port}`;
    rig.defer(() => {
      server.close();
      proxy.cut();
    });
    return proxy;
  }

  #join(client, { socket }) {
    const server = net.connect(socket);
    const close = () => [client, server].forEach((end) => end.destroy());
    const link = { close, trap: undefined };
    this.#links.add(link);
    for (const end of [client, server]) {
      end.setEncoding('latin1').on('error', () => {});
      end.on('close', () => {
        this.#links.delete(link);
        link.close();
      });
    }
    client.on('data', (text) => this.#pass('request', this.rewrite(text), link, server));
    server.on('data', (text) => this.#pass('reply', text, link, client));
    if (this.#state === 'cut') link.close();
  }

  #pass(direction, text, link, to) {
    if (this.#state === 'frozen') return;
    const trap = this.#trap;
    if (trap?.[direction]?.test(text)) {
      this.#trap = undefined;
      link.trap = trap;
    }
    if (link.trap?.lose !== direction) {
      to.write(text, 'latin1');
      return;
    }
    if (link.trap.stayCut) this.cut();
    link.close();
    link.trap.resolve();
  }

  /**
   * Waits for a chunk that matches `request` or `reply`. Then closes that connection in place of
   * passing on its next chunk in the direction `lose`, and with `stayCut` goes on as cut().
   * Requests include the text of scripts, so a pattern must not match that.
   */
  lose(lose, { request = undefined, reply = undefined, stayCut = false }) {
    return new Promise((resolve) => {
      this.#trap = { lose, request, reply, stayCut, resolve };
    });
  }

  /** Closes every connection, now and until mend(). */
  cut() {
    this.#state = 'cut';
    this.#links.forEach((link) => link.close());
  }

  /** Keeps connections open, but passes nothing on until mend(). */
  freeze() {
    this.#state = 'frozen';
  }

  mend() {
    this.cut();
    this.#state = 'open';
  }
}

module.exports = { RedisProxy };
