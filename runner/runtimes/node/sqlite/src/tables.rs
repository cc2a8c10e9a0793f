//! Virtual tables whose rows come from the scripts. They are read-only.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

use common::posix::slice_mut;
use libsqlite3_sys::{self as ffi, sqlite3_module, sqlite3_vtab, sqlite3_vtab_cursor};
use rquickjs::convert::List;
use rquickjs::function::Rest;
use rquickjs::{Object, Result, Value};

use crate::callbacks::{empty_slot, invoke, serve};
use crate::connection::Handle;
use crate::functions::arguments;
use crate::values::{Text, c_string, set_result};

/// So high that SQLite would rather not scan a table within a loop.
const COST: i64 = 1_000_000_000;

/// It is a table by itself, under the module's name.
static EPONYMOUS: sqlite3_module = sqlite3_module {
    xConnect: Some(connect),
    xBestIndex: Some(plan),
    xDisconnect: Some(disconnect),
    xDestroy: Some(disconnect),
    xOpen: Some(open),
    xClose: Some(close),
    xFilter: Some(filter),
    xNext: Some(next),
    xEof: Some(is_done),
    xColumn: Some(column),
    xRowid: Some(row_id),
    // SAFETY: the rest are a version and functions, which may be 0 and null.
    ..unsafe { std::mem::zeroed() }
};

static CREATABLE: sqlite3_module = sqlite3_module { xCreate: Some(create), ..EPONYMOUS };

#[repr(C)]
struct Table {
    base: sqlite3_vtab,
    slot: *mut c_void,
}

#[repr(C)]
struct Cursor {
    base: sqlite3_vtab_cursor,
    /// That of the scan, or null before the first.
    slot: *mut c_void,
    row: i64,
    is_done: bool,
}

pub(crate) fn add_module<'js>(
    connection: Handle<'js>,
    name: Text,
    is_eponymous: bool,
    module: Object<'js>,
) -> Result<()> {
    let connection = connection.borrow();
    let raw = connection.raw()?;
    let slot = connection.slots.fill(module);
    let methods = if is_eponymous { &EPONYMOUS } else { &CREATABLE };
    // SAFETY: the connection is open, and the name is a C string.
    connection.call(|| unsafe {
        ffi::sqlite3_create_module_v2(raw, name.as_ptr(), methods, slot, Some(empty_slot))
    })
}

/// SQLite would take a module whose two functions are the same for an eponymous one.
unsafe extern "C" fn create(
    database: *mut ffi::sqlite3,
    module: *mut c_void,
    count: c_int,
    words: *const *const c_char,
    out: *mut *mut sqlite3_vtab,
    error: *mut *mut c_char,
) -> c_int {
    // SAFETY: they are what SQLite passed. The optimiser must not make the two functions one.
    std::hint::black_box(unsafe { connect(database, module, count, words, out, error) })
}

unsafe extern "C" fn connect(
    database: *mut ffi::sqlite3,
    module: *mut c_void,
    count: c_int,
    words: *const *const c_char,
    out: *mut *mut sqlite3_vtab,
    _: *mut *mut c_char,
) -> c_int {
    // SAFETY: SQLite passes an open connection, that many C strings, and a place for the table.
    status_of(serve(|connection| unsafe {
        let words = (0..count as usize).map(|index| c_string(connection.ctx(), *words.add(index)));
        let words = words.collect::<Result<Vec<_>>>()?;
        let table: Object = invoke(&connection.slots.get(module)?, "connect", (Rest(words),))?;
        connection
            .check(ffi::sqlite3_declare_vtab(database, table.get::<_, Text>("sql")?.as_ptr()))?;
        if table.get("isDirectOnly")? {
            connection.check(ffi::sqlite3_vtab_config(database, ffi::SQLITE_VTAB_DIRECTONLY))?;
        }
        let table = Table { base: sqlite3_vtab::default(), slot: connection.slots.fill(table) };
        *out = Box::into_raw(Box::new(table)).cast();
        Ok(())
    }))
}

unsafe extern "C" fn disconnect(table: *mut sqlite3_vtab) -> c_int {
    // SAFETY: `connect` made it, and SQLite is done with it.
    empty_slot(unsafe { Box::from_raw(table.cast::<Table>()) }.slot);
    ffi::SQLITE_OK
}

