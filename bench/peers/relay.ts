import { connect, createServer, type Socket } from "node:net";

// Passes connections on to a loopback port, and makes each round trip longer, as a network would.

const { port, to, delay } = JSON.parse(process.argv[2] as string);

function forward(from: Socket, onward: Socket): void {
  const later = (act: () => unknown): unknown => setTimeout(act, delay / 2);
  from.on("data", (bytes) => later(() => onward.write(bytes)));
  from.on("error", () => {}).on("close", () => later(() => onward.destroy()));
}

createServer({ noDelay: true }, (near) => {
  const far = connect({ host: "127.0.0.1", port: to, noDelay: true });
  forward(near, far);
  forward(far, near);
}).listen(port, "127.0.0.1", () => console.log("ready"));
