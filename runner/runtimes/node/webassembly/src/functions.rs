//! Calls from JavaScript to WebAssembly, and back.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rquickjs::class::{ClassKind, JsCell, JsClass, Readable, Trace, Tracer};
use rquickjs::function::{Args, Params};
use rquickjs::object::Property;
use rquickjs::{Array, Class, Constructor, Ctx, Exception, Function, Object, Result, Value};
use wasmi::{Func, FuncType, Val, ValType};

use crate::store::Store;
use crate::values::{identity, refuse_vector, to_js, to_wasm};

/// A call with no more parameters and results than this allocates nothing for them.
const FEW_VALUES: usize = 8;

#[derive(Default)]
pub(crate) struct Functions<'js> {
    /// What the store's host functions call.
    imported: RefCell<Vec<Function<'js>>>,
    /// What scripts have been given for each function, by its [`identity`].
    wrappers: RefCell<BTreeMap<u64, Value<'js>>>,
    /// The host function that stands for a function of another store, by the latter's identity.
    bridges: RefCell<BTreeMap<u64, Func>>,
}

/// A function of WebAssembly's that JavaScript can call.
struct Exported<'js> {
    store: Store<'js>,
    function: Func,
    signature: FuncType,
}

crate::js_lifetime!(Exported);

/// The same object each time. It is named after its `index` in its module, where that is known.
pub(crate) fn wrap<'js>(
    store: &Store<'js>,
    function: Func,
    index: Option<u32>,
) -> Result<Value<'js>> {
    let wrappers = &store.state().functions.wrappers;
    if let Some(wrapper) = wrappers.borrow().get(&identity(function)) {
        return Ok(wrapper.clone());
    }
    let signature = store.with(|context| function.ty(&context));
    let length = signature.params().len() as u32;
    let exported = Exported { store: store.clone(), function, signature };
    let wrapper = Class::instance(store.ctx().clone(), exported)?;
    let name = index.map(|index| index.to_string()).unwrap_or_default();
    wrapper.prop("length", Property::from(length).configurable())?;
    wrapper.prop("name", Property::from(name).configurable())?;
    wrappers.borrow_mut().insert(identity(function), wrapper.as_value().clone());
    Ok(wrapper.into_value())
}

/// The function that `value` is in `store`, if it is one of WebAssembly's.
pub(crate) fn unwrap<'js>(store: &Store<'js>, value: &Value<'js>) -> Option<Func> {
    let exported = value.as_object()?.as_class::<Exported<'js>>()?.borrow();
    if exported.store == *store {
        return Some(exported.function);
    }
    let functions = &store.state().functions;
    let callee = value.as_function()?;
    let mut bridges = functions.bridges.borrow_mut();
    Some(*bridges.entry(identity(exported.function)).or_insert_with(|| {
        let bridge = import(store, callee.clone(), exported.signature.clone());
        functions.wrappers.borrow_mut().insert(identity(bridge), value.clone());
        bridge
    }))
}

/// Makes a function of JavaScript's one of the store's.
pub(crate) fn import<'js>(store: &Store<'js>, callee: Function<'js>, signature: FuncType) -> Func {
    let state = store.state();
    let mut imported = state.functions.imported.borrow_mut();
    let index = imported.len();
    imported.push(callee);
    store.with(|context| {
        Func::new(context, signature.clone(), move |caller, parameters, results| {
            Store::serve(caller, |store| {
                call_import(store, index, signature.results(), parameters, results)
            })
        })
    })
}

fn call_import(
    store: &Store<'_>,
    index: usize,
    kinds: &[ValType],
    parameters: &[Val],
    results: &mut [Val],
) -> Result<()> {
    let callee = store.state().functions.imported.borrow()[index].clone();
    let mut arguments = Args::new(store.ctx().clone(), parameters.len());
    for parameter in parameters {
        arguments.push_arg(to_js(store, parameter)?)?;
    }
    let returned: Value = callee.call_arg(arguments)?;
    match kinds {
        [] => {}
        &[kind] => results[0] = to_wasm(store, returned, kind)?,
        _ => {
            let values = collect(store.ctx(), returned)?;
            if values.len() != kinds.len() {
                return Err(Exception::throw_type(store.ctx(), "multi-return length mismatch"));
            }
            for ((result, value), &kind) in results.iter_mut().zip(values).zip(kinds) {
                *result = to_wasm(store, value, kind)?;
            }
        }
    }
    Ok(())
}

fn collect<'js>(ctx: &Ctx<'js>, iterable: Value<'js>) -> Result<Vec<Value<'js>>> {
    if !iterable.is_object() {
        return Err(Exception::throw_type(ctx, "the results are not iterable"));
    }
    iterable.get::<rquickjs::JsIterator<'js, Value<'js>>>()?.collect()
}

impl<'js> Exported<'js> {
    /// `values` has room for the parameters and then the results.
    fn call(&self, arguments: &Params<'_, 'js>, values: &mut [Val]) -> Result<Value<'js>> {
        let ctx = self.store.ctx();
        let (parameters, results) = values.split_at_mut(self.signature.params().len());
        if self.signature.results().contains(&ValType::V128) {
            return Err(refuse_vector(ctx));
        }
        for (index, &kind) in self.signature.params().iter().enumerate() {
            let argument =
                arguments.arg(index).unwrap_or_else(|| Value::new_undefined(ctx.clone()));
            parameters[index] = to_wasm(&self.store, argument, kind)?;
        }
        self.store.run(|context| self.function.call(context, parameters, results))?;
        match results {
            [] => Ok(Value::new_undefined(ctx.clone())),
            [result] => to_js(&self.store, result),
            _ => {
                let list = Array::new(ctx.clone())?;
                for (index, result) in results.iter().enumerate() {
                    list.set(index, to_js(&self.store, result)?)?;
                }
                Ok(list.into_value())
            }
        }
    }
}

impl<'js> JsClass<'js> for Exported<'js> {
    const NAME: &'static str = "Function";
    const KIND: ClassKind = ClassKind::Callable;
    type Mutable = Readable;

    fn prototype(ctx: &Ctx<'js>) -> Result<Option<Object<'js>>> {
        Ok(Some(Function::prototype(ctx.clone())))
    }

    fn constructor(_: &Ctx<'js>) -> Result<Option<Constructor<'js>>> {
        Ok(None)
    }

    fn call<'a>(this: &JsCell<'js, Self>, arguments: Params<'a, 'js>) -> Result<Value<'js>> {
        let this = this.borrow();
        let count = this.signature.params().len() + this.signature.results().len();
        this.store.operate(|| {
            if count <= FEW_VALUES {
                this.call(&arguments, &mut [const { Val::I32(0) }; FEW_VALUES][..count])
            } else {
                this.call(&arguments, &mut vec![Val::I32(0); count])
            }
        })
    }
}

impl<'js> Trace<'js> for Exported<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.store.trace(tracer);
    }
}

impl<'js> Trace<'js> for Functions<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        if let Ok(imported) = self.imported.try_borrow() {
            imported.iter().for_each(|callee| tracer.mark(callee));
        }
        if let Ok(wrappers) = self.wrappers.try_borrow() {
            wrappers.values().for_each(|wrapper| tracer.mark(wrapper));
        }
    }
}