/// The table's `plan` gives a number for the scan and the constraints whose values it takes, or
/// nothing if these will not do.
unsafe extern "C" fn plan(table: *mut sqlite3_vtab, info: *mut ffi::sqlite3_index_info) -> c_int {
    // SAFETY: `connect` made the table, and each of the two lists has that many items.
    let (slot, info, constraints, uses) = unsafe {
        let info = &mut *info;
        let count = info.nConstraint as usize;
        let constraints = slice_mut(info.aConstraint, count);
        let uses = slice_mut(info.aConstraintUsage, count);
        ((*table.cast::<Table>()).slot, info, constraints, uses)
    };
    let status = serve(|connection| {
        let constraints =
            constraints.iter().map(|item| List((item.iColumn, item.op, item.usable != 0)));
        let chosen: Option<List<(c_int, Vec<usize>)>> =
            invoke(&connection.slots.get(slot)?, "plan", (constraints.collect::<Vec<_>>(),))?;
        let Some(List((number, taken))) = chosen else { return Ok(ffi::SQLITE_CONSTRAINT) };
        for (position, &index) in (1..).zip(&taken) {
            let used = uses.get_mut(index).ok_or(rquickjs::Error::Unknown)?;
            used.argvIndex = position;
            used.omit = 1;
        }
        info.idxNum = number;
        info.estimatedRows = COST / (taken.len() as i64 + 1);
        info.estimatedCost = info.estimatedRows as f64;
        Ok(ffi::SQLITE_OK)
    });
    status.unwrap_or(ffi::SQLITE_ERROR)
}

unsafe extern "C" fn open(_: *mut sqlite3_vtab, out: *mut *mut sqlite3_vtab_cursor) -> c_int {
    let cursor =
        Cursor { base: sqlite3_vtab_cursor::default(), slot: null_mut(), row: 0, is_done: true };
    // SAFETY: SQLite passes a place for it.
    unsafe { *out = Box::into_raw(Box::new(cursor)).cast() };
    ffi::SQLITE_OK
}

unsafe extern "C" fn close(cursor: *mut sqlite3_vtab_cursor) -> c_int {
    // SAFETY: `open` made it, and SQLite is done with it.
    empty_slot(unsafe { Box::from_raw(cursor.cast::<Cursor>()) }.slot);
    ffi::SQLITE_OK
}

unsafe extern "C" fn filter(
    cursor: *mut sqlite3_vtab_cursor,
    number: c_int,
    _: *const c_char,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) -> c_int {
    // SAFETY: `open` made the cursor and `connect` its table, and the values are what SQLite passed.
    unsafe {
        let started = serve(|connection| {
            let cursor = &mut *cursor.cast::<Cursor>();
            let table = connection.slots.get((*cursor.base.pVtab.cast::<Table>()).slot)?;
            let scan =
                invoke(&table, "scan", (number, arguments(connection, &table, count, values)?))?;
            connection.slots.empty(cursor.slot);
            cursor.slot = connection.slots.fill(scan);
            cursor.row = 0;
            Ok(())
        });
        if started.is_some() { next(cursor) } else { ffi::SQLITE_ERROR }
    }
}

unsafe extern "C" fn next(cursor: *mut sqlite3_vtab_cursor) -> c_int {
    // SAFETY: `open` made it.
    let cursor = unsafe { &mut *cursor.cast::<Cursor>() };
    status_of(serve(|connection| {
        cursor.is_done = !invoke::<bool>(&connection.slots.get(cursor.slot)?, "next", ())?;
        cursor.row += 1;
        Ok(())
    }))
}

unsafe extern "C" fn is_done(cursor: *mut sqlite3_vtab_cursor) -> c_int {
    // SAFETY: `open` made it.
    unsafe { (*cursor.cast::<Cursor>()).is_done.into() }
}

unsafe extern "C" fn column(
    cursor: *mut sqlite3_vtab_cursor,
    context: *mut ffi::sqlite3_context,
    index: c_int,
) -> c_int {
    // SAFETY: `open` made the cursor, and the context is what SQLite passed.
    status_of(serve(|connection| unsafe {
        let scan = connection.slots.get((*cursor.cast::<Cursor>()).slot)?;
        set_result(context, &invoke::<Value>(&scan, "column", (index,))?)
    }))
}

unsafe extern "C" fn row_id(cursor: *mut sqlite3_vtab_cursor, out: *mut i64) -> c_int {
    // SAFETY: `open` made the cursor, and SQLite passes a place for the number.
    unsafe { *out = (*cursor.cast::<Cursor>()).row };
    ffi::SQLITE_OK
}

fn status_of(served: Option<()>) -> c_int {
    if served.is_some() { ffi::SQLITE_OK } else { ffi::SQLITE_ERROR }
}
