//! Copying one database over another, some pages at a time.

use std::ffi::c_int;

use libsqlite3_sys as ffi;
use rquickjs::Result;
use rquickjs::convert::List;

use crate::callbacks;
use crate::connection::Handle;
use crate::resource::{Child, ChildHandle, Kind};
use crate::values::Text;

/// It ends when either connection closes.
pub(crate) fn start<'js>(
    source: Handle<'js>,
    source_schema: Text,
    target: Handle<'js>,
    target_schema: Text,
) -> Result<ChildHandle<'js>> {
    let from = source.borrow().raw()?;
    let to = target.borrow().raw()?;
    // SAFETY: both are open, and the names are C strings.
    let raw = unsafe {
        ffi::sqlite3_backup_init(to, target_schema.as_ptr(), from, source_schema.as_ptr())
    };
    if raw.is_null() {
        return Err(target.borrow().throw_last());
    }
    let backup = Child::adopt(&source, Kind::Backup, raw)?;
    backup.borrow().tie_to(&target.borrow());
    Ok(backup)
}

/// Returns SQLite's status, how many pages there are, and how many of them are left.
pub(crate) fn step(backup: ChildHandle<'_>, pages: c_int) -> Result<List<(c_int, c_int, c_int)>> {
    backup.borrow().operate(Kind::Backup, |_, raw| {
        let mut status = ffi::SQLITE_OK;
        // SAFETY: the backup is alive.
        unsafe {
            callbacks::forbid(|| status = ffi::sqlite3_backup_step(raw, pages));
            Ok(List((
                status,
                ffi::sqlite3_backup_pagecount(raw),
                ffi::sqlite3_backup_remaining(raw),
            )))
        }
    })
}
