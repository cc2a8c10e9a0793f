// A WebSocket server, for a library that asks a browser for a port.

export const { WebSocketServer } = require("ws");
