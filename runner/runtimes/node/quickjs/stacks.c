// `error.stack` as V8 has it: an own accessor, whose text is made when it is first read.
//
// Under a private key, the error has an array. It is `[true, stack]` once the stack is known.
// Before that it is `false` and then three items for each frame: a function, an offset in its
// bytecode, and whether it was called by `new`. A syntax error begins with a file, a line and a column.

#define MAX_FRAMES 200

static JSAtom stack_key;
// As `RUNTIME_FILE` in engine/src/lib.rs.
static JSAtom runtime_file;
static JSValue stack_getter, stack_setter;

static void append(JSContext *ctx, JSValueConst array, JSValue item)
{
    uint32_t index = JS_VALUE_GET_OBJ(array)->u.array.count;
    JS_DefinePropertyValueUint32(ctx, array, index, item, JS_PROP_C_W_E);
}

static JSFunctionBytecode *code_of(JSValueConst function)
{
    if (!JS_IsObject(function) || !js_class_has_bytecode(JS_VALUE_GET_OBJ(function)->class_id))
        return NULL;
    return JS_VALUE_GET_OBJ(function)->u.func.function_bytecode;
}

// V8 shows no frame for these, and libraries count frames to find their callers.
static bool only_forwards(JSValueConst function)
{
    JSObject *object = JS_VALUE_GET_OBJ(function);
    if (object->class_id != JS_CLASS_C_FUNCTION)
        return false;
    JSCFunctionType native = object->u.cfunc.c_function;
    return native.generic == js_function_call || native.generic_magic == js_function_apply ||
           native.generic == js_reflect_apply || native.generic == js_reflect_construct;
}

static void append_frames(JSContext *ctx, JSValueConst record, JSStackFrame *frame, int limit)
{
    bool is_innermost = true;
    for (; frame && limit > 0; frame = frame->prev_frame) {
        if (!JS_IsObject(frame->cur_func) || only_forwards(frame->cur_func))
            continue;
        JSFunctionBytecode *code = code_of(frame->cur_func);
        // Node has native code where we have our script, so its frames are shown only where it throws.
        bool is_ours = code && code->filename == runtime_file;
        is_innermost &= is_ours || !code;
        if (is_ours && !is_innermost)
            continue;
        append(ctx, record, js_dup(frame->cur_func));
        append(ctx, record, js_int32(code && frame->cur_pc ? frame->cur_pc - code->byte_code_buf - 1 : 0));
        append(ctx, record, js_bool(frame->is_constructor));
        limit--;
    }
}

// The frames up to and including that of `hidden` are left out.
static void attach_stack(JSContext *ctx, JSValueConst target, JSValueConst hidden,
                         const char *filename, int line, int column, int flags)
{
    bool is_asked_for = flags & JS_BACKTRACE_FLAG_FILTER_FUNC;
    if (!stack_key || !(is_asked_for || can_store_error_stack(target)))
        return;
    JSValue thrown = JS_GetException(ctx);
    JSValue record = JS_NewArray(ctx);
    if (JS_IsException(record))
        return;
    append(ctx, record, JS_FALSE);
    if (filename) {
        append(ctx, record, JS_NewString(ctx, filename));
        append(ctx, record, js_int32(line));
        append(ctx, record, js_int32(column));
    }

    JSStackFrame *first = ctx->rt->current_stack_frame;
    if (first && (flags & JS_BACKTRACE_FLAG_SKIP_FIRST_LEVEL))
        first = first->prev_frame;
    if (code_of(hidden) || (is_asked_for && JS_IsFunction(ctx, hidden))) {
        JSStackFrame *found = first;
        while (found && !js_same_value(ctx, found->cur_func, hidden))
            found = found->prev_frame;
        first = found ? found->prev_frame : is_asked_for ? NULL : first;
    }
    double limit = 0;
    if (JS_IsNumber(ctx->error_stack_trace_limit))
        JS_ToFloat64(ctx, &limit, ctx->error_stack_trace_limit);
    append_frames(ctx, record, first, limit > MAX_FRAMES ? MAX_FRAMES : limit > 0 ? limit : 0);

    JS_DefinePropertyValue(ctx, target, stack_key, record, JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE);
    JS_DefinePropertyGetSet(ctx, target, JS_ATOM_stack, js_dup(stack_getter), js_dup(stack_setter),
                            JS_PROP_CONFIGURABLE);
    if (JS_IsError(target) && JS_IsUndefined(JS_VALUE_GET_OBJ(target)->u.object_data)) {
        // So that it gets no other when it is thrown, if this one has been deleted.
        JS_VALUE_GET_OBJ(target)->u.object_data = JS_NULL;
    }
    JS_Throw(ctx, thrown);
}

