//! Preparing and running statements.

use std::ffi::{c_char, c_int};
use std::ptr::{null, null_mut};

use libsqlite3_sys as ffi;
use rquickjs::convert::List;
use rquickjs::{Array, Function, Object, Result, Value};

use crate::callbacks;
use crate::connection::{Allocation, Connection, Handle};
use crate::resource::{self, Child, ChildHandle, Kind};
use crate::rows::{Reader, Shape};
use crate::values::{Integers, Plain, Text, c_string, integer, with_plain};

pub(crate) type Raw = *mut ffi::sqlite3_stmt;

/// Runs every statement of `sql`, and shows each to `log` first.
pub(crate) fn execute<'js>(
    connection: Handle<'js>,
    sql: Text,
    log: Option<Function<'js>>,
) -> Result<()> {
    let mut rest = sql.as_ptr();
    // SAFETY: `rest` stays within the text.
    while let Some(statement) = unsafe { prepare_next(&connection, &mut rest, 0) }? {
        if let Some(log) = &log {
            log.call::<_, ()>((statement.clone(),))?;
        }
        statement.borrow().operate(Kind::Statement, |connection, raw| {
            while advance(connection, raw)? {}
            Ok(())
        })?;
        resource::release(statement)?;
    }
    Ok(())
}

/// Returns the first statement, if there is one, and the text after it.
pub(crate) fn prepare<'js>(
    connection: Handle<'js>,
    sql: Text,
    flags: u32,
) -> Result<List<(Option<ChildHandle<'js>>, Value<'js>)>> {
    let mut rest = sql.as_ptr();
    // SAFETY: `rest` stays within the text.
    unsafe {
        Ok(List((prepare_next(&connection, &mut rest, flags)?, c_string(connection.ctx(), rest)?)))
    }
}

/// That of a plain `?` is `null`.
pub(crate) fn parameter_names<'js>(statement: ChildHandle<'js>) -> Result<Vec<Value<'js>>> {
    // SAFETY: the statement is alive, and each name is a C string or null.
    statement.borrow().inspect(Kind::Statement, |connection, raw: Raw| unsafe {
        (1..=ffi::sqlite3_bind_parameter_count(raw))
            .map(|index| c_string(connection.ctx(), ffi::sqlite3_bind_parameter_name(raw, index)))
            .collect()
    })
}

/// For each: its name, the column, table and database that it comes from, and its declared type.
pub(crate) fn columns<'js>(statement: ChildHandle<'js>) -> Result<Vec<Vec<Value<'js>>>> {
    let facts: [unsafe extern "C" fn(Raw, c_int) -> *const c_char; 5] = [
        ffi::sqlite3_column_name,
        ffi::sqlite3_column_origin_name,
        ffi::sqlite3_column_table_name,
        ffi::sqlite3_column_database_name,
        ffi::sqlite3_column_decltype,
    ];
    // SAFETY: the statement is alive, and each fact is a C string or null.
    statement.borrow().inspect(Kind::Statement, |connection, raw: Raw| unsafe {
        (0..ffi::sqlite3_column_count(raw))
            .map(|index| {
                facts.iter().map(|fact| c_string(connection.ctx(), fact(raw, index))).collect()
            })
            .collect()
    })
}

pub(crate) fn is_read_only(statement: ChildHandle<'_>) -> Result<bool> {
    // SAFETY: the statement is alive.
    statement
        .borrow()
        .inspect(Kind::Statement, |_, raw| Ok(unsafe { ffi::sqlite3_stmt_readonly(raw) } != 0))
}

pub(crate) fn source_sql<'js>(statement: ChildHandle<'js>) -> Result<Value<'js>> {
    // SAFETY: the statement is alive, and its text is a C string.
    statement.borrow().inspect(Kind::Statement, |connection, raw| unsafe {
        c_string(connection.ctx(), ffi::sqlite3_sql(raw))
    })
}

/// It is `null` if it would be too long.
pub(crate) fn expanded_sql<'js>(statement: ChildHandle<'js>) -> Result<Value<'js>> {
    // SAFETY: the statement is alive, and SQLite gives a C string or null.
    statement.borrow().inspect(Kind::Statement, |connection, raw| unsafe {
        let text = Allocation(ffi::sqlite3_expanded_sql(raw).cast());
        c_string(connection.ctx(), text.0.cast())
    })
}

