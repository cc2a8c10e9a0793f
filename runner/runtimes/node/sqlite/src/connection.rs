//! A connection to a database, and its errors.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use common::posix::slice;
use libsqlite3_sys as ffi;
use rquickjs::class::{Trace, Tracer};
use rquickjs::{Class, Ctx, Error, Object, Result, TypedArray, Value};

use crate::callbacks::{self, Slots, invoke};
use crate::resource::{Kind, Resources};
use crate::values::{Text, bytes_of, c_string};

/// QuickJS does not count a connection's memory or files, so this many make it collect garbage.
const FIRST_COLLECTION: usize = 64;

thread_local! {
    static OPEN_COUNT: Cell<usize> = const { Cell::new(0) };
    static NEXT_COLLECTION: Cell<usize> = const { Cell::new(FIRST_COLLECTION) };
}

pub(crate) struct Connection<'js> {
    /// Null once it is closed.
    raw: Cell<*mut ffi::sqlite3>,
    /// What makes its errors.
    dialect: Object<'js>,
    blob_prototype: Option<Object<'js>>,
    pub(crate) row_prototype: Option<Object<'js>>,
    /// How many calls to SQLite are under way. It cannot be closed from within one.
    pub(crate) calls: Cell<u32>,
    pub(crate) resources: Resources,
    pub(crate) slots: Slots<'js>,
    pub(crate) authorizer: Cell<*mut c_void>,
}

pub(crate) type Handle<'js> = Class<'js, Connection<'js>>;

pub(crate) fn describe_status(status: c_int) -> String {
    // SAFETY: it gives a constant for any number.
    unsafe { CStr::from_ptr(ffi::sqlite3_errstr(status)) }.to_string_lossy().into_owned()
}

pub(crate) fn open<'js>(path: Text, flags: c_int, dialect: Object<'js>) -> Result<Handle<'js>> {
    if OPEN_COUNT.get() >= NEXT_COLLECTION.get() {
        dialect.ctx().run_gc();
        NEXT_COLLECTION.set(FIRST_COLLECTION.max(2 * OPEN_COUNT.get()));
    }
    let connection = Connection {
        raw: Cell::new(null_mut()),
        blob_prototype: dialect.get("blobPrototype")?,
        row_prototype: dialect.get("rowPrototype")?,
        dialect,
        calls: Cell::new(0),
        resources: Resources::default(),
        slots: Slots::default(),
        authorizer: Cell::new(null_mut()),
    };
    let flags = flags | ffi::SQLITE_OPEN_NOMUTEX;
    // SAFETY: the path is a C string. SQLite gives a connection to close even if it fails.
    let status = unsafe {
        // It seeds itself anew, in case this memory was saved by another instance.
        ffi::sqlite3_randomness(0, null_mut());
        ffi::sqlite3_open_v2(path.as_ptr(), connection.raw.as_ptr(), flags, std::ptr::null())
    };
    OPEN_COUNT.set(OPEN_COUNT.get() + usize::from(!connection.raw.get().is_null()));
    connection.check(status)?;
    Class::instance(connection.ctx().clone(), connection)
}

/// Ends its statements, sessions and backups too.
pub(crate) fn close(connection: Handle<'_>) -> Result<()> {
    let connection = connection.borrow();
    connection.require_idle()?;
    connection.close();
    Ok(())
}

/// For the options that are on or off.
pub(crate) fn configure(connection: Handle<'_>, option: c_int, is_on: bool) -> Result<()> {
    let connection = connection.borrow();
    if option < ffi::SQLITE_DBCONFIG_ENABLE_FKEY {
        return Err(connection.throw_status(ffi::SQLITE_MISUSE));
    }
    let raw = connection.raw()?;
    // SAFETY: all but the first options take a number and a pointer that may be null.
    connection.check(unsafe {
        ffi::sqlite3_db_config(raw, option, c_int::from(is_on), null_mut::<c_int>())
    })
}

/// Returns what it was. A negative value leaves it so.
pub(crate) fn limit(connection: Handle<'_>, which: c_int, value: c_int) -> Result<c_int> {
    // SAFETY: the connection is open.
    Ok(unsafe { ffi::sqlite3_limit(connection.borrow().raw()?, which, value) })
}

pub(crate) fn set_busy_timeout(connection: Handle<'_>, milliseconds: c_int) -> Result<()> {
    let connection = connection.borrow();
    // SAFETY: the connection is open.
    connection.check(unsafe { ffi::sqlite3_busy_timeout(connection.raw()?, milliseconds) })
}

pub(crate) fn is_in_transaction(connection: Handle<'_>) -> Result<bool> {
    // SAFETY: the connection is open.
    Ok(unsafe { ffi::sqlite3_get_autocommit(connection.borrow().raw()?) } == 0)
}

pub(crate) fn file_name<'js>(connection: Handle<'js>, schema: Text) -> Result<Value<'js>> {
    let raw = connection.borrow().raw()?;
    // SAFETY: the connection is open, and SQLite gives a C string or null.
    unsafe { c_string(connection.ctx(), ffi::sqlite3_db_filename(raw, schema.as_ptr())) }
}

