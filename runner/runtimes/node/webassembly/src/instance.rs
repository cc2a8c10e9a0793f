//! Instantiation: choosing a store, and bringing the imports into it.

use rquickjs::{Class, Ctx, Error, Result, Value};
use wasmi::{Extern, ExternType, Global, GlobalType, Instance, Mutability, Ref, Table, ValType};
use wasmparser::ExternalKind;

use crate::errors::{Failure, rethrow, throw};
use crate::items::{Handle, Item, add_global, add_memory, add_table};
use crate::module::{BYTES_PER_BYTE, Import, Module};
use crate::store::Store;
use crate::values::{to_js, to_reference, to_wasm};
use crate::{functions, pressure};

/// The order in which wasmi takes imports.
const KINDS: [ExternalKind; 4] =
    [ExternalKind::Func, ExternalKind::Table, ExternalKind::Memory, ExternalKind::Global];

/// Takes the imports and returns the exports, both in the module's order. A memory, a table or a
/// global is a [`Handle`]. An error's message begins with `caller`.
pub(crate) fn instantiate<'js>(
    ctx: Ctx<'js>,
    module: Class<'js, Module>,
    imports: Vec<Value<'js>>,
    caller: String,
) -> Result<Vec<Value<'js>>> {
    pressure::relieve(&ctx);
    let module = module.borrow();
    let (store, compiled) = choose_store(&ctx, &module, &imports)?;
    let state = store.state();
    state.has_instances.set(true);
    store.operate(|| {
        let mut given: Vec<_> = module.outline.imports.iter().zip(imports).enumerate().collect();
        given.sort_by_key(|(_, (import, _))| KINDS.iter().position(|&kind| kind == import.kind));
        let mut resolved = Vec::new();
        for (wanted, (index, (import, value))) in compiled.imports().zip(given) {
            let link = Link { store: &store, caller: &caller, index, import };
            resolved.push(link.resolve(wanted.ty(), value)?);
        }
        // An instance that fails may have left its functions in a table, and its exports are lost.
        state.references.add_hider();
        let instance = store.run(|context| Instance::new(context, &compiled, &resolved))?;
        let exports = export(&store, &module, instance)?;
        if !module.outline.hides_references {
            state.references.remove_hider();
        }
        Ok(exports)
    })
}

fn choose_store<'js>(
    ctx: &Ctx<'js>,
    module: &Module,
    imports: &[Value<'js>],
) -> Result<(Store<'js>, wasmi::Module)> {
    let mut places = imports.iter().filter_map(handle_of).map(|handle| handle.borrow().place());
    let Some((store, _)) = places.find(|(store, item)| is_fixed(store, *item)) else {
        let compiled = module.shared().map_err(|error| rethrow(ctx, &error))?;
        let store = Store::new(ctx, compiled.engine())?;
        // For its functions and tables, which are fewer than its bytes.
        store.with(|mut context| context.data_mut().weight.add(module.len()));
        return Ok((store, compiled));
    };
    let compiled = store.with(|mut context| {
        context.data_mut().weight.add(module.len().saturating_mul(BYTES_PER_BYTE));
        module.for_engine(context.engine())
    });
    Ok((store, compiled.map_err(|error| rethrow(ctx, &error))?))
}

/// Whether an instance or a buffer would notice if the item were replaced with a copy.
fn is_fixed(store: &Store<'_>, item: Extern) -> bool {
    let state = store.state();
    match item {
        Extern::Global(global)
            if store.with(|context| global.ty(&context).mutability().is_const()) =>
        {
            false
        }
        _ => state.has_instances.get() || !state.buffers.is_empty(),
    }
}

fn handle_of<'js>(value: &Value<'js>) -> Option<Handle<'js>> {
    Class::from_object(value.as_object()?)
}

fn export<'js>(store: &Store<'js>, module: &Module, instance: Instance) -> Result<Vec<Value<'js>>> {
    let exports = module.outline.exports.iter().map(|export| {
        match store.with(|context| instance.get_export(&context, &export.name)) {
            Some(Extern::Func(function)) => functions::wrap(store, function, Some(export.index)),
            Some(item) => {
                store.with(|context| store.state().references.watch(&context, item));
                Item::handle(store, item).map(Class::into_value)
            }
            None => Err(throw(store.ctx(), Failure::Link, "an export is missing")),
        }
    });
    exports.collect()
}

/// One import on its way into a store.
struct Link<'a, 'js> {
    store: &'a Store<'js>,
    caller: &'a str,
    index: usize,
    import: &'a Import,
}