/// Returns SQLite's status, or -1 for a value of a type that it lacks.
pub(crate) fn bind<'js>(
    statement: ChildHandle<'js>,
    index: c_int,
    value: Value<'js>,
) -> Result<c_int> {
    let copy = ffi::SQLITE_TRANSIENT();
    statement.borrow().operate(Kind::Statement, |_, raw| {
        // SAFETY: the statement is alive, and SQLite copies the bytes.
        let status = with_plain(&value, |plain| unsafe {
            match plain {
                Plain::Null => ffi::sqlite3_bind_null(raw, index),
                Plain::Integer(number) => ffi::sqlite3_bind_int64(raw, index, number),
                Plain::Float(number) => ffi::sqlite3_bind_double(raw, index, number),
                Plain::Text(text) => ffi::sqlite3_bind_text(
                    raw,
                    index,
                    text.as_ptr().cast(),
                    text.len() as c_int,
                    copy,
                ),
                Plain::Blob(blob) => ffi::sqlite3_bind_blob(
                    raw,
                    index,
                    blob.as_ptr().cast(),
                    blob.len() as c_int,
                    copy,
                ),
            }
        })?;
        Ok(status.unwrap_or(-1))
    })
}

/// It throws if that ends a write which cannot be committed.
pub(crate) fn reset(statement: ChildHandle<'_>, clears_bindings: bool) -> Result<()> {
    statement.borrow().operate(Kind::Statement, |connection, raw| {
        // SAFETY: the statement is alive.
        connection.call(|| unsafe {
            let status = ffi::sqlite3_reset(raw);
            if clears_bindings {
                ffi::sqlite3_clear_bindings(raw);
            }
            status
        })
    })
}

/// Takes one step and resets. With `counts_own`, a statement that changes nothing gives 0 changes,
/// and not those of the last that did.
pub(crate) fn run<'js>(
    statement: ChildHandle<'js>,
    integers: Integers,
    counts_own: bool,
) -> Result<Object<'js>> {
    statement.borrow().operate(Kind::Statement, |connection, raw| {
        let database = connection.raw()?;
        // SAFETY: the statement and its connection are alive.
        let (changes, row) = unsafe {
            let total = ffi::sqlite3_total_changes64(database);
            advance(connection, raw)?;
            connection.call(|| ffi::sqlite3_reset(raw))?;
            let is_stale = counts_own && total == ffi::sqlite3_total_changes64(database);
            let changes = if is_stale { 0 } else { ffi::sqlite3_changes64(database) };
            (changes, ffi::sqlite3_last_insert_rowid(database))
        };
        let outcome = Object::new(connection.ctx().clone())?;
        outcome.set("changes", integer(connection, changes, integers)?)?;
        outcome.set("lastInsertRowid", integer(connection, row, integers)?)?;
        Ok(outcome)
    })
}

/// Gives `undefined` after the last row.
pub(crate) fn step<'js>(
    statement: ChildHandle<'js>,
    integers: Integers,
    shape: Shape,
) -> Result<Option<Value<'js>>> {
    statement.borrow().operate(Kind::Statement, |connection, raw| {
        let has_row = advance(connection, raw)?;
        has_row.then(|| Reader::new(connection, raw, integers, shape)?.read()).transpose()
    })
}

pub(crate) fn all<'js>(
    statement: ChildHandle<'js>,
    integers: Integers,
    shape: Shape,
) -> Result<Array<'js>> {
    statement.borrow().operate(Kind::Statement, |connection, raw| {
        let rows = Array::new(connection.ctx().clone())?;
        // The first step may prepare it anew, with other columns.
        if advance(connection, raw)? {
            let reader = Reader::new(connection, raw, integers, shape)?;
            for index in 0.. {
                rows.set(index, reader.read()?)?;
                if !advance(connection, raw)? {
                    break;
                }
            }
        }
        Ok(rows)
    })
}

/// Prepares the first statement at `rest`, and moves that past it.
///
/// # Safety
///
/// `rest` must be a C string.
unsafe fn prepare_next<'js>(
    handle: &Handle<'js>,
    rest: &mut *const c_char,
    flags: u32,
) -> Result<Option<ChildHandle<'js>>> {
    let connection = handle.borrow();
    let database = connection.raw()?;
    let mut raw = null_mut();
    let mut after = null();
    // SAFETY: the connection is open, and the caller vouches for the text.
    let outcome = connection.call(|| unsafe {
        ffi::sqlite3_prepare_v3(database, *rest, -1, flags, &mut raw, &mut after)
    });
    let statement =
        (!raw.is_null()).then(|| Child::adopt(handle, Kind::Statement, raw)).transpose();
    *rest = after;
    outcome.and(statement)
}

/// Returns whether there is a row. A statement that fails is reset, so that its error is given once.
/// `raw` is what [`Child::operate`] has lent.
fn advance(connection: &Connection<'_>, raw: Raw) -> Result<bool> {
    // SAFETY: the statement is alive.
    let error = match callbacks::allow(connection, || unsafe { ffi::sqlite3_step(raw) }) {
        Ok(ffi::SQLITE_ROW) => return Ok(true),
        Ok(ffi::SQLITE_DONE) => return Ok(false),
        Ok(_) => connection.throw_last(),
        Err(error) => error,
    };
    // SAFETY: the statement is alive.
    callbacks::forbid(|| _ = unsafe { ffi::sqlite3_reset(raw) });
    Err(error)
}
