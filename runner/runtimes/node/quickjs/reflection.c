// What V8 can tell of a value and JavaScript cannot, and the table of all that these files offer.
// js/internals.ts declares it.

static JSValue internals;

static JSValue call_hook(JSContext *ctx, const char *name, int argc, JSValueConst *argv)
{
    JSValue hook = JS_GetPropertyStr(ctx, internals, name);
    return JS_CallFree(ctx, hook, JS_UNDEFINED, argc, argv);
}

static JSValue do_nothing(JSContext *ctx, int argc, JSValueConst *argv)
{
    return JS_UNDEFINED;
}

// The language promises that a target lasts until the code that is running has ended. The hook keeps it for longer.
static void keep_target(JSContext *ctx, JSValueConst target)
{
    JS_EnqueueJob(ctx, do_nothing, 1, &target);
    JSValue result = call_hook(ctx, "keepTarget", 1, &target);
    JS_FreeValue(ctx, JS_IsException(result) ? JS_GetException(ctx) : result);
}

static JSValue allocated_bytes(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    return js_number(ctx->rt->malloc_state.malloc_size);
}

static JSValue is_of_class(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv, int class_id)
{
    return js_bool(JS_IsObject(argv[0]) && JS_VALUE_GET_OBJ(argv[0])->class_id == class_id);
}

static JSValue private_symbol(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSAtom name = JS_ValueToAtom(ctx, argv[0]);
    if (name == JS_ATOM_NULL)
        return JS_EXCEPTION;
    JSValue symbol = JS_NewSymbolFromAtom(ctx, name, JS_ATOM_TYPE_PRIVATE);
    JS_FreeAtom(ctx, name);
    return symbol;
}

static JSValue promise_details(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSPromiseData *promise = JS_GetOpaque(argv[0], JS_CLASS_PROMISE);
    if (!promise)
        return JS_UNDEFINED;
    JSValueConst details[] = { js_int32(promise->promise_state), promise->promise_result };
    return js_create_array(ctx, promise->promise_state == JS_PROMISE_PENDING ? 1 : 2, details);
}

static JSValue proxy_details(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSProxyData *proxy = JS_GetOpaque(argv[0], JS_CLASS_PROXY);
    if (!proxy)
        return JS_UNDEFINED;
    JSValueConst live[] = { proxy->target, proxy->handler }, revoked[] = { JS_NULL, JS_NULL };
    return js_create_array(ctx, 2, proxy->is_revoked ? revoked : live);
}

// For a weak collection, or the iterator of a Map or a Set: whether it has pairs, then all that it has.
static JSValue preview_entries(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSValueConst collection = argv[0];
    JSClassID class_id = JS_GetClassID(collection);
    JSIteratorKindEnum kind = class_id == JS_CLASS_WEAKMAP ? JS_ITERATOR_KIND_KEY_AND_VALUE : JS_ITERATOR_KIND_KEY;
    JSMapRecord *last_given = NULL;
    if (class_id == JS_CLASS_MAP_ITERATOR || class_id == JS_CLASS_SET_ITERATOR) {
        JSMapIteratorData *iterator = JS_GetOpaque(collection, class_id);
        collection = iterator->obj;
        kind = iterator->kind;
        last_given = iterator->cur_record;
        class_id = JS_GetClassID(collection);
    }
    JSValue entries = JS_NewArray(ctx);
    if (JS_IsException(entries))
        return entries;
    append(ctx, entries, js_bool(kind == JS_ITERATOR_KIND_KEY_AND_VALUE));
    if (class_id < JS_CLASS_MAP || class_id > JS_CLASS_WEAKSET)
        return entries;
    struct list_head *end = &((JSMapState *)JS_GetOpaque(collection, class_id))->records;
    for (struct list_head *link = (last_given ? &last_given->link : end)->next; link != end; link = link->next) {
        JSMapRecord *record = list_entry(link, JSMapRecord, link);
        if (!record->empty && kind != JS_ITERATOR_KIND_VALUE)
            append(ctx, entries, js_dup(record->key));
        if (!record->empty && kind != JS_ITERATOR_KIND_KEY)
            append(ctx, entries, js_dup(class_id == JS_CLASS_SET ? record->key : record->value));
    }
    return entries;
}

