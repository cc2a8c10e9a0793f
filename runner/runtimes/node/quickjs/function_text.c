// What bytecode keeps of its functions' text, which only `toString` reads.
//
// A nested function repeats the text of its parent, so keeping it all would cost more than the code.

// As `FunctionText` in js/host.ts.
static enum { KEEP_TEXT, KEEP_PLACE, KEEP_NOTHING } function_text;

// A place is a NUL, then the offset and the length in bytes.
static char *store_function_text(JSContext *ctx, const uint8_t *script, const uint8_t *text, int *len)
{
    char substitute[32] = "";
    switch (function_text) {
    case KEEP_TEXT:
        return js_strndup(ctx, (const char *)text, *len);
    case KEEP_PLACE:
        *len = 1 + snprintf(substitute + 1, sizeof(substitute) - 1, "%d,%d", (int)(text - script), *len);
        break;
    case KEEP_NOTHING:
        // This is how `util.inspect` and others know a class.
        if (!strncmp((const char *)text, "class ", 6))
            strcpy(substitute, "class { [native code] }");
        *len = strlen(substitute);
    }
    return js_strndup(ctx, substitute, *len);
}

static JSValue read_function_text(JSContext *ctx, JSFunctionBytecode *code)
{
    if (code->source[0])
        return JS_NewStringLen(ctx, code->source, code->source_len);
    JSValue place[] = {
        JS_AtomToString(ctx, code->filename),
        JS_NewStringLen(ctx, code->source + 1, code->source_len - 1),
    };
    JSValue text = call_hook(ctx, "functionText", 2, vc(place));
    JS_FreeValue(ctx, place[0]);
    JS_FreeValue(ctx, place[1]);
    return text;
}

// Returns what it was.
int keep_function_text(int kept)
{
    int before = function_text;
    function_text = kept;
    return before;
}
