// Libraries that bring WebAssembly of their own.

import { createRequire } from "node:module";

export default {
  async "sql-js"() {
    const { default: initSqlJs } = await import("sql.js");
    const SQL = await initSqlJs();
    const db = new SQL.Database();
    db.run("CREATE TABLE words(id INTEGER PRIMARY KEY, word TEXT, weight REAL, data BLOB); BEGIN");
    const insert = db.prepare("INSERT INTO words VALUES (?, ?, ?, ?)");
    for (let id = 1; id <= 5000; id++) insert.run([id, `wörd ${(id * 7919) % 101}`, id / 8, new Uint8Array([id, id >> 8])]);
    insert.free();
    db.run("COMMIT; CREATE INDEX by_word ON words(word)");
    db.create_function("shout", (text) => text.toUpperCase());
    // More than the memory that it starts with.
    db.run("CREATE TABLE large AS SELECT zeroblob(24000000) AS data");
    const large = db.exec("SELECT length(data) FROM large");
    db.run("DROP TABLE large; VACUUM");
    const top = db.exec("SELECT shout(word), count(*), sum(weight), hex(max(data)) FROM words GROUP BY word ORDER BY 3 DESC LIMIT 3");
    let error;
    try {
      db.exec("SELECT * FROM missing");
    } catch (caught) {
      error = caught.message;
    }
    const copy = new SQL.Database(db.export());
    return { top, large, error, copied: copy.exec("SELECT count(*) FROM words") };
  },

  async "es-module-lexer"() {
    const { init, parse } = await import("es-module-lexer");
    await (typeof init === "function" ? init() : init);
    const source = `import a, { b } from "./é.js" with { type: "json" }; export * from "c"; export const d = /import("e")/, f = import("g");\n`;
    let error;
    try {
      parse("import { from 'a");
    } catch (caught) {
      error = caught.message;
    }
    // The long one makes its memory grow.
    return { short: parse(source), long: parse(source.repeat(5000))[0].length, error };
  },

  async tiktoken() {
    const { get_encoding } = await import("tiktoken");
    const encoding = get_encoding("gpt2");
    const tokens = encoding.encode("Hello, wörld! 😀 It's 2024.");
    let error;
    try {
      encoding.encode("<|endoftext|>");
    } catch (caught) {
      error = caught.message;
    }
    return { tokens: [...tokens], text: new TextDecoder().decode(encoding.decode(tokens)), error };
  },

  async "web-tree-sitter"() {
    const { Language, Parser, Query } = await import("web-tree-sitter");
    await Parser.init();
    const language = await Language.load(createRequire(import.meta.url).resolve("tree-sitter-javascript/tree-sitter-javascript.wasm"));
    const parser = new Parser();
    parser.setLanguage(language);
    const source = "class A { b(c) { return `é${c}` / 2 } }\nfunction d({ e = /f/g }) { return <g h={e} /> }\nlet broken = (;\n";
    const tree = parser.parse(source);
    const query = new Query(language, "(function_declaration name: (identifier) @function) (method_definition name: (_) @method)");
    const names = query.captures(tree.rootNode).map(({ name, node }) => [name, node.text, node.startPosition]);
    const long = parser.parse(source.split("\n").slice(0, 2).join("\n").concat("\n").repeat(300));
    return { tree: tree.rootNode.toString(), names, nodes: long.rootNode.descendantCount };
  },
};
