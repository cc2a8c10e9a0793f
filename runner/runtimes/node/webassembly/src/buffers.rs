//! The `ArrayBuffer`s through which scripts see a store's memories.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use rquickjs::class::{Trace, Tracer};
use rquickjs::{Error, Result, Value, qjs};
use wasmi::Memory;

use crate::store::{Context, Data, Store};
use crate::values::identity;

#[derive(Default)]
pub(crate) struct Buffers<'js>(RefCell<Vec<Buffer<'js>>>);

struct Buffer<'js> {
    memory: Memory,
    len: usize,
    object: Value<'js>,
}

impl<'js> Buffers<'js> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    /// The same object each time, until the memory grows.
    pub(crate) fn get(&self, store: &Store<'js>, memory: Memory) -> Result<Value<'js>> {
        if let Some(buffer) = self.0.borrow().iter().find(|buffer| buffer.is_of(memory)) {
            return Ok(buffer.object.clone());
        }
        let (start, len) =
            store.with(|context| (memory.data_ptr(&context), memory.data_size(&context)));
        let core = Rc::into_raw(store.state().core.clone()).cast_mut().cast();
        let release = Some(release_webassembly_memory as _);
        let ctx = store.ctx();
        // SAFETY: the bytes live as long as `core`, which the buffer holds. They move only when the
        // memory grows, and then the buffer is detached before any JavaScript runs.
        let object = unsafe {
            let raw = ctx.as_raw().as_ptr();
            let object = qjs::JS_NewArrayBuffer(raw, start, len as _, 0, release, core, false);
            Value::from_raw(ctx.clone(), object)
        };
        if object.is_exception() {
            return Err(Error::Exception);
        }
        self.0.borrow_mut().push(Buffer { memory, len, object: object.clone() });
        Ok(object)
    }

    #[inline]
    pub(crate) fn detach_outgrown(&self, mut context: Context<'_>) {
        if std::mem::take(&mut context.data_mut().has_grown) {
            self.detach_where(|buffer| buffer.memory.data_size(&context) != buffer.len);
        }
    }

    pub(crate) fn detach(&self, memory: Memory) {
        self.detach_where(|buffer| buffer.is_of(memory));
    }

    fn detach_where(&self, is_stale: impl Fn(&Buffer<'js>) -> bool) {
        for Buffer { object, .. } in self.0.borrow_mut().extract_if(.., |buffer| is_stale(buffer)) {
            // SAFETY: the value is alive, and belongs to that context.
            unsafe { qjs::JS_DetachArrayBuffer(object.ctx().as_raw().as_ptr(), object.as_raw()) };
        }
    }
}

impl Buffer<'_> {
    fn is_of(&self, memory: Memory) -> bool {
        identity(self.memory) == identity(memory)
    }
}

impl<'js> Trace<'js> for Buffers<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        if let Ok(buffers) = self.0.try_borrow() {
            buffers.iter().for_each(|buffer| tracer.mark(&buffer.object));
        }
    }
}

/// QuickJS asks for a size of 0 when it is done with the bytes. Any other is refused.
///
/// QuickJS is edited to know a memory's buffer by this function, and not to transfer it.
#[unsafe(no_mangle)]
unsafe extern "C" fn release_webassembly_memory(
    _: *mut qjs::JSRuntime,
    core: *mut c_void,
    _: *mut c_void,
    size: qjs::size_t,
) -> *mut c_void {
    if size == 0 {
        // SAFETY: it is what `get` gave QuickJS, which releases it once.
        drop(unsafe { Rc::from_raw(core.cast::<RefCell<wasmi::Store<Data>>>()) });
    }
    ptr::null_mut()
}
