// Finds the names that an ES module can import from CommonJS, as Node does.

import lexer = require("cjs-module-lexer");

export const { parse } = lexer;
