/** The official client, which knows nothing but the server's URL. */
const assert = require('node:assert/strict');
const {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} = require('@modelcontextprotocol/client');

/** Goes through OAuth discovery and the code flow, and gives a connected client. */
async function signIn(t, url, { mode = 'auto', sse = false } = {}) {
  const saved = {};
  const redirectUrl = 'http://127.0.0.1/callback';
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: 'none' },
    // What a browser would do.
    redirectToAuthorization: async (page) => Object.assign(saved, await (await fetch(page)).json()),
  };
  for (const name of ['clientInformation', 'tokens', 'codeVerifier', 'discoveryState']) {
    authProvider[name] = () => saved[name];
    authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) =>
      Object.assign(saved, { [name]: value });
  }
  const transport = () =>
    sse
      ? new SSEClientTransport(new URL(`${url}/v1/sse`), { authProvider })
      : new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const client = () => new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });

  const first = transport();
  await assert.rejects(client().connect(first), UnauthorizedError);
  await first.finishAuth(saved.code);
  const signedIn = client();
  await signedIn.connect(transport());
  t.after(() => signedIn.close());
  return signedIn;
}

/** Each way in which a client can reach a server over HTTP. */
const WAYS = {
  modern: { mode: 'auto' },
  legacy: { mode: 'legacy' },
  '2024-11-05': { mode: 'legacy', sse: true },
};

module.exports = { WAYS, signIn };
