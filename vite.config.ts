import { defineConfig } from "vite";
import { inlineRoutes } from "./build/inline-routes.ts";

/** Builds the command and the client. The website has its own configuration in `web/`. */
export default defineConfig({
  plugins: [inlineRoutes()],
  build: {
    ssr: true,
    target: "node20.19",
    rolldownOptions: {
      input: { intray: "src/cli/main.ts", client: "src/client/index.ts" },
      output: { chunkFileNames: "chunks/[name]-[hash].js" },
    },
  },
});
