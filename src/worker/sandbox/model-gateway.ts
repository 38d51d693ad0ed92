import { createServer, type IncomingMessage, request as requestHttp, type ServerResponse } from "node:http";
import { request as requestHttps } from "node:https";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { connect as connectTls } from "node:tls";
import { MINUTE, SECOND } from "../../contract/limits.ts";
import { keyPlaceholder, type Provider } from "../agents/profile.ts";
import { paragraphs, tail } from "../system/text.ts";
import { signedOut, Trouble, troubleIn, usageLimit } from "../trouble.ts";
import { listen, socketIn } from "./proxy.ts";
import {
  connectViaParentProxy,
  resolveParentProxy,
  selectParentProxyUrl,
  shouldBypassParentProxy,
} from "./runtime.ts";

/** A key is often good for files, billing and more keys as well. Only these routes are passed on. */
const inferenceRoutes = [
  /^POST (\/v1)?\/(messages(\/count_tokens)?|responses(\/compact)?|chat\/completions)$/,
  /^POST (\/v1(beta)?)?\/models\/[\w.-]+:(generateContent|streamGenerateContent|countTokens)$/,
  /^POST \/v1internal:(generateContent|streamGenerateContent|countTokens|loadCodeAssist|retrieveUserQuota)$/,
  /^GET (\/v1)?\/models$/,
];
const keyHeaders = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
const connectionHeaders = ["host", "connection", "keep-alive", "transfer-encoding", "proxy-connection"];

/** How long an agent may go on trying by itself. Some would sit out a whole usage limit in silence. */
const patience = { lasting: 3 * SECOND, passing: 2 * MINUTE };

/** Carries an agent's requests to its model, adds the API key to them, and notices when the model refuses. */
export class ModelGateway {
  readonly socket: string;
  /** Why the model last refused, unless it has answered since. */
  trouble?: Trouble;
  /** Whether the model has answered at all. */
  hasAnswered = false;
  private givingUp?: { at: number; timer: NodeJS.Timeout };
  private stop?: () => void;

  constructor(
    private readonly provider: Provider,
    scratch: string,
    private readonly onLastingTrouble: (trouble: Trouble) => void,
  ) {
    this.socket = socketIn(scratch);
  }

  async open(): Promise<void> {
    const server = createServer((request, reply) => {
      this.forward(request, reply).catch(() => reply.destroy());
    });
    // Some clients open a tunnel even for plain HTTP.
    server.on("connect", (_, tunnel, head) => {
      tunnel.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      tunnel.unshift(head);
      server.emit("connection", tunnel);
    });
    this.stop = await listen(server, this.socket);
  }

  close(): void {
    clearTimeout(this.givingUp?.timer);
    this.stop?.();
  }

  private async forward(request: IncomingMessage, reply: ServerResponse): Promise<void> {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://model");
    if (!inferenceRoutes.some((route) => route.test(`${request.method} ${pathname}`))) {
      return refuse(reply, 404, "Only the model's inference routes can be reached from this sandbox.");
    }
    const url = new URL(this.provider.url);
    url.pathname = url.pathname.replace(/\/$/, "") + pathname;
    for (const [name, value] of searchParams) if (name !== "key") url.searchParams.set(name, value);

    const abandoned = new AbortController();
    reply.on("close", () => abandoned.abort());
    let answer: IncomingMessage;
    try {
      answer = await send(url, request, this.headersFor(request), abandoned.signal);
    } catch (error) {
      abandoned.signal.throwIfAborted();
      const { message, code } = error as NodeJS.ErrnoException;
      const problem = `The model at ${url.origin} cannot be reached: ${message || code}`;
      this.note(new Trouble(problem), patience.passing);
      return refuse(reply, 502, problem);
    }

    const status = answer.statusCode as number;
    const headers = without(answer.headers, [...connectionHeaders, "content-length"]);
    if (status < 400) {
      if (request.method === "POST") this.noteAnswer();
      reply.writeHead(status, headers).flushHeaders();
      return pipeline(answer, reply);
    }
    const { key } = this.provider;
    const said = await text(answer);
    // A provider may repeat the key that it refuses.
    const body = key && key.length > 8 ? said.replaceAll(key, keyPlaceholder) : said;
    if (request.method === "POST") this.noteRefusal(answer, body);
    reply.writeHead(status, headers).end(body);
  }

