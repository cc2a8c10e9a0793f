// Further realms, for the contexts of `node:vm`, and running a script for a limited time.
//
// A native function runs in the realm that made it, and keeps that realm alive.

static uint64_t deadline_ns;

static int is_past_deadline(JSRuntime *rt, void *opaque)
{
    return deadline_ns && js__hrtime_ns() >= deadline_ns;
}

// Its arguments are bytecode, a time in milliseconds or -1, and what to return if that runs out.
static JSValue run_script(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    size_t len;
    double timeout = -1;
    if (JS_IsNumber(argv[1]))
        JS_ToFloat64(ctx, &timeout, argv[1]);
    const uint8_t *bytecode = JS_GetUint8Array(ctx, &len, argv[0]);
    JSValue script = bytecode ? JS_ReadObject(ctx, bytecode, len, JS_READ_OBJ_BYTECODE) : JS_EXCEPTION;
    if (JS_IsException(script))
        return script;
    uint64_t outer = deadline_ns, own = timeout < 0 ? 0 : js__hrtime_ns() + timeout * 1e6;
    if (!own || (outer && outer <= own))
        return JS_EvalFunction(ctx, script);

    deadline_ns = own;
    JS_SetInterruptHandler(ctx->rt, is_past_deadline, NULL);
    JSValue result = JS_EvalFunction(ctx, script);
    deadline_ns = outer;
    if (!JS_IsException(result) || !JS_IsUncatchableError(ctx->rt->current_exception))
        return result;
    JS_FreeValue(ctx, JS_GetException(ctx));
    return js_dup(argv[2]);
}

// From now on, the realm's global names are the properties of this proxy.
static JSValue replace_global(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    if (!JS_IsObject(argv[0]))
        return JS_ThrowTypeErrorNotAnObject(ctx);
    set_value(ctx, &ctx->global_obj, js_dup(argv[0]));
    return JS_UNDEFINED;
}

static JSValue refuse_eval(JSContext *ctx, JSValueConst self, const char *input, size_t len,
                           const char *filename, int line, int flags, int scope)
{
    JSValue error = JS_NewPlainError(ctx, "Code generation from strings disallowed for this context");
    JS_SetPrototype(ctx, error, ctx->native_error_proto[JS_EVAL_ERROR]);
    return JS_Throw(ctx, error);
}

static JSValue forbid_eval(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    ctx->eval_internal = refuse_eval;
    return JS_UNDEFINED;
}

static const JSCFunctionListEntry realm_functions[] = {
    JS_CFUNC_DEF("runScript", 3, run_script),
    JS_CFUNC_DEF("replaceGlobal", 1, replace_global),
    JS_CFUNC_DEF("forbidEval", 0, forbid_eval),
};

static JSValue new_realm(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSContext *realm = JS_NewContext(ctx->rt);
    if (!realm)
        return JS_ThrowOutOfMemory(ctx);
    JSValue handle = JS_NewObject(realm);
    if (!JS_IsException(handle)) {
        JS_SetPropertyFunctionList(realm, handle, realm_functions, countof(realm_functions));
        JS_SetPropertyStr(realm, handle, "global", JS_GetGlobalObject(realm));
    }
    JS_FreeContext(realm);
    return handle;
}
