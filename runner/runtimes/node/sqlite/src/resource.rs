//! Statements, sessions and backups, which end when they are collected or their connection closes.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::rc::{Rc, Weak};

use libsqlite3_sys as ffi;
use rquickjs::class::{Trace, Tracer};
use rquickjs::{Class, Error, Result};

use crate::callbacks;
use crate::connection::{Connection, Handle};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Statement,
    Session,
    Backup,
}

/// What the scripts hold.
pub(crate) struct Child<'js> {
    connection: Handle<'js>,
    resource: Rc<Resource>,
}

pub(crate) type ChildHandle<'js> = Class<'js, Child<'js>>;

pub(crate) struct Resource {
    kind: Kind,
    /// Null once it has ended.
    raw: Cell<*mut c_void>,
    /// Whether SQLite is working on it, and may be calling back.
    is_busy: Cell<bool>,
}

/// Those of one connection.
#[derive(Default)]
pub(crate) struct Resources(RefCell<Vec<Weak<Resource>>>);

pub(crate) fn release(child: ChildHandle<'_>) -> Result<()> {
    let child = child.borrow();
    if child.resource.is_busy.get() {
        return Err(child.refuse("is currently in use"));
    }
    child.resource.end();
    Ok(())
}

pub(crate) fn is_alive(child: ChildHandle<'_>) -> bool {
    !child.borrow().resource.raw.get().is_null()
}

impl<'js> Child<'js> {
    /// It owns `raw` from now on, which must be of that `kind`.
    pub(crate) fn adopt<T>(
        connection: &Handle<'js>,
        kind: Kind,
        raw: *mut T,
    ) -> Result<ChildHandle<'js>> {
        let resource =
            Rc::new(Resource { kind, raw: Cell::new(raw.cast()), is_busy: Cell::new(false) });
        connection.borrow().resources.add(&resource);
        Class::instance(connection.ctx().clone(), Self { connection: connection.clone(), resource })
    }

    /// Has `other` end it too when it closes.
    pub(crate) fn tie_to(&self, other: &Connection<'js>) {
        other.resources.add(&self.resource);
    }

    /// For `work` that only asks about it, which a callback may do too. The pointer is valid until
    /// JavaScript runs.
    pub(crate) fn inspect<T, R>(
        &self,
        kind: Kind,
        work: impl FnOnce(&Connection<'js>, *mut T) -> Result<R>,
    ) -> Result<R> {
        let connection = self.connection.borrow();
        let raw = self.resource.raw.get();
        if raw.is_null() || self.resource.kind != kind {
            return Err(self.refuse("has been closed"));
        }
        work(&connection, raw.cast())
    }

    /// The pointer is valid throughout `work`, whatever its callbacks do.
    pub(crate) fn operate<T, R>(
        &self,
        kind: Kind,
        work: impl FnOnce(&Connection<'js>, *mut T) -> Result<R>,
    ) -> Result<R> {
        self.inspect(kind, |connection, raw| {
            if self.resource.is_busy.replace(true) {
                return Err(self.refuse("is currently in use"));
            }
            connection.calls.set(connection.calls.get() + 1);
            let outcome = work(connection, raw);
            connection.calls.set(connection.calls.get() - 1);
            self.resource.is_busy.set(false);
            outcome
        })
    }

    fn refuse(&self, reason: &str) -> Error {
        let name = match self.resource.kind {
            Kind::Statement => "statement",
            Kind::Session => "session",
            Kind::Backup => "backup",
        };
        self.connection.borrow().throw_misuse(&format!("{name} {reason}"))
    }
}

crate::opaque_class!(Child);

impl<'js> Trace<'js> for Child<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.connection.trace(tracer);
    }
}

impl Resource {
    fn end(&self) {
        let raw = self.raw.replace(null_mut());
        if raw.is_null() {
            return;
        }
        // SAFETY: it is of this kind, and nothing can reach it any more.
        callbacks::forbid(|| unsafe {
            match self.kind {
                Kind::Statement => _ = ffi::sqlite3_finalize(raw.cast()),
                Kind::Session => ffi::sqlite3session_delete(raw.cast()),
                Kind::Backup => _ = ffi::sqlite3_backup_finish(raw.cast()),
            }
        });
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        self.end();
    }
}

impl Resources {
    /// None of them may be busy.
    pub(crate) fn end(&self, is_chosen: impl Fn(Kind) -> bool) {
        let all = self.0.borrow();
        let chosen =
            all.iter().filter_map(Weak::upgrade).filter(|resource| is_chosen(resource.kind));
        chosen.for_each(|resource| resource.end());
    }

    fn add(&self, resource: &Rc<Resource>) {
        let mut all = self.0.borrow_mut();
        if all.len() == all.capacity() {
            all.retain(|resource| resource.strong_count() > 0);
            let alive = all.len();
            all.reserve(alive);
        }
        all.push(Rc::downgrade(resource));
    }
}
