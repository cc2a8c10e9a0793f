// All that Node's modules can ask `internalBinding` for. Each is made when it is first asked for.

import type { Factories } from "../library.ts";
import asyncWrap from "./async_wrap.ts";
import blob from "./blob.ts";
import blockList from "./block_list.ts";
import buffer from "./buffer.ts";
import caresWrap from "./cares_wrap.ts";
import contextify from "./contextify.ts";
import crypto from "./crypto/index.ts";
import { encodingBinding, icu } from "./encodings.ts";
import errors from "./errors.ts";
import fs from "./fs/index.ts";
import fsDir from "./fs/folders.ts";
import { fsEventWrap } from "./fs/watching.ts";
import httpParser from "./http_parser.ts";
import messaging from "./messaging.ts";
import modules from "./modules.ts";
import os from "./os.ts";
import { credentials, processMethods, report, signalWrap } from "./process.ts";
import { small } from "./small.ts";
import { pipeWrap, streamWrap, tcpWrap } from "./sockets.ts";
import sqlite from "./sqlite/index.ts";
import stringDecoder from "./string_decoder.ts";
import { symbols } from "./symbols.ts";
import taskQueue from "./task_queue.ts";
import timers from "./timers.ts";
import url from "./url.ts";
import { types, util } from "./util.ts";
import zlib from "./zlib/index.ts";

export const bindings: Factories = {
  ...small,
  async_wrap: asyncWrap,
  blob,
  block_list: blockList,
  buffer,
  cares_wrap: caresWrap,
  contextify,
  credentials,
  crypto,
  encoding_binding: encodingBinding,
  errors,
  fs,
  fs_dir: fsDir,
  fs_event_wrap: fsEventWrap,
  http_parser: httpParser,
  icu,
  messaging,
  modules,
  os,
  pipe_wrap: pipeWrap,
  process_methods: processMethods,
  report,
  signal_wrap: signalWrap,
  sqlite,
  stream_wrap: streamWrap,
  string_decoder: stringDecoder,
  symbols: () => symbols,
  task_queue: taskQueue,
  tcp_wrap: tcpWrap,
  timers,
  types,
  url,
  util,
  zlib,
};