impl<'js> Link<'_, 'js> {
    fn resolve(&self, wanted: &ExternType, value: Value<'js>) -> Result<Extern> {
        if let Some(handle) = handle_of(&value) {
            return self.bring(&handle.borrow());
        }
        match wanted {
            ExternType::Func(signature) => {
                let Some(callee) = value.as_function() else {
                    return Err(self.fail("function import requires a callable"));
                };
                let Some(function) = functions::unwrap(self.store, &value) else {
                    return Ok(
                        functions::import(self.store, callee.clone(), signature.clone()).into()
                    );
                };
                if self.store.with(|context| function.ty(&context)) != *signature {
                    return Err(self.fail("imported function does not match the expected type"));
                }
                Ok(function.into())
            }
            ExternType::Global(kind) => self.constant(kind, value).map(Extern::from),
            ExternType::Table(_) => Err(self.fail("table import requires a WebAssembly.Table")),
            ExternType::Memory(_) => {
                Err(self.fail("memory import must be a WebAssembly.Memory object"))
            }
        }
    }

    fn constant(&self, kind: &GlobalType, value: Value<'js>) -> Result<Global> {
        if kind.mutability().is_mut() {
            return Err(self.fail("imported mutable global must be a WebAssembly.Global object"));
        }
        let is_fit = match kind.content() {
            ValType::I32 | ValType::F32 | ValType::F64 => value.is_number(),
            ValType::I64 => value.is_big_int(),
            ValType::FuncRef => value.is_null() || functions::unwrap(self.store, &value).is_some(),
            ValType::ExternRef => true,
            ValType::V128 => false,
        };
        if !is_fit {
            return Err(self.fail(
                "global import must be a number, valid Wasm reference, or WebAssembly.Global object",
            ));
        }
        Ok(add_global(self.store, to_wasm(self.store, value, kind.content())?, Mutability::Const))
    }

    fn bring(&self, item: &Item<'js>) -> Result<Extern> {
        let (home, original) = item.place();
        if home == *self.store {
            return Ok(original);
        } else if is_fixed(&home, original) {
            let need = "a WebAssembly instance that joins the memories, tables or mutable globals \
                of two that are not linked";
            return Err(throw(home.ctx(), Failure::Unsupported, need));
        }
        let copy: Extern = match original {
            Extern::Global(global) => self.copy_global(&home, global)?.into(),
            Extern::Table(table) => self.copy_table(&home, table)?.into(),
            // Nothing has had a way to write to it.
            Extern::Memory(memory) => {
                let (pages, kind) =
                    home.with(|context| (memory.size(&context), memory.ty(&context)));
                let maximum = kind.maximum().map(|maximum| maximum as u32);
                add_memory(self.store, pages as u32, maximum)?.into()
            }
            Extern::Func(_) => return Err(self.fail("not a memory, a table or a global")),
        };
        // A constant is only copied, so that it keeps no importer alive.
        let is_constant = copy.into_global().is_some_and(|global| {
            self.store.with(|context| global.ty(&context).mutability().is_const())
        });
        if !is_constant {
            item.set_place(self.store, copy);
        }
        Ok(copy)
    }

    fn copy_global(&self, home: &Store<'js>, global: Global) -> Result<Global> {
        let (mut value, kind) = home.with(|context| (global.get(&context), global.ty(&context)));
        if kind.content().is_ref() {
            value = to_wasm(self.store, to_js(home, &value)?, kind.content())?;
        }
        Ok(add_global(self.store, value, kind.mutability()))
    }

    fn copy_table(&self, home: &Store<'js>, table: Table) -> Result<Table> {
        let (length, kind) = home.with(|context| (table.size(&context), table.ty(&context)));
        let maximum = kind.maximum().map(|maximum| maximum as u32);
        let copy = add_table(self.store, length as u32, maximum, Ref::null(kind.element()))?;
        for index in 0..length {
            let element = home.with(|context| table.get(&context, index));
            let Some(element) = element.filter(Ref::is_non_null) else { continue };
            let element = to_reference(self.store, to_js(home, &element.into())?, kind.element())?;
            let stored = self.store.with(|context| copy.set(context, index, element));
            stored.map_err(|error| self.fail(&error.to_string()))?;
        }
        Ok(copy)
    }

    fn fail(&self, reason: &str) -> Error {
        let Self { caller, index, import: Import { module, name, .. }, .. } = self;
        let message = format!("{caller}: Import #{index} \"{module}\" \"{name}\": {reason}");
        throw(self.store.ctx(), Failure::Link, &message)
    }
}
