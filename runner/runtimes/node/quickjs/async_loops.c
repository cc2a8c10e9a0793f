// When the body of a `for await` throws, the loop waits for the iterator to close before it throws on.
// QuickJS would call `return` and not wait, so that a stream was still open in the `catch` that follows.

// Gives the label that an exception in the body goes to.
static int begin_async_body(JSParseState *s, BlockEnv *body)
{
    push_break_entry(s->cur_func, body, JS_ATOM_NULL, -1, -1, 1);
    return emit_goto(s, OP_catch, -1);
}

// The comments give the stack after each step.
static void end_async_body(JSParseState *s, int thrown)
{
    int ended = new_label(s), closed = new_label(s);
    pop_break_entry(s->cur_func);
    if (js_is_live_code(s)) {
        emit_op(s, OP_drop);
        emit_goto(s, OP_goto, ended);
    }

    emit_label(s, thrown); // iterator, next, the loop's own catch, exception
    emit_op(s, OP_nip);
    emit_op(s, OP_nip);
    emit_op(s, OP_swap); // exception, iterator

    // The first exception wins over any that closing throws, as when there is no `return` to call.
    emit_goto(s, OP_catch, closed);
    emit_op(s, OP_dup2);
    emit_op(s, OP_drop); // exception, iterator, catch, iterator
    emit_op(s, OP_get_field2);
    emit_atom(s, JS_ATOM_return);
    emit_op(s, OP_call_method);
    emit_u16(s, 0);
    emit_op(s, OP_await);
    emit_op(s, OP_nip);

    emit_label(s, closed); // exception, iterator, result or second exception
    emit_op(s, OP_drop);
    emit_op(s, OP_drop);
    emit_op(s, OP_throw);
    emit_label(s, ended);
}