pub(crate) fn serialize<'js>(connection: Handle<'js>, schema: Text) -> Result<Value<'js>> {
    let connection = connection.borrow();
    let raw = connection.raw()?;
    let mut size = 0;
    let mut image = Allocation(null_mut());
    callbacks::allow(&connection, || {
        // SAFETY: the connection is open.
        image.0 = unsafe { ffi::sqlite3_serialize(raw, schema.as_ptr(), &mut size, 0) }.cast();
    })?;
    if image.0.is_null() && size != 0 {
        return Err(connection.throw_last());
    }
    // SAFETY: SQLite gave that many bytes.
    connection.blob(unsafe { slice(image.0.cast(), size as usize) })
}

/// Ends its statements.
pub(crate) fn deserialize<'js>(
    connection: Handle<'js>,
    schema: Text,
    image: TypedArray<'js, u8>,
    is_read_only: bool,
) -> Result<()> {
    let connection = connection.borrow();
    let raw = connection.raw()?;
    connection.require_idle()?;
    connection.resources.end(|kind| kind == Kind::Statement);
    let image = bytes_of(&image);
    let size = image.len() as i64;
    // SAFETY: any size may be asked for.
    let copy = unsafe { ffi::sqlite3_malloc64(size.max(1) as u64) }.cast::<u8>();
    if copy.is_null() {
        return Err(Error::Allocation);
    }
    // SAFETY: there is room for it.
    unsafe { copy.copy_from_nonoverlapping(image.as_ptr(), image.len()) };
    let mut flags = ffi::SQLITE_DESERIALIZE_FREEONCLOSE | ffi::SQLITE_DESERIALIZE_RESIZEABLE;
    if is_read_only {
        flags |= ffi::SQLITE_DESERIALIZE_READONLY;
    }
    // SAFETY: the connection is open, and SQLite frees the copy even if it fails.
    connection
        .call(|| unsafe { ffi::sqlite3_deserialize(raw, schema.as_ptr(), copy, size, size, flags) })
}

/// Memory of SQLite's that is ours to free. It may be null.
pub(crate) struct Allocation(pub(crate) *mut c_void);

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it is ours to free.
        unsafe { ffi::sqlite3_free(self.0) };
    }
}

impl<'js> Connection<'js> {
    pub(crate) fn ctx(&self) -> &Ctx<'js> {
        self.dialect.ctx()
    }

    /// It is valid until JavaScript runs, and throughout [`Self::call`].
    pub(crate) fn raw(&self) -> Result<*mut ffi::sqlite3> {
        let raw = self.raw.get();
        if raw.is_null() { Err(self.throw_misuse("database is not open")) } else { Ok(raw) }
    }

    /// For a function of SQLite's that returns a status, and may call back.
    pub(crate) fn call(&self, work: impl FnOnce() -> c_int) -> Result<()> {
        self.check(callbacks::allow(self, work)?)
    }

    pub(crate) fn check(&self, status: c_int) -> Result<()> {
        if status == ffi::SQLITE_OK { Ok(()) } else { Err(self.throw_last()) }
    }

    pub(crate) fn throw_last(&self) -> Error {
        let raw = self.raw.get();
        // SAFETY: both take a connection or null. The message is copied at once.
        let (status, message) = unsafe {
            let message = CStr::from_ptr(ffi::sqlite3_errmsg(raw));
            (ffi::sqlite3_extended_errcode(raw), message.to_string_lossy().into_owned())
        };
        self.throw(invoke(&self.dialect, "error", (status, message)))
    }

    pub(crate) fn throw_status(&self, status: c_int) -> Error {
        self.throw(invoke(&self.dialect, "error", (status, describe_status(status))))
    }

    pub(crate) fn throw_misuse(&self, message: &str) -> Error {
        self.throw(invoke(&self.dialect, "misuse", (message,)))
    }

    pub(crate) fn throw_inexact(&self, integer: i64) -> Error {
        self.throw(invoke(&self.dialect, "inexact", (integer.to_string(),)))
    }

    pub(crate) fn blob(&self, bytes: &[u8]) -> Result<Value<'js>> {
        let array = TypedArray::<u8>::new_copy(self.ctx().clone(), bytes)?;
        if self.blob_prototype.is_some() {
            array.set_prototype(self.blob_prototype.as_ref())?;
        }
        Ok(array.into_value())
    }

    fn throw(&self, made: Result<Value<'js>>) -> Error {
        made.map_or_else(|error| error, |error| self.ctx().throw(error))
    }

    fn require_idle(&self) -> Result<()> {
        if self.calls.get() == 0 {
            Ok(())
        } else {
            Err(self.throw_misuse("database is currently in use"))
        }
    }

    fn close(&self) {
        let raw = self.raw.replace(null_mut());
        if raw.is_null() {
            return;
        }
        OPEN_COUNT.set(OPEN_COUNT.get() - 1);
        self.resources.end(|_| true);
        // SAFETY: nothing can reach it or has a hold on it any more.
        callbacks::forbid(|| _ = unsafe { ffi::sqlite3_close(raw) });
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        self.close();
    }
}

crate::opaque_class!(Connection);

impl<'js> Trace<'js> for Connection<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.dialect.trace(tracer);
        self.blob_prototype.trace(tracer);
        self.row_prototype.trace(tracer);
        self.slots.trace(tracer);
    }
}
