//! ES modules. QuickJS asks us for each, and we ask the loader in `js/loader`.

use std::cell::Cell;

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::module::WriteOptions;
use rquickjs::promise::Promise;
use rquickjs::{Ctx, Module, Object, Result, TypedArray, Value};

use crate::bytes::{self, Bytes};
use crate::{code, hook};

thread_local! {
    /// How many modules are being declared. A static import is loaded while its importer is.
    static DECLARING: Cell<usize> = const { Cell::new(0) };
}

pub(crate) struct Hooks;

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    host.set("runModule", Func::from(run_module))?;
    let declare = |ctx: Ctx<'js>, name: String| Hooks.load(&ctx, &name, None).map(drop);
    host.set("declareModule", Func::from(declare))
}

/// Runs a module as far as it goes without waiting, and returns the promise of its end.
fn run_module(ctx: Ctx<'_>, name: String, source: String) -> Result<Promise<'_>> {
    Module::evaluate(ctx, name, source)
}

impl Resolver for Hooks {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        specifier: &str,
        attributes: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let attributes = attributes.map(|attributes| as_object(ctx, &attributes)).transpose()?;
        hook(ctx, "resolve")?.call((specifier, importer, attributes))
    }
}

fn as_object<'js>(ctx: &Ctx<'js>, attributes: &ImportAttributes<'js>) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    for key in attributes.keys() {
        let key = key?;
        object.set(&key, attributes.get(&key)?)?;
    }
    Ok(object)
}

impl Loader for Hooks {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        let depth = DECLARING.get();
        let code: Value = hook(ctx, "load")?.call((name, depth > 0))?;
        DECLARING.set(depth + 1);
        let declared = declare(ctx, name, code);
        DECLARING.set(depth);
        let module = declared?;
        hook(ctx, "describe")?.call::<_, ()>((name, module.meta()?))?;
        Ok(module)
    }
}

/// `code` is bytecode, or source with what its functions are to keep of their text.
fn declare<'js>(ctx: &Ctx<'js>, name: &str, code: Value<'js>) -> Result<Module<'js>> {
    if !code.is_array() {
        let bytecode = Bytes::Array(TypedArray::from_value(code)?);
        // SAFETY: it comes from this guest's own cache. If the guest has changed it there, the harm
        // stays within its own sandbox. Hooks run while it is read, but none has this array.
        return unsafe { Module::load(ctx.clone(), bytecode.as_slice()) };
    }
    let List((source, kept)): List<(Bytes, i32)> = code.get()?;
    let module =
        code::keeping_text(kept, || Module::declare(ctx.clone(), name, source.as_slice()))?;
    let bytecode = module.write(WriteOptions::default())?;
    hook(ctx, "compiled")?.call::<_, ()>((name, bytes::array(ctx, bytecode)?))?;
    Ok(module)
}
