//! Values, as they cross between JavaScript and WebAssembly.

use rquickjs::{Coerced, Ctx, Error, Exception, Result, Value, qjs};
use wasmi::{Func, Memory, Nullable, Ref, RefType, Val, ValType};

use crate::functions;
use crate::store::Store;

/// One of wasmi's handles, which it gives no way to compare.
pub(crate) trait Handle: Copy {}

impl Handle for Func {}
impl Handle for Memory {}

/// Equal only for the same thing of the same store.
pub(crate) fn identity<T: Handle>(handle: T) -> u64 {
    const { assert!(size_of::<T>() == size_of::<u64>()) };
    // SAFETY: a handle is two numbers of 32 bits, the store's and its own, so it has no padding.
    unsafe { std::mem::transmute_copy(&handle) }
}

/// It may run JavaScript, and must be part of [`Store::operate`].
#[inline]
pub(crate) fn to_wasm<'js>(store: &Store<'js>, value: Value<'js>, kind: ValType) -> Result<Val> {
    Ok(match kind {
        ValType::I32 => Val::I32(match value.as_int() {
            Some(number) => number,
            None => value.get::<Coerced<i32>>()?.0,
        }),
        ValType::I64 => Val::I64(to_i64(&value)?),
        ValType::F32 => Val::from(value.get::<Coerced<f64>>()?.0 as f32),
        ValType::F64 => Val::from(value.get::<Coerced<f64>>()?.0),
        ValType::V128 => return Err(refuse_vector(store.ctx())),
        ValType::FuncRef => to_reference(store, value, RefType::Func)?.into(),
        ValType::ExternRef => to_reference(store, value, RefType::Extern)?.into(),
    })
}

pub(crate) fn to_reference<'js>(
    store: &Store<'js>,
    value: Value<'js>,
    kind: RefType,
) -> Result<Ref> {
    if value.is_null() {
        return Ok(Ref::null(kind));
    }
    match kind {
        RefType::Extern => {
            let reference = store.with(|context| store.state().references.add(context, value));
            Ok(Ref::Extern(reference.into()))
        }
        RefType::Func => match functions::unwrap(store, &value) {
            Some(function) => Ok(Ref::Func(function.into())),
            None => Err(Exception::throw_type(
                store.ctx(),
                "function-typed object must be null (if nullable) or a Wasm function object",
            )),
        },
    }
}

#[inline]
pub(crate) fn to_js<'js>(store: &Store<'js>, value: &Val) -> Result<Value<'js>> {
    let ctx = store.ctx().clone();
    Ok(match *value {
        Val::I32(number) => Value::new_int(ctx, number),
        Val::I64(number) => Value::new_big_int(ctx, number)?,
        Val::F32(number) => Value::new_float(ctx, number.to_float().into()),
        Val::F64(number) => Value::new_float(ctx, number.to_float()),
        Val::V128(_) => return Err(refuse_vector(&ctx)),
        Val::FuncRef(Nullable::Null) | Val::ExternRef(Nullable::Null) => Value::new_null(ctx),
        Val::FuncRef(Nullable::Val(function)) => functions::wrap(store, function, None)?,
        Val::ExternRef(Nullable::Val(reference)) => store
            .with(|context| store.state().references.get(&context, reference))
            .ok_or_else(|| Exception::throw_internal(&ctx, "an externref was released early"))?,
    })
}

pub(crate) fn refuse_vector(ctx: &Ctx<'_>) -> Error {
    Exception::throw_type(ctx, "type incompatibility when transforming from/to JS")
}

fn to_i64(value: &Value<'_>) -> Result<i64> {
    let mut number = 0;
    // SAFETY: the value is alive, and belongs to that context.
    let status =
        unsafe { qjs::JS_ToBigInt64(value.ctx().as_raw().as_ptr(), &mut number, value.as_raw()) };
    if status < 0 { Err(Error::Exception) } else { Ok(number) }
}
