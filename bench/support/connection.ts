import { connect, type Socket } from "node:net";

/**
 * One keep-alive HTTP connection, with one request at a time. It is far cheaper than a general client,
 * so that on two cores the load takes as little as it can from the server that it measures.
 */
export class Connection {
  readonly #socket: Socket;
  readonly #host: string;
  #received: Buffer[] = [];
  #waiting?: { resolve(body: string): void; reject(error: Error): void };

  constructor(url: string) {
    const { hostname, port, host } = new URL(url);
    this.#host = host;
    this.#socket = connect({ host: hostname, port: Number(port), noDelay: true });
    this.#socket.on("data", (chunk) => this.#read(chunk));
    this.#socket.on("error", (error) => this.#waiting?.reject(error));
    this.#socket.on("close", () => this.#waiting?.reject(new Error("The server closed the connection")));
  }

  /** `headers` is whole lines. It throws unless the status is 200. */
  request(method: string, path: string, headers: string, json?: object): Promise<string> {
    const body = json ? JSON.stringify(json) : "";
    const about = json
      ? `content-type: application/json\r\ncontent-length: ${Buffer.byteLength(body)}\r\n`
      : "";
    this.#socket.write(`${method} ${path} HTTP/1.1\r\nhost: ${this.#host}\r\n${headers}${about}\r\n${body}`);
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
    });
  }

  close(): void {
    this.#waiting = undefined;
    this.#socket.destroy();
  }

  #read(chunk: Buffer): void {
    this.#received.push(chunk);
    const first = this.#received[0] as Buffer;
    const bodyStart = first.indexOf("\r\n\r\n") + 4;
    const head = first.toString("latin1", 0, bodyStart);
    const length = /content-length: (\d+)/i.exec(head)?.[1];
    const size = this.#received.reduce((sum, part) => sum + part.length, 0);
    if (length ? size < bodyStart + Number(length) : chunk.subarray(-5).toString() !== "0\r\n\r\n") return;

    const body = (this.#received.length > 1 ? Buffer.concat(this.#received) : first).toString(
      "utf8",
      bodyStart,
    );
    this.#received = [];
    if (head.startsWith("HTTP/1.1 200")) this.#waiting?.resolve(body);
    else this.#waiting?.reject(new Error(`${head.split("\r")[0]}: ${body}`));
  }
}

export function bearer(token: string): string {
  return `authorization: Bearer ${token}\r\n`;
}
