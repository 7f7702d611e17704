/** Serves requests that another web framework has taken. */

import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Bridge } from '../bridge.js';
import { exchange } from './node-http.js';

type NodeRequest = IncomingMessage & {
  originalUrl?: string;
  baseUrl?: string;
  route?: { path?: unknown };
  body?: unknown;
};
type FastifyRequest = { raw: IncomingMessage; routeOptions?: { url?: string }; body?: unknown };
type FastifyReply = { raw: ServerResponse; hijack(): unknown; getHeaders(): object };

/** For `node:http`, Express and Fastify. */
export type NodeHandler = (
  request: NodeRequest | FastifyRequest,
  response: ServerResponse | FastifyReply,
  next?: () => void,
) => void;

/** `incoming` is how Hono's Node adapter gives the connection. */
type FetchEnvironment = { incoming?: { socket: Socket }; peer?: string };
type HonoContext = {
  req: { raw: Request; routePath?: string; arrayBuffer(): Promise<ArrayBuffer> };
  env?: unknown;
};

/** For Hono, and whatever else speaks `Request` and `Response`. */
export type FetchHandler = (
  request: Request | HonoContext,
  environment?: unknown,
) => Promise<Response>;

/** A body that states a length up to this is read in one piece, which frameworks do fastest. */
const SMALL_BODY = 1 << 20;
/** Nobody is left to read it. */
const CLIENT_CLOSED_REQUEST = 499;

/** @internal */
export function nodeHandler(bridge: Bridge): NodeHandler {
  return (request, response, next) => {
    const raw: NodeRequest = 'raw' in request ? request.raw : request;
    const target = raw.originalUrl ?? raw.url ?? '';
    const prefixLength =
      'raw' in request ? prefixLengthOf(request.routeOptions?.url) : expressPrefixLength(request);
    if (
      typeof next === 'function' &&
      !bridge.engineForSocket.servesPath(target.split('?', 1)[0] ?? '', prefixLength)
    )
      return next();
    if ('raw' in response) {
      response.hijack();
      for (const [name, value] of Object.entries(response.getHeaders()))
        response.raw.setHeader(name, value);
    }
    const routing = {
      target,
      body: request.body,
      mount: {
        local: raw.socket.localAddress,
        prefixLength,
        isSecure: 'encrypted' in raw.socket,
      },
    };
    exchange(bridge, raw, 'raw' in response ? response.raw : response, routing);
  };
}

/** @internal */
export function fetchHandler(bridge: Bridge): FetchHandler {
  return (given, environment) => {
    const [request, reader, env] =
      'req' in given ? [given.req.raw, given.req, given.env] : [given, given, environment];
    const { incoming, peer = incoming?.socket.remoteAddress } = (env ?? {}) as FetchEnvironment;
    const mount = {
      local: incoming?.socket.localAddress ?? peer,
      prefixLength: 'req' in given ? prefixLengthOf(given.req.routePath) : undefined,
      isSecure: request.url.startsWith('https:'),
    };

    return new Promise((resolve, reject) => {
      const io = bridge.engineForSocket.openHttp(
        request.method,
        request.url,
        [...request.headers].flat(),
        {
          peer,
          mount,
        },
      );
      const isAnswered = connectResponse(bridge, io, resolve);
      const leave = (): void => {
        bridge.disconnect(io);
        resolve(new Response(null, { status: CLIENT_CLOSED_REQUEST }));
      };
      if (request.signal.aborted) return leave();
      request.signal.addEventListener('abort', leave);

      const feed = async (): Promise<void> => {
        const length = Number(request.headers.get('content-length') ?? Number.POSITIVE_INFINITY);
        if (length <= SMALL_BODY || request.bodyUsed) {
          const body = new Uint8Array(await reader.arrayBuffer());
          bridge.engineForSocket.receive(io, body);
        } else {
          for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
            if (isAnswered()) return;
            bridge.engineForSocket.receive(io, chunk);
          }
        }
        bridge.engineForSocket.receiveEnd(io);
      };
      feed().catch((error) => {
        bridge.disconnect(io);
        reject(error);
      });
    });
  };
}

/** Makes the engine's output into a `Response`. Gives whether that has begun. */
function connectResponse(
  bridge: Bridge,
  io: number,
  respond: (response: Response) => void,
): () => boolean {
  let init: ResponseInit | undefined;
  let whole = '';
  let stream: ReadableStreamDefaultController<Uint8Array> | undefined;
  bridge.connect(io, {
    head(status, headers) {
      init = { status, headers };
      if (headers['content-type'] !== 'text/event-stream') return;
      const source = {
        start(controller: typeof stream): void {
          stream = controller;
        },
        pull: () => bridge.engine.setWritable(io, true),
        cancel: () => bridge.disconnect(io),
      };
      respond(
        new Response(
          new ReadableStream(source, new ByteLengthQueuingStrategy({ highWaterMark: 1 << 18 })),
          init,
        ),
      );
    },
    write(bytes) {
      if (!stream) {
        whole += bytes;
        return;
      }
      stream.enqueue(Buffer.from(bytes, 'latin1'));
      if ((stream.desiredSize ?? 0) <= 0) bridge.engine.setWritable(io, false);
    },
    end: () =>
      stream
        ? stream.close()
        : respond(new Response(whole ? Buffer.from(whole, 'latin1') : null, init)),
    abort: () => stream?.error(new Error('The client is not reading its stream')),
  });
  return () => init !== undefined;
}

/** Of a route such as `/api/*`. Any other has matched the whole path by the app's own rule. */
function prefixLengthOf(route: unknown): number | undefined {
  const prefix = typeof route === 'string' ? route.match(/^([^:*]*?)\/?\*\w*$/)?.[1] : undefined;
  return prefix === undefined ? undefined : encodeURI(prefix).length;
}

function expressPrefixLength({ baseUrl, route }: NodeRequest): number | undefined {
  const inside = route ? prefixLengthOf(route.path) : 0;
  return baseUrl === undefined || inside === undefined ? undefined : baseUrl.length + inside;
}
