// The last match of any regular expression, for `RegExp.$1` and its like.

// The items are copied, since the program may change the array that it was given.
enum { MATCH_LAST_GROUP = 10, MATCH_INDEX, MATCH_INPUT, MATCH_ITEMS };

// The match and nine groups come first. Zeroes are valid values, which need no freeing.
static JSValue last_match[MATCH_ITEMS];

static void remember_match(JSContext *ctx, JSValueConst match)
{
    if (!JS_IsObject(match))
        return;
    JSObject *array = JS_VALUE_GET_OBJ(match);
    if (array->class_id != JS_CLASS_ARRAY || !array->fast_array)
        return;
    JSProperty *index, *input;
    JSShapeProperty *index_kind = find_own_property(&index, array, JS_ATOM_index);
    JSShapeProperty *input_kind = find_own_property(&input, array, JS_ATOM_input);
    if (!index_kind || !input_kind || ((index_kind->flags | input_kind->flags) & JS_PROP_TMASK))
        return;
    uint32_t count = array->u.array.count;
    JSValue *groups = array->u.array.u.values;
    for (uint32_t group = 0; group < MATCH_LAST_GROUP; group++)
        set_value(ctx, &last_match[group], group < count ? js_dup(groups[group]) : JS_UNDEFINED);
    set_value(ctx, &last_match[MATCH_LAST_GROUP], count > 1 ? js_dup(groups[count - 1]) : JS_UNDEFINED);
    set_value(ctx, &last_match[MATCH_INDEX], js_dup(index->u.value));
    set_value(ctx, &last_match[MATCH_INPUT], js_dup(input->u.value));
}

static JSValue get_last_match(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv)
{
    return js_create_array(ctx, MATCH_ITEMS, vc(last_match));
}