// The keys that an array has besides its indices, found without listing those. Nothing for any other object.
static JSValue named_keys(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSClassID class_id = JS_GetClassID(argv[0]);
    if (class_id != JS_CLASS_ARRAY && !is_typed_array(class_id))
        return JS_UNDEFINED;
    JSValue keys = JS_NewArray(ctx);
    if (JS_IsException(keys))
        return keys;
    JSShape *shape = JS_VALUE_GET_OBJ(argv[0])->shape;
    for (int number = 0; number < shape->prop_count; number++) {
        JSAtom key = get_shape_prop(shape)[number].atom;
        uint32_t index;
        if (key != JS_ATOM_NULL && !JS_AtomIsArrayIndex(ctx, &index, key) &&
            JS_AtomGetKind(ctx, key) != JS_ATOM_KIND_PRIVATE)
            append(ctx, keys, JS_AtomToValue(ctx, key));
    }
    return keys;
}

// For the module of that name, whether it has a top-level `await`, and then the names of those that it imports.
static JSValue module_details(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSAtom name = JS_ValueToAtom(ctx, argv[0]);
    JSModuleDef *module = js_find_loaded_module(ctx, name, JS_UNDEFINED);
    JS_FreeAtom(ctx, name);
    JSValue details = module ? JS_NewArray(ctx) : JS_UNDEFINED;
    if (!JS_IsObject(details))
        return details;
    append(ctx, details, js_bool(module->has_tla));
    for (int number = 0; number < module->req_module_entries_count; number++) {
        JSModuleDef *imported = module->req_module_entries[number].module;
        if (imported)
            append(ctx, details, JS_AtomToString(ctx, imported->module_name));
    }
    return details;
}

static JSValue forbid_transfer(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    JSArrayBuffer *buffer = JS_GetOpaque(argv[0], JS_CLASS_ARRAY_BUFFER);
    if (buffer)
        buffer->is_pinned = true;
    return JS_UNDEFINED;
}

