// A value that follows the code across `await` and `then`, on which AsyncLocalStorage is built.
//
// A job runs with the value that was current when it was asked for. While async_hooks has a hook,
// the value is a function instead, which is called with `true` before the job and `false` after it.

static bool has_promise_hooks;

static JSValue capture_continuation(JSContext *ctx)
{
    if (!has_promise_hooks)
        return js_dup(current_continuation);
    has_promise_hooks = false;
    JSValue scope = call_hook(ctx, "scopeOfReaction", 0, NULL);
    has_promise_hooks = true;
    if (!JS_IsException(scope))
        return scope;
    JS_FreeValue(ctx, JS_GetException(ctx));
    return js_dup(current_continuation);
}

static void enqueue_reaction(JSContext *ctx, JSValueConst continuation, JSValueConst *argv)
{
    JSValue own = current_continuation;
    current_continuation = unsafe_unconst(continuation);
    JS_EnqueueJob(ctx, promise_reaction_job, 5, argv);
    current_continuation = own;
}

static bool cross_scope(JSContext *ctx, JSValueConst scope, bool is_entering)
{
    JSValueConst argument = js_bool(is_entering);
    return !JS_IsException(JS_Call(ctx, scope, JS_UNDEFINED, 1, &argument));
}

// It takes `continuation` over.
static JSValue run_in_continuation(JSContext *ctx, JSValue continuation, JSJobFunc *job, int argc,
                                   JSValueConst *argv)
{
    JSValue outer = current_continuation;
    bool is_scope = JS_IsFunction(ctx, continuation);
    current_continuation = is_scope ? JS_UNDEFINED : continuation;
    JSValue result = JS_EXCEPTION;
    if (!is_scope || cross_scope(ctx, continuation, true))
        result = job(ctx, argc, argv);
    if (is_scope) {
        if (!JS_IsException(result) && !cross_scope(ctx, continuation, false))
            set_value(ctx, &result, JS_EXCEPTION);
        JS_FreeValue(ctx, continuation);
    }
    set_value(ctx, &current_continuation, outer);
    return result;
}

static JSValue get_continuation(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    return js_dup(current_continuation);
}

static JSValue set_continuation(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    set_value(ctx, &current_continuation, js_dup(argv[0]));
    return JS_UNDEFINED;
}

static JSValue use_promise_hooks(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    has_promise_hooks = JS_ToBool(ctx, argv[0]);
    return JS_UNDEFINED;
}

static JSValue call_job(JSContext *ctx, int argc, JSValueConst *argv)
{
    return JS_Call(ctx, argv[0], JS_UNDEFINED, 0, NULL);
}

static JSValue queue_job(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    return JS_EnqueueJob(ctx, call_job, 1, argv) ? JS_EXCEPTION : JS_UNDEFINED;
}

// An exception from one job leaves the rest queued.
static JSValue run_jobs(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSContext *realm;
    int status;
    while ((status = JS_ExecutePendingJob(ctx->rt, &realm)) > 0)
        ;
    return status < 0 ? JS_EXCEPTION : JS_UNDEFINED;
}
