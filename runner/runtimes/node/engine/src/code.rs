//! Compiling scripts to bytecode and running them, and the engine's heap.

use std::ffi::{CString, c_int};

use rquickjs::function::Func;
use rquickjs::{Ctx, Error, Object, Result, Value, qjs};

use crate::bytes::{self, Bytes};
use crate::hook;

/// As `FunctionText` in `js/host.ts`: what bytecode keeps for `toString`.
pub(crate) const KEEP_NOTHING: c_int = 2;

// These are in the folder `quickjs`.
unsafe extern "C" {
    fn create_internals(ctx: *mut qjs::JSContext) -> qjs::JSValue;
    safe fn keep_function_text(kept: c_int) -> c_int;
}

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    let ctx = host.ctx();
    // SAFETY: the context is live, and the new object is ours.
    let internals =
        unsafe { Value::from_raw(ctx.clone(), create_internals(ctx.as_raw().as_ptr())) };
    host.set("internals", internals)?;
    let compile_script = |ctx: Ctx<'js>, name: Bytes<'js>, source: Bytes<'js>, kept: c_int| {
        bytes::array(&ctx, compile(&ctx, &name.as_text(), source.as_slice(), kept)?)
    };
    host.set("compileScript", Func::from(compile_script))?;
    host.set("collectGarbage", Func::from(|ctx: Ctx<'js>| ctx.run_gc()))?;
    host.set("collectGarbageAt", Func::from(collect_garbage_at))?;
    host.set("heapSize", Func::from(heap_size))
}

pub(crate) fn keeping_text<T>(kept: c_int, compile: impl FnOnce() -> T) -> T {
    let before = keep_function_text(kept);
    let compiled = compile();
    keep_function_text(before);
    compiled
}

pub(crate) fn compile(ctx: &Ctx<'_>, name: &str, source: &[u8], kept: c_int) -> Result<Vec<u8>> {
    let (raw, name) = (ctx.as_raw().as_ptr(), CString::new(name)?);
    let terminated = [source, b"\0"].concat();
    // SAFETY: the source ends in NUL as `JS_Eval` requires, and all that is returned is freed once.
    unsafe {
        let flags = qjs::JS_EVAL_FLAG_COMPILE_ONLY as _;
        let script = keeping_text(kept, || {
            qjs::JS_Eval(raw, terminated.as_ptr().cast(), source.len() as _, name.as_ptr(), flags)
        });
        if qjs::JS_IsException(script) {
            return Err(Error::Exception);
        }
        let mut len = 0;
        let written = qjs::JS_WriteObject(raw, &mut len, script, qjs::JS_WRITE_OBJ_BYTECODE as _);
        qjs::JS_FreeValue(raw, script);
        if written.is_null() {
            return Err(Error::Exception);
        }
        let bytecode = std::slice::from_raw_parts(written, len as usize).to_vec();
        qjs::js_free(raw, written.cast());
        Ok(bytecode)
    }
}

pub(crate) fn evaluate<'js>(ctx: &Ctx<'js>, bytecode: &[u8]) -> Result<Value<'js>> {
    let raw = ctx.as_raw().as_ptr();
    // SAFETY: bytecode comes from `compile`.
    unsafe {
        let flags = qjs::JS_READ_OBJ_BYTECODE as _;
        let script = qjs::JS_ReadObject(raw, bytecode.as_ptr(), bytecode.len() as _, flags);
        if qjs::JS_IsException(script) {
            return Err(Error::Exception);
        }
        let value = qjs::JS_EvalFunction(raw, script);
        if qjs::JS_IsException(value) {
            return Err(Error::Exception);
        }
        Ok(Value::from_raw(ctx.clone(), value))
    }
}

pub(crate) fn report_rejection<'js>(
    ctx: Ctx<'js>,
    promise: Value<'js>,
    reason: Value<'js>,
    is_handled: bool,
) {
    // An exception cannot leave this place. Only a full stack makes the hook throw.
    let hook = hook(&ctx, "rejection");
    if hook.and_then(|hook| hook.call::<_, ()>((promise, reason, is_handled))).is_err() {
        ctx.catch();
    }
}

fn collect_garbage_at(ctx: Ctx<'_>, heap_size: u32) {
    // SAFETY: the runtime is live.
    unsafe { qjs::JS_SetGCThreshold(runtime(&ctx), heap_size as _) }
}

/// It walks the whole heap.
fn heap_size(ctx: Ctx<'_>) -> f64 {
    let mut usage = std::mem::MaybeUninit::uninit();
    // SAFETY: the call fills every field.
    unsafe {
        qjs::JS_ComputeMemoryUsage(runtime(&ctx), usage.as_mut_ptr());
        usage.assume_init().malloc_size as f64
    }
}

fn runtime(ctx: &Ctx<'_>) -> *mut qjs::JSRuntime {
    // SAFETY: the context is live.
    unsafe { qjs::JS_GetRuntime(ctx.as_raw().as_ptr()) }
}