  /** A key of the agent's own choosing is dropped, or it could send your files to someone else's account. */
  private headersFor({ headers }: IncomingMessage): Headers {
    const { key, usesLogin } = this.provider;
    const sent = without(headers, [...connectionHeaders, "accept-encoding", ...keyHeaders]);
    if (usesLogin && headers.authorization) sent.authorization = headers.authorization;
    for (const name of keyHeaders) {
      if (key && headers[name]?.includes(keyPlaceholder))
        sent[name] = name === "authorization" ? `Bearer ${key}` : key;
    }
    return { ...sent, ...this.provider.headers };
  }

  private noteRefusal({ statusCode: status = 0, headers }: IncomingMessage, body: string): void {
    const said = `The model's provider answered ${status}: ${tail(body.trim(), 500)}`;
    const resetsAt = resetTime(headers, body);
    const named = troubleIn(said, resetsAt);
    if (status === 401) {
      // An agent with a login renews it and tries again.
      this.note(
        new Trouble(paragraphs(signedOut, said)),
        patience[this.provider.usesLogin ? "passing" : "lasting"],
      );
    } else if (status === 402 || status === 429) {
      const lasts = resetsAt ? resetsAt > Date.now() + MINUTE : status === 402;
      const isQuota = /usage.limit|quota|credit/i.test(body);
      this.note(
        new Trouble(paragraphs(usageLimit, said), resetsAt),
        patience[lasts || isQuota ? "lasting" : "passing"],
      );
    } else if (named) {
      this.note(named, patience.lasting);
    } else if (status >= 500) {
      this.note(new Trouble(said), patience.passing);
    }
  }

  private note(trouble: Trouble, wait: number): void {
    this.trouble = trouble;
    const at = Date.now() + wait;
    if (this.givingUp && this.givingUp.at <= at) return;
    clearTimeout(this.givingUp?.timer);
    this.givingUp = { at, timer: setTimeout(() => this.onLastingTrouble(this.trouble ?? trouble), wait) };
  }

  private noteAnswer(): void {
    clearTimeout(this.givingUp?.timer);
    this.trouble = this.givingUp = undefined;
    this.hasAnswered = true;
  }
}

type Headers = IncomingMessage["headers"];

function without(headers: Headers, names: string[]): Headers {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !names.includes(name)));
}

function refuse(reply: ServerResponse, status: number, message: string): void {
  reply.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error: { message } }));
}

/** Sends the request on, through the machine's own proxy if it has one. */
async function send(
  url: URL,
  request: IncomingMessage,
  headers: Headers,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const isHttps = url.protocol === "https:";
  const parent = resolveParentProxy();
  const via =
    parent && !shouldBypassParentProxy(parent, url.hostname) && selectParentProxyUrl(parent, { isHttps });
  const socket =
    via && (await connectViaParentProxy(via, url.hostname, Number(url.port) || (isHttps ? 443 : 80)));
  const createConnection = socket
    ? () => (isHttps ? connectTls({ socket, servername: url.hostname }) : socket)
    : undefined;
  const options = {
    method: request.method,
    headers: { ...headers, host: url.host },
    signal,
    createConnection,
  };
  return new Promise((resolve, reject) => {
    request.pipe((isHttps ? requestHttps : requestHttp)(url, options, resolve).on("error", reject));
  });
}

/** Anthropic and OpenAI give a time in seconds since 1970. Google and plain HTTP give a delay. */
function resetTime(headers: Headers, body: string): number | undefined {
  const at = Number(headers["anthropic-ratelimit-unified-reset"] ?? body.match(/"resets_at":\s*(\d+)/)?.[1]);
  const delay = Number(headers["retry-after"] ?? body.match(/"retryDelay":\s*"([\d.]+)s"/)?.[1]);
  if (at) return at * SECOND;
  return delay ? Date.now() + delay * SECOND : undefined;
}
