// The floor: what any Node server pays for a request.
import { createServer } from "node:http";

const { port } = JSON.parse(process.argv[2] as string);

createServer({ keepAliveTimeout: 0 }, (request, response) => {
  const chunks: Buffer[] = [];
  request.on("data", (chunk) => chunks.push(chunk)).on("end", () => response.end(Buffer.concat(chunks)));
}).listen(port, "127.0.0.1", () => console.log("ready"));
