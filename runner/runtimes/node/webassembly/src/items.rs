//! Memories, tables and globals.
//!
//! One that a script makes begins in a store of its own, and moves to that of the first instance
//! that imports it.

use std::cell::RefCell;

use rquickjs::class::{Trace, Tracer};
use rquickjs::function::Opt;
use rquickjs::{Class, Ctx, Error, Exception, Result, Value};
use wasmi::{
    Extern, Global, Memory, MemoryType, Mutability, Ref, RefType, Table, TableType, Val, ValType,
};

use crate::pressure;
use crate::store::{Store, new_engine};
use crate::values::{to_js, to_reference, to_wasm};

pub(crate) struct Item<'js>(RefCell<(Store<'js>, Extern)>);

crate::js_lifetime!(Item);

crate::opaque_class!(Item<'js>, "Item");

impl<'js> Trace<'js> for Item<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        if let Ok(place) = self.0.try_borrow() {
            place.0.trace(tracer);
        }
    }
}

pub(crate) type Handle<'js> = Class<'js, Item<'js>>;

impl<'js> Item<'js> {
    pub(crate) fn handle(store: &Store<'js>, item: Extern) -> Result<Handle<'js>> {
        Class::instance(store.ctx().clone(), Self(RefCell::new((store.clone(), item))))
    }

    pub(crate) fn place(&self) -> (Store<'js>, Extern) {
        self.0.borrow().clone()
    }

    pub(crate) fn set_place(&self, store: &Store<'js>, item: Extern) {
        self.0.replace((store.clone(), item));
    }
}

pub(crate) fn new_memory<'js>(
    ctx: Ctx<'js>,
    pages: u32,
    maximum: Option<u32>,
) -> Result<Handle<'js>> {
    pressure::relieve(&ctx);
    let store = Store::new(&ctx, &new_engine())?;
    Item::handle(&store, add_memory(&store, pages, maximum)?.into())
}

pub(crate) fn new_table<'js>(
    ctx: Ctx<'js>,
    element: String,
    length: u32,
    maximum: Option<u32>,
    initial: Opt<Value<'js>>,
) -> Result<Handle<'js>> {
    let store = Store::new(&ctx, &new_engine())?;
    let kind = if element == "externref" { RefType::Extern } else { RefType::Func };
    let initial = element_or_default(&store, initial, kind)?;
    Item::handle(&store, add_table(&store, length, maximum, initial)?.into())
}

pub(crate) fn new_global<'js>(
    ctx: Ctx<'js>,
    kind: String,
    is_mutable: bool,
    initial: Opt<Value<'js>>,
) -> Result<Handle<'js>> {
    let store = Store::new(&ctx, &new_engine())?;
    let kind = match kind.as_str() {
        "i32" => ValType::I32,
        "i64" => ValType::I64,
        "f32" => ValType::F32,
        "f64" => ValType::F64,
        "externref" => ValType::ExternRef,
        _ => ValType::FuncRef,
    };
    let initial = match initial.0 {
        Some(value) => to_wasm(&store, value, kind)?,
        None => Val::default_for_ty(kind),
    };
    let mutability = if is_mutable { Mutability::Var } else { Mutability::Const };
    Item::handle(&store, add_global(&store, initial, mutability).into())
}

pub(crate) fn add_memory(store: &Store<'_>, pages: u32, maximum: Option<u32>) -> Result<Memory> {
    let mut limits = MemoryType::builder();
    limits.min(pages.into()).max(maximum.map(u64::from));
    let memory = store.with(|context| Memory::new(context, limits.build().ok()?).ok());
    memory.ok_or_else(|| out_of_range(store, "WebAssembly.Memory(): could not allocate memory"))
}

pub(crate) fn add_table(
    store: &Store<'_>,
    length: u32,
    maximum: Option<u32>,
    initial: Ref,
) -> Result<Table> {
    let table = store.with(|mut context| {
        let limits = maximum.is_none_or(|maximum| maximum >= length);
        let limits = limits.then(|| TableType::new(initial.ty(), length, maximum))?;
        let table = Table::new(&mut context, limits, initial).ok()?;
        store.state().references.watch(&context, table.into());
        Some(table)
    });
    table.ok_or_else(|| out_of_range(store, "WebAssembly.Table(): could not allocate table"))
}

pub(crate) fn add_global(store: &Store<'_>, initial: Val, mutability: Mutability) -> Global {
    store.with(|mut context| {
        let global = Global::new(&mut context, initial, mutability);
        store.state().references.watch(&context, global.into());
        global
    })
}

