// Makes a copy of rquickjs-sys whose QuickJS behaves as V8 does, where programs can tell them apart.

import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** In quickjs/. Each may use those before it. */
const ADDITIONS = [
  "stacks.c",
  "continuations.c",
  "matches.c",
  "function_text.c",
  "realms.c",
  "async_loops.c",
  "sorting.c",
  "json_errors.c",
  "reflection.c",
];

/**
 * Each has the text to find in quickjs.c, what takes its place, and how often it is there if that
 * is not once. `$&` stands for the text that was found.
 * @type {Record<string, [old: string, replacement: string, count?: number][]>}
 */
const EDITS = {
  "QuickJS checks its stack only where it does not know that it is on WASI, and all else that it does for WASI it does for glibc too":
    [
      [
        '#include "cutils.h"',
        "#ifdef __wasi__\n#include <wasi/api.h>\n#undef __wasi__\n#define __GLIBC__ 2\n#endif\n$&",
      ],
    ],

  "A stack is an own property, which begins with the message": [
    [
      "    rt = ctx->rt;\n    if (rt->in_build_stack_trace)",
      "    return attach_stack(ctx, error_val, filter_func, filename, line_num, col_num, backtrace_flags);\n$&",
    ],
    [
      "    switch (magic) {\n    case JS_AGGREGATE_ERROR:\n        message = argv[1];",
      "    attach_stack(ctx, obj, new_target, NULL, 0, 0, JS_BACKTRACE_FLAG_SKIP_FIRST_LEVEL);\n$&",
    ],
    ['    JS_CGETSET_DEF("stack", js_error_get_stack, js_error_set_stack ),', ""],
  ],

  "A job has a continuation": [
    ["    JSJobFunc *job_func;\n", "$&    JSValue continuation;\n"],
    ["    e->job_func = job_func;\n", "$&    e->continuation = js_dup(current_continuation);\n"],
    [
      "e->job_func(e->ctx, e->argc, vc(e->argv))",
      "run_in_continuation(ctx, e->continuation, e->job_func, e->argc, vc(e->argv))",
    ],
    ["} JSPromiseReactionData;", "    JSValue continuation;\n$&"],
    [
      "        rd->handler = js_dup(handler);\n",
      "$&        rd->continuation = i ? js_dup(rd_array[0]->continuation) : capture_continuation(ctx);\n",
    ],
    ["    JS_FreeValueRT(rt, rd->handler);\n", "$&    JS_FreeValueRT(rt, rd->continuation);\n"],
    [
      "            JS_MarkValue(rt, rd->handler, mark_func);\n",
      "$&            JS_MarkValue(rt, rd->continuation, mark_func);\n",
    ],
    ["JS_EnqueueJob(ctx, promise_reaction_job, 5, args);", "enqueue_reaction(ctx, rd->continuation, args);", 2],
  ],

  "A match is remembered, and so is each that a replacer is called for": [
    [
      "    ret = obj;\n    obj = JS_UNDEFINED;\nfail:\n    JS_FreeAtom(ctx, group_name);",
      "    remember_match(ctx, obj);\n$&",
    ],
    [
      "        namedCaptures = JS_GetProperty(ctx, result, JS_ATOM_groups);\n",
      "        remember_match(ctx, result);\n$&",
    ],
  ],

  "A function need not keep its text": [
    [
      "js_strndup(ctx, (const char *)class_start_ptr, ctor_fd->source_len)",
      "store_function_text(ctx, s->buf_start, class_start_ptr, &ctor_fd->source_len)",
    ],
    [
      "js_strndup(ctx, (const char *)ptr, fd->source_len)",
      "store_function_text(ctx, s->buf_start, ptr, &fd->source_len)",
      2,
    ],
    [
      "        if (b->source)\n            return JS_NewStringLen(ctx, b->source, b->source_len);",
      "        if (b->source && b->source_len)\n            return read_function_text(ctx, b);",
    ],
    ['"() {\\n    [native code]\\n}"', '"() { [native code] }"'],
  ],

  "The global object may be a proxy": [
    [
      "    return JS_GetPropertyInternal(ctx, ctx->global_obj, prop,\n",
      "    if (throw_ref_error && p->class_id == JS_CLASS_PROXY && !JS_HasProperty(ctx, ctx->global_obj, prop))\n        return JS_ThrowReferenceErrorNotDefined(ctx, prop);\n$&",
    ],
    [
      "        val = JS_UNDEFINED;\n    }\n    prs = find_own_property1(p, prop);\n",
      "$&    if (p->class_id == JS_CLASS_PROXY) {\n        int is_there = JS_GetOwnProperty(ctx, NULL, ctx->global_obj, prop);\n        return min_int(0, is_there ? is_there : JS_DefinePropertyValue(ctx, ctx->global_obj, prop, val, flags));\n    }\n",
    ],
  ],

  "A proxy may change the value of a property that is writable and not configurable": [
    [
      "JS_PROP_WRITABLE && !(flags & JS_PROP_WRITABLE)) {\n                /* missing-proxy-check",
      "JS_PROP_WRITABLE && (flags & JS_PROP_HAS_WRITABLE) && !(flags & JS_PROP_WRITABLE)) {\n                /* missing-proxy-check",
    ],
    [
      "        if (flags & JS_PROP_HAS_WRITABLE) {\n            if ((desc.flags & (JS_PROP_GETSET |",
      "        if ((flags & JS_PROP_HAS_WRITABLE) && !(flags & JS_PROP_WRITABLE)) {\n            if ((desc.flags & (JS_PROP_GETSET |",
    ],
  ],

  "A proxy may describe a property that has a getter or a setter": [
    [
      "        if (target_desc_ret) {\n            /* convert result_desc.flags",
      "        if (result_desc.flags & (JS_PROP_HAS_GET | JS_PROP_HAS_SET))\n            result_desc.flags |= JS_PROP_GETSET;\n$&",
    ],
  ],

  "A `for await` whose body throws waits for its iterator to close": [
    [
      "    emit_label(s, label_body);\n    {\n",
      "    emit_label(s, label_body);\n    BlockEnv body;\n    int thrown = is_async ? begin_async_body(s, &body) : -1;\n    {\n",
    ],
    [
      "            emit_label(s, fd->scopes[using_scope_level].using_label_end);\n        }\n    }\n",
      "$&    if (is_async)\n        end_async_body(s, thrown);\n",
    ],
    [
      "            emit_op(s, OP_nip_catch);\n            /* stack: iter_obj next ret_val */",
      "            if (top->has_iterator && top->is_async_iterator)\n                emit_op(s, OP_nip_catch);\n$&",
    ],
  ],

  "An array is sorted as V8 sorts it": [
    ["rqsort(array, pos, sizeof(*array), js_array_cmp_generic, &asc);", "sort_items(array, pos, &asc);"],
    [
      "    /* make sort stable: compare array offsets */\n    return (ap->pos > bp->pos) - (ap->pos < bp->pos);",
      "    return 0;",
    ],
  ],

  "A date may have a narrow space, or `t` and `z` in lower case, and has one year at most": [
    ["c = (c == 0x2212) ? '-' : 'x';", "c = c == 0x2212 ? '-' : c == 0x202f ? ' ' : 'x';"],
    ["if (string_skip_char(sp, &p, 'T')) {", "if (string_skip_char(sp, &p, 'T') || string_skip_char(sp, &p, 't')) {"],
    ["if (sgn != 'Z') {", "if (sgn != 'Z' && sgn != 'z') {"],
    [
      "                if (p - p_start > 2) {\n",
      "                if (has_year && (p - p_start > 2 || val < 1 || val > 31))\n                    return false;\n$&",
    ],
  ],

  "A module that has waited for another's top-level `await` can be imported again": [
    ["                js_set_module_evaluated(ctx, m);\n", "                m->async_evaluation = false;\n$&"],
  ],

  "Code from a string knows the file that made it, from which its `import()` starts": [
    [
      'JS_EvalInternal(ctx, this_obj, str, len, "<input>", 1, flags, scope_idx);',
      "JS_EvalInternal(ctx, this_obj, str, len, name_for_eval(ctx), 1, flags, scope_idx);",
    ],
  ],

  "A call may have more than 65,535 arguments": [
    ["    uint16_t arg_count;\n    bool is_strict_mode;", "    uint32_t arg_count;\n    bool is_strict_mode;"],
    [
      '    if (len > JS_MAX_LOCAL_VARS) {\n        // XXX: check for stack overflow?\n        JS_ThrowRangeError(ctx, "too many arguments in function call (only %d allowed)",\n                           JS_MAX_LOCAL_VARS);',
      "    if (len > 1 << 18) {\n        JS_ThrowStackOverflow(ctx);",
    ],
  ],

  "The pool that small Buffers share cannot be transferred, nor can the buffer of a WebAssembly memory": [
    ["    uint8_t immutable;\n    uint8_t shared;", "    uint8_t is_pinned;\n$&"],
    ["    abuf->shared = (class_id == JS_CLASS_SHARED_ARRAY_BUFFER);", "    abuf->is_pinned = false;\n$&"],
    [
      '        return JS_ThrowTypeError(ctx, "cannot transfer a SharedArrayBuffer");\n',
      '$&    if (abuf->is_pinned || abuf->realloc_func == release_webassembly_memory)\n        return JS_ThrowTypeError(ctx, "ArrayBuffer is not detachable and could not be cloned.");\n',
    ],
  ],

  "What is only weakly held is not freed at once, but is not kept by being its own token": [
    ["    insert_weakref_record(target, wr);\n", "$&    keep_target(ctx, target);\n"],
    ["fre->token = js_dup(token);", "fre->token = js_same_value(ctx, token, target) ? JS_NULL : js_dup(token);"],
    [
      "js_same_value(ctx, fre->token, token)",
      "js_same_value(ctx, JS_IsNull(fre->token) ? fre->target : fre->token, token)",
    ],
    ["    insert_weakref_record(arg, wr);\n\n    JS_SetOpaqueInternal(obj, wrd);", "$&\n    keep_target(ctx, arg);"],
  ],

  "Local time follows the zone, to the second and across a change of the clocks": [
    ["tv += getTimezoneOffset(ti) * 60000;", "tv -= offset_at_wall_clock(ti) * 1000.0;"],
    [
      "tz = -getTimezoneOffset(d);\n            d += tz * 60000;",
      "tz = offset_at_instant(d) / 60;\n            d += offset_at_instant(d) * 1000;",
    ],
    ["getTimezoneOffset((int64_t)trunc(v))", "-offset_at_instant((int64_t)trunc(v)) / 60"],
  ],

  "Programs look for V8's words in these messages, and servers pass them on": [
    ...["null", "undefined"].flatMap(
      (value) =>
        /** @type {[string, string, number][]} */ ([
          [`"cannot read property '%s' of ${value}"`, `"Cannot read properties of ${value} (reading '%s')"`, 2],
          [`"cannot set property '%s' of ${value}"`, `"Cannot set properties of ${value} (setting '%s')"`, 1],
        ]),
    ),
    ['"%s is not initialized"', `"Cannot access '%s' before initialization"`],
    [`"'%s' is read-only"`, `"Cannot assign to read only property '%s' of object"`],
    ['JS_ThrowTypeError(ctx, "circular reference")', 'JS_ThrowTypeError(ctx, "Converting circular structure to JSON")'],
    ['"cannot convert symbol to string"', '"Cannot convert a Symbol value to a string"'],
    ['"cannot convert symbol to number"', '"Cannot convert a Symbol value to a number"'],
    ['"cannot convert BigInt to number"', '"Cannot convert a BigInt value to a number"'],
    ['"BigInt are forbidden in JSON.stringify"', '"Do not know how to serialize a BigInt"'],
    ['"invalid string length"', '"Invalid string length"', 6],
    ['"invalid brand on object"', '"Receiver must be an instance of class"'],
    ['"invalid array buffer length"', '"Array buffer allocation failed"', 5],
    ['"property is not configurable"', '"Cannot redefine property"', 2],
    ['"Date value is NaN"', '"Invalid time value"'],
    ['"invalid array length"', '"Invalid array length"', 4],
    [
      `"private class field '%s' does not exist"`,
      '"Cannot read private member %s from an object whose class did not declare it"',
    ],
    [
      "        if (JS_ToIndex(ctx, &len, argv[0]))\n            return JS_EXCEPTION;\n        buffer = js_array_buffer_constructor1(",
      '        if (JS_IsNumber(argv[0]) && (JS_ToIndex(ctx, &len, argv[0]) || len << size_log2 > INT32_MAX))\n            return JS_ThrowRangeError(ctx, "Invalid typed array length: %.16g", JS_VALUE_GET_TAG(argv[0]) == JS_TAG_INT ? JS_VALUE_GET_INT(argv[0]) : JS_VALUE_GET_FLOAT64(argv[0]));\n$&',
    ],
    [
      ' end_of_input:\n    js_parse_error(s, "Unexpected end of JSON input");',
      ' end_of_input:\n    json_parse_error(s, s->buf_end, "Unterminated string");',
    ],
    [
      `js_parse_error(s, "unexpected token: '%.*s'",\n                           (int)(s->buf_ptr - s->token.ptr), s->token.ptr);`,
      "unexpected_json_token(s);",
    ],
    [
      'js_parse_error(s, "unexpected data at the end")',
      'js_parse_error(s, "Unexpected non-whitespace character after JSON at position %d", (int)(s->token.ptr - s->buf_start))',
    ],
  ],
};

/**
 * Leaves the copy alone if it is as it should be, so that cargo does not compile it again.
 * @param {string} crate @param {string} additions @param {string} copy
 */
export function adaptQuickJs(crate, additions, copy) {
  const ours = (/** @type {string} */ name) => readFileSync(join(additions, name), "utf8");
  let source = readFileSync(join(crate, "quickjs/quickjs.c"), "utf8");
  for (const [reason, edits] of Object.entries(EDITS)) {
    for (const [old, replacement, count = 1] of edits) {
      const found = source.split(old).length - 1;
      if (found !== count)
        throw new Error(`QuickJS has ${JSON.stringify(old)} ${found} times, not ${count} (${reason})`);
      source = source.replaceAll(old, replacement);
    }
  }
  source = source.replace("#define JS_MAX_LOCAL_VARS", (line) => `${ours("declarations.h")}\n${line}`);
  source += ADDITIONS.map(ours).join("\n");

  const file = join(copy, "quickjs/quickjs.c");
  if (existsSync(file) && readFileSync(file, "utf8") === source) return;
  rmSync(copy, { recursive: true, force: true });
  cpSync(crate, copy, { recursive: true });
  writeFileSync(file, source);
}
