//! Statements, and their rows.

use std::ffi::{c_char, c_int};
use std::ptr::{null, null_mut};

use libsqlite3_sys as ffi;
use rquickjs::convert::List;
use rquickjs::{Array, Error, FromJs, Function, Object, Result, Value, qjs};

use crate::callbacks;
use crate::connection::{Allocation, Connection, Handle};
use crate::resource::{self, Child, ChildHandle, Kind};
use crate::values::{Integers, Plain, Text, c_string, integer, to_js, with_plain};

type Raw = *mut ffi::sqlite3_stmt;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Object,
    Array,
    FirstColumn,
}

impl<'js> FromJs<'js> for Shape {
    fn from_js(_: &rquickjs::Ctx<'js>, value: Value<'js>) -> Result<Self> {
        Ok(match value.get::<i32>()? {
            0 => Self::Object,
            1 => Self::Array,
            _ => Self::FirstColumn,
        })
    }
}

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

/// Reads the row that a statement is at. It lives within [`Child::operate`].
struct Reader<'a, 'js> {
    connection: &'a Connection<'js>,
    raw: Raw,
    integers: Integers,
    shape: Shape,
    count: c_int,
    /// Only for [`Shape::Object`].
    names: Vec<qjs::JSAtom>,
}

impl<'a, 'js> Reader<'a, 'js> {
    fn new(
        connection: &'a Connection<'js>,
        raw: Raw,
        integers: Integers,
        shape: Shape,
    ) -> Result<Self> {
        // SAFETY: the statement is alive.
        let count = unsafe { ffi::sqlite3_column_count(raw) };
        let mut reader = Self { connection, raw, integers, shape, count, names: Vec::new() };
        for index in (0..count).filter(|_| shape == Shape::Object) {
            // SAFETY: the name is a C string unless memory ran out, and the atom is freed with `reader`.
            unsafe {
                let name = c_string(connection.ctx(), ffi::sqlite3_column_name(raw, index))?;
                reader.names.push(qjs::JS_ValueToAtom(reader.context(), name.as_raw()));
            }
        }
        Ok(reader)
    }

    fn read(&self) -> Result<Value<'js>> {
        let ctx = self.connection.ctx();
        match self.shape {
            Shape::FirstColumn => self.column(0),
            Shape::Array => {
                let row = Array::new(ctx.clone())?;
                for index in 0..self.count {
                    row.set(index as usize, self.column(index)?)?;
                }
                Ok(row.into_value())
            }
            Shape::Object => {
                let row = Object::new_proto(ctx.clone(), self.connection.row_prototype.as_ref())?;
                for (index, &name) in (0..).zip(&self.names) {
                    self.define(&row, name, &self.column(index)?)?;
                }
                Ok(row.into_value())
            }
        }
    }

    fn column(&self, index: c_int) -> Result<Value<'js>> {
        // SAFETY: the statement is at a row. With no mutex, any value is as good as a protected one.
        unsafe { to_js(self.connection, ffi::sqlite3_column_value(self.raw, index), self.integers) }
    }

    /// Unlike assignment, it takes `__proto__` as any other name.
    fn define(&self, row: &Object<'js>, name: qjs::JSAtom, value: &Value<'js>) -> Result<()> {
        // SAFETY: all three are alive and of this context, and QuickJS takes the value's new reference.
        let status = unsafe {
            let value = qjs::JS_DupValue(self.context(), value.as_raw());
            qjs::JS_DefinePropertyValue(
                self.context(),
                row.as_raw(),
                name,
                value,
                qjs::JS_PROP_C_W_E as c_int,
            )
        };
        if status < 0 { Err(Error::Exception) } else { Ok(()) }
    }

    fn context(&self) -> *mut qjs::JSContext {
        self.connection.ctx().as_raw().as_ptr()
    }
}

impl Drop for Reader<'_, '_> {
    fn drop(&mut self) {
        for &name in &self.names {
            // SAFETY: `new` took a reference to each.
            unsafe { qjs::JS_FreeAtom(self.context(), name) };
        }
    }
}
