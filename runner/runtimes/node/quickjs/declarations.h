// What QuickJS's own code calls of ours, once recipe/quickjs.mjs has edited it. The files beside
// this one are added to the end of quickjs.c, since they need its private types.

struct BlockEnv;
struct JSFunctionBytecode;
struct JSParseState;
struct ValueSlot;
struct array_sort_context;

// reflection.c
static JSValue call_hook(JSContext *ctx, const char *name, int argc, JSValueConst *argv);
static void keep_target(JSContext *ctx, JSValueConst target);

// stacks.c
static void attach_stack(JSContext *ctx, JSValueConst target, JSValueConst hidden,
                         const char *filename, int line, int column, int flags);
static const char *name_for_eval(JSContext *ctx);

// continuations.c
static JSValue current_continuation;
static JSValue capture_continuation(JSContext *ctx);
static JSValue run_in_continuation(JSContext *ctx, JSValue continuation, JSJobFunc *job, int argc,
                                   JSValueConst *argv);
static void enqueue_reaction(JSContext *ctx, JSValueConst continuation, JSValueConst *argv);

// matches.c
static void remember_match(JSContext *ctx, JSValueConst match);

// function_text.c
static char *store_function_text(JSContext *ctx, const uint8_t *script, const uint8_t *text, int *len);
static JSValue read_function_text(JSContext *ctx, struct JSFunctionBytecode *code);

// async_loops.c
static int begin_async_body(struct JSParseState *s, struct BlockEnv *body);
static void end_async_body(struct JSParseState *s, int thrown);

// sorting.c
static void sort_items(struct ValueSlot *items, size_t count, struct array_sort_context *order);

// json_errors.c
static void unexpected_json_token(struct JSParseState *s);

// engine/src/zone.rs. Each takes milliseconds, and gives seconds east of Greenwich.
// They are weak since rquickjs's macros link a copy of QuickJS too.
__attribute__((weak)) int offset_at_instant(int64_t instant);
__attribute__((weak)) int offset_at_wall_clock(int64_t wall_clock);

// webassembly/src/buffers.rs. It is weak for the same reason.
__attribute__((weak)) JSReallocArrayBufferDataFunc release_webassembly_memory;
