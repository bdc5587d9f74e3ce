// node source_maps.js lookup MAP      what Mozilla's source-map answers at and around each segment
// node source_maps.js build FOLDER    compiles FOLDER/*.ts with tsc and minifies them with terser
const fs = require("node:fs");
const path = require("node:path");
const { SourceMapConsumer } = require("source-map");

/** Rows of [line, column, source, line, column], all counted from 1 as in a stack. */
function answers(consumer) {
  const rows = new Map();
  consumer.eachMapping(({ generatedLine: line, generatedColumn }) => {
    for (const step of [-1, 0, 1, 500]) {
      const column = Math.max(generatedColumn + step, 0);
      const found = consumer.originalPositionFor({ line, column });
      if (found.source !== null)
        rows.set(`${line}:${column}`,
                 [line, column + 1, found.source, found.line, found.column + 1]);
    }
  });
  return [...rows.values()];
}

async function lookup(file) {
  const json = JSON.parse(fs.readFileSync(file, "utf8"));
  const maps = "mappings" in json ? { [path.basename(file, ".map")]: json } : json;
  const result = {};
  for (const [key, map] of Object.entries(maps))
    result[key] = await SourceMapConsumer.with(map, null, answers);
  console.log(JSON.stringify(result));
}

async function build(folder) {
  const ts = require("typescript");
  const sources = fs.readdirSync(folder).filter((name) => name.endsWith(".ts")).sort();
  const outFile = path.join(folder, "compiled.js");
  ts.createProgram(sources.map((name) => path.join(folder, name)),
                   { outFile, sourceMap: true, target: ts.ScriptTarget.ES5, noLib: true, types: [] })
    .emit();
  const { code, map } = await require("terser").minify(fs.readFileSync(outFile, "utf8"), {
    compress: { inline: false, reduce_funcs: false },
    mangle: { toplevel: true },
    format: { max_line_len: 200 },
    sourceMap: { content: fs.readFileSync(`${outFile}.map`, "utf8"), filename: "app.min.js" },
  });
  fs.writeFileSync(path.join(folder, "app.min.js"), code);
  fs.writeFileSync(path.join(folder, "app.min.js.map"), map);
}

({ lookup, build })[process.argv[2]](process.argv[3]);