static void settle_stack(JSContext *ctx, JSValueConst record, JSValueConst stack)
{
    JS_SetProperty(ctx, record, JS_ATOM_length, js_int32(0));
    append(ctx, record, JS_TRUE);
    append(ctx, record, js_dup(stack));
}

static JSValue get_stack(JSContext *ctx, JSValueConst error, int argc, JSValueConst *argv)
{
    JSValue record = JS_IsObject(error) ? JS_GetProperty(ctx, error, stack_key) : JS_UNDEFINED;
    if (!JS_IsArray(record))
        return record;
    JSValue stack;
    if (JS_ToBoolFree(ctx, JS_GetPropertyUint32(ctx, record, 0))) {
        stack = JS_GetPropertyUint32(ctx, record, 1);
    } else {
        JSValueConst arguments[] = { error, record };
        stack = call_hook(ctx, "formatStack", 2, arguments);
        if (!JS_IsException(stack))
            settle_stack(ctx, record, stack);
    }
    JS_FreeValue(ctx, record);
    return stack;
}

static JSValue set_stack(JSContext *ctx, JSValueConst error, int argc, JSValueConst *argv)
{
    JSProperty *own;
    if (!JS_IsObject(error))
        return JS_UNDEFINED;
    if (find_own_property(&own, JS_VALUE_GET_OBJ(error), stack_key))
        settle_stack(ctx, own->u.value, argv[0]);
    else if (JS_DefinePropertyValue(ctx, error, JS_ATOM_stack, js_dup(argv[0]),
                                    JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE) < 0)
        return JS_EXCEPTION;
    return JS_UNDEFINED;
}

static JSValue stack_record(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    return JS_GetProperty(ctx, argv[0], stack_key);
}

static JSValue current_frames(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    int limit;
    if (JS_ToInt32(ctx, &limit, argv[0]))
        return JS_EXCEPTION;
    JSValue record = JS_NewArray(ctx);
    if (JS_IsException(record))
        return record;
    append(ctx, record, JS_FALSE);
    append_frames(ctx, record, ctx->rt->current_stack_frame->prev_frame, limit);
    return record;
}

// The file, the line and the column of an offset in a function's bytecode.
static JSValue locate(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSFunctionBytecode *code = code_of(argv[0]);
    int offset, column;
    if (JS_ToInt32(ctx, &offset, argv[1]))
        return JS_EXCEPTION;
    if (!code)
        return JS_UNDEFINED;
    int line = find_line_num(ctx, code, offset, &column);
    JSValue place = JS_NewArray(ctx);
    if (JS_IsException(place))
        return place;
    append(ctx, place, JS_AtomToString(ctx, code->filename));
    append(ctx, place, js_int32(line));
    append(ctx, place, js_int32(column));
    return place;
}

// Whether an offset in a function's bytecode is within a `try`.
static JSValue is_guarded(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSFunctionBytecode *code = code_of(argv[0]);
    int offset;
    if (JS_ToInt32(ctx, &offset, argv[1]))
        return JS_EXCEPTION;
    for (int at = 0; code && at < offset && at < code->byte_code_len;) {
        const uint8_t *instruction = code->byte_code_buf + at;
        if (*instruction == OP_catch && offset < at + 1 + (int32_t)get_u32(instruction + 1))
            return JS_TRUE;
        at += short_opcode_info(*instruction).size;
    }
    return JS_FALSE;
}

// It is "eval at FILE", and is good until the next call.
static const char *name_for_eval(JSContext *ctx)
{
    static char name[1024];
    JSStackFrame *frame = ctx->rt->current_stack_frame;
    while (frame && !code_of(frame->cur_func))
        frame = frame->prev_frame;
    const char *file = frame ? JS_AtomToCString(ctx, code_of(frame->cur_func)->filename) : NULL;
    bool is_nested = file && !strncmp(file, "eval at ", 8);
    snprintf(name, sizeof(name), is_nested ? "%s" : "eval at %s", file ? file : "<anonymous>");
    JS_FreeCString(ctx, file);
    return name;
}

static void prepare_stacks(JSContext *ctx)
{
    runtime_file = JS_NewAtom(ctx, "node:internal/runner");
    stack_key = JS_NewAtom(ctx, "stack record");
    JSValue key = JS_NewSymbolFromAtom(ctx, stack_key, JS_ATOM_TYPE_PRIVATE);
    stack_key = JS_ValueToAtom(ctx, key);
    stack_getter = JS_NewCFunction(ctx, get_stack, "", 0);
    stack_setter = JS_NewCFunction(ctx, set_stack, "", 1);
}
