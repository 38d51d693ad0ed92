import type { Plugin } from "vite";

/**
 * Takes Node's own modules with `getBuiltinModule`. An `import` of one reads all of its exports, and so loads
 * parts of Node that we never use.
 */
export function lazyBuiltins(): Plugin {
  return {
    name: "intray:lazy-builtins",
    renderChunk: (code) =>
      code.replace(/^import (?:\* as )?(.+) from ("node:[\w/]+");$/gm, (_, names: string, id: string) => {
        const bindings = names.replaceAll(" as ", ": ").split(/(?<=^[\w$]+), /);
        return `const ${bindings.map((binding) => `${binding} = globalThis.process.getBuiltinModule(${id})`).join(", ")};`;
      }),
  };
}
