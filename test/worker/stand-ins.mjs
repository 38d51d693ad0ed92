// Runs in the tests' own network. It plays every host there, carries one port to the server's socket, and
// runs the command in its remaining arguments.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer as createWebServer } from "node:http";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [serverPort, serverSocket, program, ...args] = process.argv.slice(2);
const site = createWebServer((request, reply) => reply.end(`reached ${request.socket.localAddress}\n`));
// It also plays a proxy of the machine's own, which would connect to anything.
site.on("connect", (_, tunnel) => {
  tunnel.write("HTTP/1.1 200 Connection Established\r\n\r\n");
  pipeline(tunnel, connect(8080, "11.0.0.9"), tunnel, () => {});
});
const bridge = createServer((socket) => pipeline(socket, connect(serverSocket), socket, () => {}));
await Promise.all([
  once(site.listen(8080, "0.0.0.0"), "listening"),
  once(bridge.listen(serverPort, "127.0.0.1"), "listening"),
]);

const child = spawn(program, args, { stdio: "inherit" });
process.on("SIGTERM", () => child.kill());
await once(child, "exit");
process.exit();
