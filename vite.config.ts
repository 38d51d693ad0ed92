import { defineConfig } from "vite";
import { inlineRoutes } from "./build/inline-routes.ts";

/**
 * Builds the command and the client; the website has its own configuration in `web/`. The two are built
 * apart, so that an agent's task command loads one file and nothing from node_modules.
 */
export default defineConfig({
  plugins: [inlineRoutes()],
  build: { target: "node20.19" },
  environments: {
    command: {
      resolve: { noExternal: ["commander", "@exodus/bytes", "eventsource-parser"] },
      build: {
        license: { fileName: "bundled-licenses.md" },
        rolldownOptions: {
          input: { intray: "src/cli/main.ts" },
          output: { chunkFileNames: "chunks/[name]-[hash].js", comments: false },
        },
      },
    },
    library: { build: { emptyOutDir: false, rolldownOptions: { input: { client: "src/client/index.ts" } } } },
  },
  builder: {
    async buildApp({ build, environments: { command, library } }) {
      await build(command);
      await build(library);
    },
  },
});
