//! The primitives of OpenSSL's libcrypto that Node's crypto binding is written on.
//!
//! A primitive that fails returns `undefined` or `false`, and leaves its reasons for `takeErrors`.
//! `js/bindings/crypto/native.ts` declares them all, and its neighbours give them Node's shapes.

mod certificates;
mod ciphers;
mod curves;
mod derivation;
mod digests;
mod errors;
mod ffi;
mod key_formats;
mod keys;
mod numbers;
mod operations;
mod owned;
mod parameters;
mod random;
mod values;

use rquickjs::function::{Func, IntoJsFunc, ParamRequirement, Params};
use rquickjs::{Ctx, Function, Object, Result, Value};

use crate::values::Bytes;

/// Does not start OpenSSL. The first primitive that needs it does.
pub fn create<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    object.set("fillRandom", Func::from(random::fill_array))?;
    object.set("hasDrawn", Func::from(random::has_drawn))?;
    object.set("areEqual", Func::from(are_equal))?;
    object.set("takeErrors", Func::from(errors::take))?;

    let primitives = Primitives(object);
    certificates::add(&primitives)?;
    ciphers::add(&primitives)?;
    curves::add(&primitives)?;
    derivation::add(&primitives)?;
    digests::add(&primitives)?;
    key_formats::add(&primitives)?;
    keys::add(&primitives)?;
    numbers::add(&primitives)?;
    operations::add(&primitives)?;
    Ok(primitives.0)
}

/// The object that holds the functions which use OpenSSL.
struct Primitives<'js>(Object<'js>);

impl<'js> Primitives<'js> {
    fn add<P>(&self, name: &str, function: impl IntoJsFunc<'js, P> + 'js) -> Result<()> {
        self.0.set(name, Function::new(self.0.ctx().clone(), Primitive(function))?)
    }
}

/// A function that finds OpenSSL ready, and its queue of errors empty.
struct Primitive<F>(F);

impl<'js, P, F: IntoJsFunc<'js, P>> IntoJsFunc<'js, P> for Primitive<F> {
    fn param_requirements() -> ParamRequirement {
        F::param_requirements()
    }

    fn call<'a>(&self, params: Params<'a, 'js>) -> Result<Value<'js>> {
        random::install();
        errors::clear();
        self.0.call(params)
    }
}

/// Takes a time that depends only on the lengths.
fn are_equal(left: Bytes<'_>, right: Bytes<'_>) -> bool {
    // SAFETY: both have this many bytes.
    let compare =
        || unsafe { ffi::CRYPTO_memcmp(left.as_ptr().cast(), right.as_ptr().cast(), left.len()) };
    left.len() == right.len() && compare() == 0
}
