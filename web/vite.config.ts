import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";
import { inlineRoutes } from "../build/inline-routes.ts";

export default defineConfig({
  plugins: [react(), inlineRoutes()],
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    cssCodeSplit: false,
  },
});
