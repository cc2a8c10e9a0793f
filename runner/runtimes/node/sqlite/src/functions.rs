//! Functions, aggregates and the authorizer, which the scripts define.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

use libsqlite3_sys::{self as ffi, sqlite3_context, sqlite3_value};
use rquickjs::function::Rest;
use rquickjs::{Object, Result, Value};

use crate::callbacks::{empty_slot, invoke, serve};
use crate::connection::{Connection, Handle};
use crate::values::{Text, c_string, set_result, to_js};

pub(crate) fn add_function<'js>(
    connection: Handle<'js>,
    name: Text,
    arity: c_int,
    flags: c_int,
    function: Object<'js>,
) -> Result<()> {
    let connection = connection.borrow();
    let raw = connection.raw()?;
    let slot = connection.slots.fill(function);
    let flags = flags | ffi::SQLITE_UTF8;
    // SAFETY: the connection is open, and the name is a C string.
    connection.call(|| unsafe {
        ffi::sqlite3_create_function_v2(
            raw,
            name.as_ptr(),
            arity,
            flags,
            slot,
            Some(call),
            None,
            None,
            Some(empty_slot),
        )
    })
}

/// With an `inverse`, it is a window function too.
pub(crate) fn add_aggregate<'js>(
    connection: Handle<'js>,
    name: Text,
    arity: c_int,
    flags: c_int,
    aggregate: Object<'js>,
) -> Result<()> {
    let is_window = aggregate.get::<_, Value>("inverse")?.is_function();
    let connection = connection.borrow();
    let raw = connection.raw()?;
    let slot = connection.slots.fill(aggregate);
    // SAFETY: the connection is open, and the name is a C string.
    connection.call(|| unsafe {
        ffi::sqlite3_create_window_function(
            raw,
            name.as_ptr(),
            arity,
            flags | ffi::SQLITE_UTF8,
            slot,
            Some(step),
            Some(finish),
            is_window.then_some(value),
            is_window.then_some(inverse),
            Some(empty_slot),
        )
    })
}

pub(crate) fn set_authorizer<'js>(
    connection: Handle<'js>,
    authorizer: Option<Object<'js>>,
) -> Result<()> {
    let connection = connection.borrow();
    let raw = connection.raw()?;
    let slot = authorizer.map_or(null_mut(), |authorizer| connection.slots.fill(authorizer));
    // SAFETY: the connection is open.
    let status =
        unsafe { ffi::sqlite3_set_authorizer(raw, (!slot.is_null()).then_some(authorize), slot) };
    connection.slots.empty(connection.authorizer.replace(slot));
    connection.check(status)
}

/// Converts the arguments of a callback, as the `integers` of its `owner` says.
///
/// # Safety
///
/// They must be what SQLite passed to the callback that is running.
pub(crate) unsafe fn arguments<'js>(
    connection: &Connection<'js>,
    owner: &Object<'js>,
    count: c_int,
    values: *mut *mut sqlite3_value,
) -> Result<Vec<Value<'js>>> {
    let integers = owner.get("integers")?;
    // SAFETY: the caller says so.
    (0..count as usize)
        .map(|index| unsafe { to_js(connection, *values.add(index), integers) })
        .collect()
}

unsafe extern "C" fn call(
    context: *mut sqlite3_context,
    count: c_int,
    values: *mut *mut sqlite3_value,
) {
    // SAFETY: they are what SQLite passed.
    unsafe {
        answer(context, |connection, function| {
            let arguments = arguments(connection, &function, count, values)?;
            set_result(context, &invoke(&function, "call", (Rest(arguments),))?)
        });
    }
}

unsafe extern "C" fn step(
    context: *mut sqlite3_context,
    count: c_int,
    values: *mut *mut sqlite3_value,
) {
    // SAFETY: they are what SQLite passed.
    unsafe { accumulate("step", context, count, values) };
}

unsafe extern "C" fn inverse(
    context: *mut sqlite3_context,
    count: c_int,
    values: *mut *mut sqlite3_value,
) {
    // SAFETY: they are what SQLite passed.
    unsafe { accumulate("inverse", context, count, values) };
}

unsafe extern "C" fn value(context: *mut sqlite3_context) {
    // SAFETY: it is what SQLite passed.
    unsafe { conclude("value", context) };
}

unsafe extern "C" fn finish(context: *mut sqlite3_context) {
    // SAFETY: it is what SQLite passed.
    unsafe { conclude("finish", context) };
}

unsafe fn accumulate(
    method: &str,
    context: *mut sqlite3_context,
    count: c_int,
    values: *mut *mut sqlite3_value,
) {
    // SAFETY: the caller gives what SQLite passed.
    unsafe {
        answer(context, |connection, aggregate| {
            let group = group(&aggregate, context)?;
            invoke(
                &aggregate,
                method,
                (group, Rest(arguments(connection, &aggregate, count, values)?)),
            )
        });
    }
}

unsafe fn conclude(method: &str, context: *mut sqlite3_context) {
    // SAFETY: the caller gives what SQLite passed.
    unsafe {
        answer(context, |_, aggregate| {
            set_result(context, &invoke(&aggregate, method, (group(&aggregate, context)?,))?)
        });
    }
}

/// A number for the group of rows that is being aggregated. A later group may get the same, and
/// the aggregate's `start` is told when one begins.
unsafe fn group(aggregate: &Object<'_>, context: *mut sqlite3_context) -> Result<usize> {
    // SAFETY: SQLite gives each group this byte, which begins as zero.
    let has_begun = unsafe { ffi::sqlite3_aggregate_context(context, 1).cast::<bool>().as_mut() };
    let has_begun = has_begun.ok_or(rquickjs::Error::Allocation)?;
    let group = std::ptr::from_mut(has_begun).addr();
    if !std::mem::replace(has_begun, true) {
        invoke::<()>(aggregate, "start", (group,))?;
    }
    Ok(group)
}

/// Gives `work` the function's object, and fails the statement if it throws.
unsafe fn answer(
    context: *mut sqlite3_context,
    work: impl for<'js> FnOnce(&Connection<'js>, Object<'js>) -> Result<()>,
) {
    // SAFETY: the caller gives what SQLite passed.
    unsafe {
        let slot = ffi::sqlite3_user_data(context);
        if serve(|connection| work(connection, connection.slots.get(slot)?)).is_none() {
            ffi::sqlite3_result_error(context, c"".as_ptr(), 0);
        }
    }
}

unsafe extern "C" fn authorize(
    slot: *mut c_void,
    action: c_int,
    first: *const c_char,
    second: *const c_char,
    database: *const c_char,
    trigger: *const c_char,
) -> c_int {
    let answer = serve(|connection| {
        // SAFETY: each is a C string or null.
        let details = [first, second, database, trigger]
            .map(|text| unsafe { c_string(connection.ctx(), text) });
        let details = details.into_iter().collect::<Result<Vec<_>>>()?;
        invoke(&connection.slots.get(slot)?, "authorize", (action, Rest(details)))
    });
    answer.unwrap_or(ffi::SQLITE_DENY)
}
