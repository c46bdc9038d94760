import { type Data, SandboxError, bytesOf } from "./native.js";
import type { Awaitable, Entry, Provider } from "./types.js";

type Contents = Data | (() => Awaitable<Data>);

/** A provider of fixed files. A function is a lazy file: it is called once, when a script first looks at that. */
export class Files implements Provider {
  readonly #files = new Map<string, Contents>();
  readonly #directories = new Map([["", new Map<string, Entry["type"]>()]]);

  constructor(files: Record<string, Contents>) {
    for (const [path, contents] of Object.entries(files)) {
      const names = path.replace(/^\//, "").split("/");
      this.#files.set(names.join("/"), contents);
      names.forEach((name, depth) => {
        const parent = names.slice(0, depth).join("/");
        const entries = this.#directories.get(parent) ?? new Map<string, Entry["type"]>();
        const type = depth === names.length - 1 ? "file" : "dir";
        if (["", ".", ".."].includes(name) || (entries.get(name) ?? type) !== type) {
          throw new SandboxError("INVALID_PARAMS", `${path} is not a plain path, or is both a file and a directory`);
        }
        this.#directories.set(parent, entries.set(name, type));
      });
    }
  }

  async #load(path: string): Promise<Uint8Array> {
    const contents = this.#files.get(path);
    if (contents === undefined) throw new SandboxError("ENOENT", path);
    if (contents instanceof Uint8Array) return contents;
    const loaded = bytesOf(typeof contents === "function" ? await contents() : contents);
    this.#files.set(path, loaded);
    return loaded;
  }

  async stat(path: string): Promise<Entry> {
    return this.#directories.has(path) ? { type: "dir" } : { type: "file", size: (await this.#load(path)).length };
  }

  list(path: string): { name: string; type: Entry["type"] }[] {
    return [...(this.#directories.get(path) ?? [])].map(([name, type]) => ({ name, type }));
  }

  async read(path: string, offset: number, size: number): Promise<Uint8Array> {
    return (await this.#load(path)).subarray(offset, offset + size);
  }
}
