/** An OAuth authorization server on loopback that approves everyone at once. */
const { generateKeyPairSync, randomUUID, sign } = require('node:crypto');
const { once } = require('node:events');
const { createServer } = require('node:http');
const { text } = require('node:stream/consumers');

const KEY_TYPES = {
  RS256: ['rsa', { modulusLength: 2048 }],
  ES256: ['ec', { namedCurve: 'P-256' }],
};

class Issuer {
  isDown = false;
  #grants = new Map();
  #server = createServer(async (request, response) => {
    const url = new URL(request.url, this.url);
    const [status, body, headers] = this.#answer(url, await text(request));
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    response.end(JSON.stringify(body));
  });

  static async start(t) {
    const issuer = new Issuer();
    issuer.rotate('RS256');
    await once(issuer.#server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => issuer.#server.close().closeAllConnections());
    issuer.url = `http://127.0.0.1:${issuer.#server.address().port}`;
    return issuer;
  }

  /** The `auth` option of a server that trusts it. */
  get auth() {
    return {
      type: 'bearer',
      jwt: { issuer: this.url, audience: 'mcp', jwksUri: `${this.url}/keys` },
    };
  }

  rotate(alg) {
    this.key = { alg, kid: randomUUID(), ...generateKeyPairSync(...KEY_TYPES[alg]) };
  }

  token(claims) {
    const { alg, kid, privateKey } = this.key;
    const all = { iss: this.url, aud: 'mcp', sub: 'ann', exp: Date.now() / 1000 + 600, ...claims };
    const signed = [{ alg, kid }, all]
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
    return `${signed}.${sign('sha256', Buffer.from(signed), { key: privateKey, dsaEncoding: 'ieee-p1363' }).toString('base64url')}`;
  }

  #answer({ pathname, searchParams }, body) {
    switch (this.isDown || pathname) {
      case '/keys':
        return [
          200,
          { keys: [{ ...this.key.publicKey.export({ format: 'jwk' }), kid: this.key.kid }] },
        ];
      case '/.well-known/oauth-authorization-server':
        return [
          200,
          {
            issuer: this.url,
            authorization_endpoint: `${this.url}/authorize`,
            token_endpoint: `${this.url}/token`,
            registration_endpoint: `${this.url}/register`,
            response_types_supported: ['code'],
            code_challenge_methods_supported: ['S256'],
          },
        ];
      case '/register':
        return [201, { ...JSON.parse(body), client_id: 'client' }];
      case '/authorize': {
        const code = randomUUID();
        this.#grants.set(code, searchParams.get('scope'));
        this.resource = searchParams.get('resource');
        return [200, { code }];
      }
      case '/token': {
        const scope = this.#grants.get(new URLSearchParams(body).get('code'));
        return [200, { token_type: 'Bearer', access_token: this.token({ scope }) }];
      }
      default:
        return [this.isDown ? 503 : 404, {}];
    }
  }
}

module.exports = { Issuer };
