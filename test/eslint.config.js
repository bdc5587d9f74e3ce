// ESLint's recommended rules. Undefined names are left to tsc, which knows the browser's.
const { createRequire } = require("node:module");
const js = createRequire(`${process.cwd()}/build/node/`)("@eslint/js");

module.exports = [js.configs.recommended, { rules: { "no-undef": "off" } }];
