//! An interpreter of WebAssembly for scripts, which runs within the guest's own limits.
//!
//! wasmi frees nothing of a store until the whole store goes. So each instance has a store of its
//! own, unless it shares a memory, a table or a mutable global with another, and QuickJS collects
//! a store like any object. A function of one store is called from another as JavaScript is.
//!
//! `js/webassembly/native.ts` declares what the scripts can call.

mod buffers;
mod errors;
mod functions;
mod instance;
mod items;
mod module;
mod pressure;
mod references;
mod store;
mod values;

use rquickjs::function::Func;
use rquickjs::{Ctx, Object, Result};

pub fn create<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    object.set("setErrorMaker", Func::from(errors::set_maker))?;
    object.set("validate", Func::from(module::validate))?;
    object.set("compile", Func::from(module::compile))?;
    object.set("describe", Func::from(module::describe))?;
    object.set("customSections", Func::from(module::custom_sections))?;
    object.set("instantiate", Func::from(instance::instantiate))?;
    object.set("newMemory", Func::from(items::new_memory))?;
    object.set("newTable", Func::from(items::new_table))?;
    object.set("newGlobal", Func::from(items::new_global))?;
    object.set("buffer", Func::from(items::buffer))?;
    object.set("growMemory", Func::from(items::grow_memory))?;
    object.set("tableLength", Func::from(items::table_length))?;
    object.set("getElement", Func::from(items::get_element))?;
    object.set("setElement", Func::from(items::set_element))?;
    object.set("growTable", Func::from(items::grow_table))?;
    object.set("getGlobal", Func::from(items::get_global))?;
    object.set("setGlobal", Func::from(items::set_global))?;
    Ok(object)
}

/// Makes a type a class whose objects the scripts only hand back to us.
macro_rules! opaque_class {
    ($type:ty, $name:literal) => {
        impl<'js> rquickjs::class::JsClass<'js> for $type {
            const NAME: &'static str = $name;
            type Mutable = rquickjs::class::Readable;

            fn constructor(
                _: &rquickjs::Ctx<'js>,
            ) -> rquickjs::Result<Option<rquickjs::Constructor<'js>>> {
                Ok(None)
            }
        }
    };
}
use opaque_class;

/// For a type with fields that rquickjs does not know, for which it cannot derive this.
macro_rules! js_lifetime {
    ($type:ident) => {
        // SAFETY: `'js` is its only lifetime.
        unsafe impl<'js> rquickjs::JsLifetime<'js> for $type<'js> {
            type Changed<'to> = $type<'to>;
        }
    };
}
use js_lifetime;
