//! Compiling scripts to bytecode and running them, and the engine's queue of jobs.

use std::ffi::{CString, c_void};

use rquickjs::function::Func;
use rquickjs::{Ctx, Error, Function, Object, Result, Value, qjs};

use crate::bytes::{self, Bytes};
use crate::hook;

/// Whether bytecode holds the text of its functions, which only `toString` reads.
#[derive(PartialEq)]
pub(crate) enum Source {
    Keep,
    Strip,
}

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    let compile_script = |ctx: Ctx<'js>, name: String, source: String, keep_source: bool| {
        let kept = if keep_source { Source::Keep } else { Source::Strip };
        bytes::array(&ctx, compile(&ctx, &name, &source, kept)?)
    };
    host.set("compileScript", Func::from(compile_script))?;
    // The bytecode has been read in full before any of it runs.
    let run_script = |ctx: Ctx<'js>, code: Bytes<'js>| evaluate(&ctx, code.as_slice());
    host.set("runScript", Func::from(run_script))?;
    host.set("runJobs", Func::from(run_jobs))?;
    host.set("queueJob", Func::from(|job: Function<'js>| job.defer(())))?;
    host.set("watchPromises", Func::from(watch_promises))?;
    host.set("collectGarbage", Func::from(|ctx: Ctx<'js>| ctx.run_gc()))?;
    host.set("collectGarbageAt", Func::from(collect_garbage_at))?;
    host.set("heapSize", Func::from(heap_size))
}

pub(crate) fn compile(ctx: &Ctx<'_>, name: &str, source: &str, kept: Source) -> Result<Vec<u8>> {
    let (raw, name) = (ctx.as_raw().as_ptr(), CString::new(name)?);
    let terminated = [source, "\0"].concat();
    let strip = if kept == Source::Strip { qjs::JS_WRITE_OBJ_STRIP_SOURCE } else { 0 };
    // SAFETY: the source ends in NUL as `JS_Eval` requires, and all that is returned is freed once.
    unsafe {
        let flags = qjs::JS_EVAL_FLAG_COMPILE_ONLY as _;
        let script =
            qjs::JS_Eval(raw, terminated.as_ptr().cast(), source.len() as _, name.as_ptr(), flags);
        if qjs::JS_IsException(script) {
            return Err(Error::Exception);
        }
        let mut len = 0;
        let written =
            qjs::JS_WriteObject(raw, &mut len, script, (qjs::JS_WRITE_OBJ_BYTECODE | strip) as _);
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
    // SAFETY: bytecode comes from `compile`, by way of this guest's own cache. If the guest has
    // changed it there, the harm stays within its own sandbox.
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
    notify(&ctx, "rejection", (promise, reason, is_handled));
}

/// Calls a hook from a place that an exception cannot leave. Only a full stack makes one throw.
fn notify<'js>(ctx: &Ctx<'js>, name: &str, arguments: impl rquickjs::function::IntoArgs<'js>) {
    if hook(ctx, name).and_then(|hook| hook.call::<_, ()>(arguments)).is_err() {
        ctx.catch();
    }
}

/// Runs jobs until there are none. An exception from one leaves the rest queued.
fn run_jobs(ctx: Ctx<'_>) -> Result<()> {
    let mut failed = std::ptr::null_mut();
    loop {
        // SAFETY: there is one context, so an exception is left pending on `ctx`.
        match unsafe { qjs::JS_ExecutePendingJob(runtime(&ctx), &mut failed) } {
            0 => return Ok(()),
            1.. => {}
            _ => return Err(Error::Exception),
        }
    }
}

/// From now on, the hook `promise` is told of each step in every promise's life.
fn watch_promises(ctx: Ctx<'_>) {
    unsafe extern "C" fn on_step(
        raw: *mut qjs::JSContext,
        step: qjs::JSPromiseHookType,
        promise: qjs::JSValue,
        _parent: qjs::JSValue,
        _: *mut c_void,
    ) {
        // SAFETY: QuickJS passes its live context, and a value that it still owns.
        let (ctx, promise) = unsafe {
            let ctx = Ctx::from_raw(std::ptr::NonNull::new_unchecked(raw));
            (ctx.clone(), Value::from_raw(ctx, qjs::JS_DupValue(raw, promise)))
        };
        notify(&ctx, "promise", (step, promise));
    }
    // SAFETY: the callback needs no data.
    unsafe { qjs::JS_SetPromiseHook(runtime(&ctx), Some(on_step), std::ptr::null_mut()) }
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