static const JSCFunctionListEntry type_checks[] = {
    JS_CFUNC_MAGIC_DEF("isArrayBuffer", 1, is_of_class, JS_CLASS_ARRAY_BUFFER),
    JS_CFUNC_MAGIC_DEF("isAsyncGeneratorFunction", 1, is_of_class, JS_CLASS_ASYNC_GENERATOR_FUNCTION),
    JS_CFUNC_MAGIC_DEF("isAsyncGeneratorObject", 1, is_of_class, JS_CLASS_ASYNC_GENERATOR),
    JS_CFUNC_MAGIC_DEF("isBigIntObject", 1, is_of_class, JS_CLASS_BIG_INT),
    JS_CFUNC_MAGIC_DEF("isBooleanObject", 1, is_of_class, JS_CLASS_BOOLEAN),
    JS_CFUNC_MAGIC_DEF("isDataView", 1, is_of_class, JS_CLASS_DATAVIEW),
    JS_CFUNC_MAGIC_DEF("isDate", 1, is_of_class, JS_CLASS_DATE),
    JS_CFUNC_MAGIC_DEF("isMap", 1, is_of_class, JS_CLASS_MAP),
    JS_CFUNC_MAGIC_DEF("isMapIterator", 1, is_of_class, JS_CLASS_MAP_ITERATOR),
    JS_CFUNC_MAGIC_DEF("isModuleNamespaceObject", 1, is_of_class, JS_CLASS_MODULE_NS),
    JS_CFUNC_MAGIC_DEF("isNativeError", 1, is_of_class, JS_CLASS_ERROR),
    JS_CFUNC_MAGIC_DEF("isNumberObject", 1, is_of_class, JS_CLASS_NUMBER),
    JS_CFUNC_MAGIC_DEF("isPlainAsyncFunction", 1, is_of_class, JS_CLASS_ASYNC_FUNCTION),
    JS_CFUNC_MAGIC_DEF("isPlainGeneratorFunction", 1, is_of_class, JS_CLASS_GENERATOR_FUNCTION),
    JS_CFUNC_MAGIC_DEF("isPlainGeneratorObject", 1, is_of_class, JS_CLASS_GENERATOR),
    JS_CFUNC_MAGIC_DEF("isPromise", 1, is_of_class, JS_CLASS_PROMISE),
    JS_CFUNC_MAGIC_DEF("isProxy", 1, is_of_class, JS_CLASS_PROXY),
    JS_CFUNC_MAGIC_DEF("isRegExp", 1, is_of_class, JS_CLASS_REGEXP),
    JS_CFUNC_MAGIC_DEF("isSet", 1, is_of_class, JS_CLASS_SET),
    JS_CFUNC_MAGIC_DEF("isSetIterator", 1, is_of_class, JS_CLASS_SET_ITERATOR),
    JS_CFUNC_MAGIC_DEF("isSharedArrayBuffer", 1, is_of_class, JS_CLASS_SHARED_ARRAY_BUFFER),
    JS_CFUNC_MAGIC_DEF("isSloppyArguments", 1, is_of_class, JS_CLASS_MAPPED_ARGUMENTS),
    JS_CFUNC_MAGIC_DEF("isStrictArguments", 1, is_of_class, JS_CLASS_ARGUMENTS),
    JS_CFUNC_MAGIC_DEF("isStringObject", 1, is_of_class, JS_CLASS_STRING),
    JS_CFUNC_MAGIC_DEF("isSymbolObject", 1, is_of_class, JS_CLASS_SYMBOL),
    JS_CFUNC_MAGIC_DEF("isWeakMap", 1, is_of_class, JS_CLASS_WEAKMAP),
    JS_CFUNC_MAGIC_DEF("isWeakSet", 1, is_of_class, JS_CLASS_WEAKSET),
};

static const JSCFunctionListEntry internal_functions[] = {
    JS_OBJECT_DEF("types", type_checks, countof(type_checks), JS_PROP_C_W_E),
    JS_CFUNC_DEF("allocatedBytes", 0, allocated_bytes),
    JS_CFUNC_DEF("currentFrames", 1, current_frames),
    JS_CFUNC_DEF("forbidTransfer", 1, forbid_transfer),
    JS_CFUNC_DEF("getContinuation", 0, get_continuation),
    JS_CFUNC_DEF("isGuarded", 2, is_guarded),
    JS_CFUNC_DEF("lastMatch", 0, get_last_match),
    JS_CFUNC_DEF("locate", 2, locate),
    JS_CFUNC_DEF("moduleDetails", 1, module_details),
    JS_CFUNC_DEF("namedKeys", 1, named_keys),
    JS_CFUNC_DEF("newRealm", 0, new_realm),
    JS_CFUNC_DEF("previewEntries", 1, preview_entries),
    JS_CFUNC_DEF("privateSymbol", 1, private_symbol),
    JS_CFUNC_DEF("promiseDetails", 1, promise_details),
    JS_CFUNC_DEF("proxyDetails", 1, proxy_details),
    JS_CFUNC_DEF("queueJob", 1, queue_job),
    JS_CFUNC_DEF("runJobs", 0, run_jobs),
    JS_CFUNC_DEF("runScript", 3, run_script),
    JS_CFUNC_DEF("setContinuation", 1, set_continuation),
    JS_CFUNC_DEF("stackRecord", 1, stack_record),
    JS_CFUNC_DEF("usePromiseHooks", 1, use_promise_hooks),
};

JSValue create_internals(JSContext *ctx)
{
    prepare_stacks(ctx);
    current_continuation = JS_UNDEFINED;
    internals = JS_NewObject(ctx);
    JS_SetPropertyFunctionList(ctx, internals, internal_functions, countof(internal_functions));
    return js_dup(internals);
}