pub(crate) fn buffer<'js>(handle: Handle<'js>) -> Result<Value<'js>> {
    let (store, memory) = open(&handle, Extern::into_memory)?;
    store.state().buffers.get(&store, memory)
}

/// Returns how many pages it had.
pub(crate) fn grow_memory(handle: Handle<'_>, pages: u32) -> Result<u32> {
    let (store, memory) = open(&handle, Extern::into_memory)?;
    let Ok(before) = store.with(|context| memory.grow(context, pages.into())) else {
        return Err(out_of_range(
            &store,
            "WebAssembly.Memory.grow(): Maximum memory size exceeded",
        ));
    };
    store.state().buffers.detach(memory);
    Ok(before as u32)
}

pub(crate) fn table_length(handle: Handle<'_>) -> Result<u32> {
    let (store, table) = open(&handle, Extern::into_table)?;
    Ok(store.with(|context| table.size(&context)) as u32)
}

pub(crate) fn get_element<'js>(handle: Handle<'js>, index: u32) -> Result<Value<'js>> {
    let (store, table) = open(&handle, Extern::into_table)?;
    match store.with(|context| table.get(&context, index.into())) {
        Some(element) => to_js(&store, &element.into()),
        None => {
            Err(out_of_range(&store, &format!("WebAssembly.Table.get(): invalid index {index}")))
        }
    }
}

pub(crate) fn set_element<'js>(
    handle: Handle<'js>,
    index: u32,
    value: Opt<Value<'js>>,
) -> Result<()> {
    let (store, table) = open(&handle, Extern::into_table)?;
    store.operate(|| {
        let kind = store.with(|context| table.ty(&context).element());
        let element = element_or_default(&store, value, kind)?;
        store.with(|context| table.set(context, index.into(), element)).map_err(|_| {
            out_of_range(&store, &format!("WebAssembly.Table.set(): invalid index {index}"))
        })
    })
}

/// Returns how many elements it had.
pub(crate) fn grow_table<'js>(
    handle: Handle<'js>,
    count: u32,
    value: Opt<Value<'js>>,
) -> Result<u32> {
    let (store, table) = open(&handle, Extern::into_table)?;
    store.operate(|| {
        let kind = store.with(|context| table.ty(&context).element());
        let element = element_or_default(&store, value, kind)?;
        let before = store.with(|context| table.grow(context, count.into(), element));
        before.map(|before| before as u32).map_err(|_| {
            out_of_range(
                &store,
                &format!("WebAssembly.Table.grow(): failed to grow table by {count}"),
            )
        })
    })
}

pub(crate) fn get_global<'js>(handle: Handle<'js>) -> Result<Value<'js>> {
    let (store, global) = open(&handle, Extern::into_global)?;
    to_js(&store, &store.with(|context| global.get(&context)))
}

pub(crate) fn set_global<'js>(handle: Handle<'js>, value: Value<'js>) -> Result<()> {
    let (store, global) = open(&handle, Extern::into_global)?;
    let kind = store.with(|context| global.ty(&context));
    let refuse = || {
        let message = "set WebAssembly.Global.value: Can't set the value of an immutable global.";
        Exception::throw_type(store.ctx(), message)
    };
    if kind.mutability().is_const() {
        return Err(refuse());
    }
    store.operate(|| {
        let value = to_wasm(&store, value, kind.content())?;
        // A number's `valueOf` may have had an instance import the global, which moves it.
        let (store, global) = open(&handle, Extern::into_global)?;
        store.with(|context| global.set(context, value)).map_err(|_| refuse())
    })
}

fn open<'js, T>(handle: &Handle<'js>, pick: fn(Extern) -> Option<T>) -> Result<(Store<'js>, T)> {
    let (store, item) = handle.borrow().place();
    let item =
        pick(item).ok_or_else(|| Exception::throw_type(handle.ctx(), "another kind of item"))?;
    Ok((store, item))
}

fn element_or_default<'js>(
    store: &Store<'js>,
    value: Opt<Value<'js>>,
    kind: RefType,
) -> Result<Ref> {
    match (value.0, kind) {
        (Some(value), _) => to_reference(store, value, kind),
        (None, RefType::Extern) => {
            to_reference(store, Value::new_undefined(store.ctx().clone()), kind)
        }
        (None, RefType::Func) => Ok(Ref::null(kind)),
    }
}

fn out_of_range(store: &Store<'_>, message: &str) -> Error {
    Exception::throw_range(store.ctx(), message)
}
