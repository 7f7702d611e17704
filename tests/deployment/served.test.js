// A server on its own port, in each language: its guards, OAuth, TLS, and nginx in front of it.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const http = require('node:http');
const https = require('node:https');
const { text } = require('node:stream/consumers');
const { describe, test } = require('node:test');
const tls = require('node:tls');
const { Fixture } = require('../conformance/fixture.js');
const LANGUAGES = require('../conformance/languages.js');
const { needs } = require('../support/needs.js');
const { Issuer } = require('./issuer.js');
const { WAYS, signIn } = require('./sign-in.js');
const { certificate, nginx, post, until } = require('./support.js');

async function assertRefused(response, status, cause) {
  assert.equal(response.status, status);
  assert.match((await response.json()).error.message, cause);
}

for (const language of LANGUAGES) {
  describe(language, { timeout: 240_000 }, () => {
    const start = async (t, options) => {
      const fixture = new Fixture(language, 0, { options, variant: 'scoped' });
      t.after(() => fixture.stop());
      return { fixture, url: String(await fixture.listening()) };
    };

    test('the defaults refuse, and name the cause', async (t) => {
      const { fixture, url } = await start(t, { rateLimit: {} });
      const list = (headers) => post(url, 'tools/list', {}, { headers });
      await assertRefused(
        await list({ origin: 'https://example.com' }),
        403,
        /Origin .* cors.origins/,
      );
      const [rebound] = await once(http.get(url, { headers: { host: 'example.com' } }), 'response');
      assert.match(await text(rebound), /Host .* allowedHosts/);

      const streams = await Promise.all(Array.from({ length: 50 }, () => fetch(`${url}/v1/sse`)));
      assert.ok(streams.every(({ status }) => status === 200));
      await assertRefused(await fetch(`${url}/v1/sse`), 503, /sse.maxConnections \(50\)/);
      for (let count = 52; count <= 100; count++) assert.ok((await (await list()).json()).result);
      await assertRefused(await list(), 429, /rateLimit allows 100 in 60000 ms/);

      await until(() => fixture.stderr.includes('"status":429'));
      const records = fixture.stderr.trim().split('\n').map(JSON.parse);
      assert.deepEqual(
        records.map(({ status }) => status),
        [403, 403, 503, 429],
      );
      await Promise.all(streams.map(({ body }) => body.cancel()));
    });

    test('unsafe options stop it from starting', async () => {
      for (const [options, cause] of [
        [{ host: '0.0.0.0' }, /reachable from other machines: set auth/],
        [{ auth: { type: 'bearer', token: undefined } }, /auth.token must be/],
      ]) {
        await assert.rejects(new Fixture(language, 0, { options }).listening(), cause);
      }
    });

    test(
      'the official client signs in and calls a scoped tool, directly and through nginx',
      needs('nginx'),
      async (t) => {
        const issuer = await Issuer.start(t);
        const { url } = await start(t, { auth: issuer.auth, trustProxy: true });
        for (const resource of [url, `${await nginx(t, new URL(url).origin)}/tools/mcp`]) {
          for (const way of Object.values(WAYS)) {
            const client = await signIn(t, resource, way);
            assert.equal(
              (await client.callTool({ name: 'scoped' })).structuredContent.principal,
              'ann',
            );
            assert.equal(issuer.resource, resource);
          }
        }
      },
    );

    test('tokens are checked against keys that rotate, and never without them', async (t) => {
      const issuer = await Issuer.start(t);
      const { fixture, url } = await start(t, {
        auth: issuer.auth,
        metrics: true,
        logLevel: 'info',
      });
      const bearer = (claims) => ({ headers: { authorization: `Bearer ${issuer.token(claims)}` } });
      const call = (claims) =>
        post(
          url,
          'tools/call',
          { name: 'scoped', arguments: { padding: 'x'.repeat(100_000) } },
          bearer(claims),
        );

      issuer.isDown = true;
      await assertRefused(await call({ scope: 'secrets:read' }), 503, /keys .* cannot be had/);
      issuer.isDown = false;
      await assertRefused(await call({ aud: 'other' }), 401, /another audience/);
      const unscoped = await call({ scope: 'other' });
      assert.match(
        unscoped.headers.get('www-authenticate'),
        /insufficient_scope", scope="secrets:read"/,
      );
      issuer.rotate('ES256');
      assert.equal((await call({ scope: 'secrets:read' })).status, 200);

      const metrics = await (await fetch(`${url}/v1/metrics`, bearer())).text();
      assert.match(metrics, /^mcp_tool_calls_total\{tool="scoped",outcome="ok"\} 1$/m);
      await until(() => fixture.stderr.includes('"principal":"ann"'));
      assert.ok(!fixture.stderr.includes('eyJ'));
    });

    test('a stream stays open and unbuffered behind nginx', needs('nginx'), async (t) => {
      const { url } = await start(t, { sse: { heartbeatInterval: 50 } });
      const address = `${await nginx(t, new URL(url).origin)}/tools/mcp/v1/sse`;
      let received = '';
      for await (const chunk of (await fetch(address)).body.pipeThrough(new TextDecoderStream())) {
        received += chunk;
        if (received.endsWith(':\n\n:\n\n')) break;
      }
      assert.equal(
        new URL(received.match(/data: (.*)/)[1], address).pathname,
        '/tools/mcp/v1/message',
      );
    });

    test(
      'it speaks TLS 1.2 and 1.3, in large messages too, and nothing older',
      needs('openssl'),
      async (t) => {
        const { cert, key } = certificate(t);
        const { url } = await start(t, {
          tls: { cert: `\uFEFF${cert.replaceAll('\n', '\r\n')}`, key },
        });
        const value = 'é'.repeat(2 << 20);
        const body = JSON.stringify({
          jsonrpc: '2.0',
          id: 1,
          method: 'tools/call',
          params: { name: 'echo', arguments: { value } },
        });
        for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
          const options = {
            method: 'POST',
            headers: { 'content-type': 'application/json' },
            ca: cert,
            maxVersion,
            agent: false,
          };
          const [response] = await once(
            https.request(`${url}/v1/message`, options).end(body),
            'response',
          );
          assert.equal(response.socket.getProtocol(), maxVersion);
          assert.ok(JSON.parse(await text(response)).result.content[0].text === value);
        }
        const old = { minVersion: 'TLSv1', maxVersion: 'TLSv1.1', ciphers: 'DEFAULT@SECLEVEL=0' };
        await assert.rejects(
          once(tls.connect(new URL(url).port, '127.0.0.1', { ca: cert, ...old }), 'secureConnect'),
          /alert/,
        );
      },
    );
  });
}
