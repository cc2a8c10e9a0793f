//! How SQLite calls the scripts back.
//!
//! What it is to call is kept in a numbered slot of the connection's, where the collector sees it.
//! SQLite also calls back while the collector frees a statement or a connection, when no JavaScript
//! may run. So a callback does nothing unless it comes within [`allow`].

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr;

use rquickjs::class::{Trace, Tracer};
use rquickjs::function::{IntoArgs, This};
use rquickjs::{Exception, FromJs, Function, Object, Result, Value};

use crate::connection::Connection;

thread_local! {
    /// The innermost [`Call`], or null.
    static CURRENT: Cell<*const ()> = const { Cell::new(ptr::null()) };
}

struct Call<'a, 'js> {
    connection: &'a Connection<'js>,
    thrown: RefCell<Option<Value<'js>>>,
}

/// Does `work`, in which SQLite may call back. What a callback throws is thrown from here.
pub(crate) fn allow<T>(connection: &Connection<'_>, work: impl FnOnce() -> T) -> Result<T> {
    let call = Call { connection, thrown: RefCell::new(None) };
    let outer = CURRENT.replace(ptr::from_ref(&call).cast());
    connection.calls.set(connection.calls.get() + 1);
    let outcome = work();
    connection.calls.set(connection.calls.get() - 1);
    CURRENT.set(outer);
    match call.thrown.into_inner() {
        Some(thrown) => Err(connection.ctx().throw(thrown)),
        None => Ok(outcome),
    }
}

/// Does `work` with no callbacks.
pub(crate) fn forbid(work: impl FnOnce()) {
    let outer = CURRENT.replace(ptr::null());
    work();
    CURRENT.set(outer);
}

/// Does the `work` of a callback. It gives nothing if that throws, or an earlier one has, or
/// callbacks are forbidden.
pub(crate) fn serve<T>(work: impl for<'js> FnOnce(&Connection<'js>) -> Result<T>) -> Option<T> {
    // SAFETY: `allow` puts it there for no longer than it lives.
    let call = unsafe { CURRENT.get().cast::<Call<'_, '_>>().as_ref() }?;
    if call.thrown.borrow().is_some() {
        return None;
    }
    let ctx = call.connection.ctx();
    let outcome = work(call.connection).map_err(|error| {
        if !error.is_exception() {
            Exception::throw_type(ctx, &error.to_string());
        }
        call.thrown.replace(Some(ctx.catch()));
    });
    outcome.ok()
}

/// Empties a slot that SQLite is done with. If callbacks are forbidden, it lasts with its connection.
pub(crate) extern "C" fn empty_slot(slot: *mut c_void) {
    // SAFETY: `allow` puts it there for no longer than it lives.
    if let Some(call) = unsafe { CURRENT.get().cast::<Call<'_, '_>>().as_ref() } {
        call.connection.slots.empty(slot);
    }
}

/// A slot's number is given to SQLite as a pointer, and is never 0.
#[derive(Default)]
pub(crate) struct Slots<'js>(RefCell<Vec<Option<Object<'js>>>>);

impl<'js> Slots<'js> {
    pub(crate) fn fill(&self, object: Object<'js>) -> *mut c_void {
        let mut slots = self.0.borrow_mut();
        let index = slots.iter().position(Option::is_none).unwrap_or_else(|| {
            slots.push(None);
            slots.len() - 1
        });
        slots[index] = Some(object);
        ptr::without_provenance_mut(index + 1)
    }

    pub(crate) fn get(&self, slot: *mut c_void) -> Result<Object<'js>> {
        let object = self.0.borrow().get(slot.addr().wrapping_sub(1)).cloned().flatten();
        object.ok_or(rquickjs::Error::Unknown)
    }

    pub(crate) fn empty(&self, slot: *mut c_void) {
        let object = self.0.borrow_mut().get_mut(slot.addr().wrapping_sub(1)).map(Option::take);
        drop(object);
    }
}

impl<'js> Trace<'js> for Slots<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        if let Ok(slots) = self.0.try_borrow() {
            slots.iter().for_each(|object| object.trace(tracer));
        }
    }
}

/// Calls a method of `object`.
pub(crate) fn invoke<'js, T: FromJs<'js>>(
    object: &Object<'js>,
    method: &str,
    arguments: impl IntoArgs<'js>,
) -> Result<T> {
    let mut all = rquickjs::function::Args::new(object.ctx().clone(), arguments.num_args());
    (This(object.clone()),).into_args(&mut all)?;
    arguments.into_args(&mut all)?;
    object.get::<_, Function>(method)?.call_arg(all)
}
