//! Sessions, which record changes, and the changesets that they give.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use common::posix::slice;
use libsqlite3_sys as ffi;
use rquickjs::{Object, Result, TypedArray, Value};

use crate::callbacks::{self, invoke, serve};
use crate::connection::{Allocation, Handle};
use crate::resource::{Child, ChildHandle, Kind};
use crate::values::{Text, bytes_of, c_string};

/// Without a `table`, it watches all.
pub(crate) fn start<'js>(
    handle: Handle<'js>,
    schema: Text,
    table: Option<Text>,
) -> Result<ChildHandle<'js>> {
    let connection = handle.borrow();
    let mut raw = null_mut();
    // SAFETY: the connection is open, and the name is a C string.
    connection.check(unsafe {
        ffi::sqlite3session_create(connection.raw()?, schema.as_ptr(), &mut raw)
    })?;
    let session = Child::adopt(&handle, Kind::Session, raw)?;
    // SAFETY: the session is alive, and the name is a C string or null.
    connection.check(unsafe {
        ffi::sqlite3session_attach(raw, table.as_ref().map_or(null(), Text::as_ptr))
    })?;
    Ok(session)
}

pub(crate) fn changeset<'js>(session: ChildHandle<'js>, is_patchset: bool) -> Result<Value<'js>> {
    let write =
        if is_patchset { ffi::sqlite3session_patchset } else { ffi::sqlite3session_changeset };
    session.borrow().operate(Kind::Session, |connection, raw| {
        let mut len = 0;
        let mut bytes = Allocation(null_mut());
        // SAFETY: the session is alive, and SQLite gives that many bytes.
        unsafe {
            connection.call(|| write(raw, &mut len, &mut bytes.0))?;
            connection.blob(slice(bytes.0.cast(), len as usize))
        }
    })
}

/// Returns SQLite's status.
pub(crate) fn apply<'js>(
    connection: Handle<'js>,
    changeset: TypedArray<'js, u8>,
    judge: Object<'js>,
) -> Result<c_int> {
    let connection = connection.borrow();
    let raw = connection.raw()?;
    // A callback could change or detach the script's own.
    let mut bytes = bytes_of(&changeset).to_vec();
    let slot = connection.slots.fill(judge);
    // SAFETY: the connection is open, and there are that many bytes.
    let status = callbacks::allow(&connection, || unsafe {
        let start = bytes.as_mut_ptr().cast();
        ffi::sqlite3changeset_apply(
            raw,
            bytes.len() as c_int,
            start,
            Some(filter),
            Some(resolve),
            slot,
        )
    });
    connection.slots.empty(slot);
    status
}

unsafe extern "C" fn filter(slot: *mut c_void, table: *const c_char) -> c_int {
    let is_wanted = serve(|connection| {
        // SAFETY: SQLite passes a C string.
        let table = unsafe { c_string(connection.ctx(), table) }?;
        invoke(&connection.slots.get(slot)?, "filter", (table,))
    });
    is_wanted.unwrap_or(false).into()
}

extern "C" fn resolve(
    slot: *mut c_void,
    conflict: c_int,
    _: *mut ffi::sqlite3_changeset_iter,
) -> c_int {
    let answer = serve(|connection| invoke(&connection.slots.get(slot)?, "resolve", (conflict,)));
    answer.unwrap_or(ffi::SQLITE_CHANGESET_ABORT)
}
