//! One of wasmi's stores, with the JavaScript values that it refers to.

use std::cell::{Cell, RefCell};
use std::ptr::{self, NonNull};
use std::rc::Rc;

use rquickjs::class::{Trace, Tracer};
use rquickjs::{Class, Ctx, JsLifetime, Result};
use wasmi::errors::{LimiterError, MemoryError};
use wasmi::{AsContextMut, Caller, CompilationMode, Config, Engine, ResourceLimiter};

use crate::buffers::Buffers;
use crate::errors;
use crate::functions::Functions;
use crate::pressure::Weight;
use crate::references::References;

/// Somewhat more than V8 allows.
const MAX_CALL_DEPTH: usize = 50_000;
const MAX_STACK_BYTES: usize = 8 << 20;

/// The longest `ArrayBuffer` that QuickJS has.
const MAX_MEMORY_BYTES: usize = i32::MAX as usize;

/// About how much a store and its engine take for the smallest of modules.
const STORE_BYTES: usize = 16 << 10;

/// As in V8.
const MAX_TABLE_LENGTH: usize = 10_000_000;

pub(crate) type Context<'a> = wasmi::StoreContextMut<'a, Data>;

#[derive(Clone, PartialEq, JsLifetime)]
pub(crate) struct Store<'js>(Class<'js, State<'js>>);

pub(crate) struct State<'js> {
    /// A memory's `ArrayBuffer` keeps this part alive by itself.
    pub(crate) core: Rc<RefCell<wasmi::Store<Data>>>,
    /// While an imported function runs, `core` is borrowed, and this is the way to it.
    caller: Cell<Option<NonNull<Caller<'static, Data>>>>,
    /// How many operations are under way, which may hold references that no table or global has.
    operations: Cell<u32>,
    pub(crate) has_instances: Cell<bool>,
    pub(crate) buffers: Buffers<'js>,
    pub(crate) functions: Functions<'js>,
    pub(crate) references: References<'js>,
}

/// What wasmi keeps for us in its store.
pub(crate) struct Data {
    /// The [`Store`] of the innermost [`Store::run`].
    runner: *const (),
    /// Whether a memory may have grown since the buffers were last checked.
    pub(crate) has_grown: bool,
    last_growth: usize,
    pub(crate) weight: Weight,
}

pub(crate) fn new_engine() -> Engine {
    let mut config = Config::default();
    config.compilation_mode(CompilationMode::Lazy).ignore_custom_sections(true);
    config.set_max_recursion_depth(MAX_CALL_DEPTH).set_max_stack_height(MAX_STACK_BYTES);
    Engine::new(&config)
}

impl<'js> Store<'js> {
    pub(crate) fn new(ctx: &Ctx<'js>, engine: &Engine) -> Result<Self> {
        let mut weight = Weight::default();
        weight.add(STORE_BYTES);
        let data = Data { runner: ptr::null(), has_grown: false, last_growth: 0, weight };
        let mut core = wasmi::Store::new(engine, data);
        core.limiter(|data| data);
        let state = State {
            core: Rc::new(core.into()),
            caller: Cell::new(None),
            operations: Cell::new(0),
            has_instances: Cell::new(false),
            buffers: Buffers::default(),
            functions: Functions::default(),
            references: References::default(),
        };
        Class::instance(ctx.clone(), state).map(Self)
    }

    pub(crate) fn ctx(&self) -> &Ctx<'js> {
        self.0.ctx()
    }

    pub(crate) fn state(&self) -> rquickjs::class::Borrow<'_, 'js, State<'js>> {
        self.0.borrow()
    }

    /// `work` must run no JavaScript and no WebAssembly, and must not call this again.
    pub(crate) fn with<T>(&self, work: impl FnOnce(Context<'_>) -> T) -> T {
        let state = self.state();
        match state.caller.get() {
            // SAFETY: `serve` lends it for as long as it is there, and uses it for nothing meanwhile.
            Some(mut caller) => work(unsafe { caller.as_mut() }.as_context_mut()),
            None => work(state.core.borrow_mut().as_context_mut()),
        }
    }

    /// For `work` that runs WebAssembly, which may call JavaScript and grow memories.
    pub(crate) fn run<T>(
        &self,
        work: impl FnOnce(Context<'_>) -> std::result::Result<T, wasmi::Error>,
    ) -> Result<T> {
        let outcome = self.with(|mut context| {
            let outer =
                std::mem::replace(&mut context.data_mut().runner, ptr::from_ref(self).cast());
            let outcome = work(context.as_context_mut());
            context.data_mut().runner = outer;
            self.state().buffers.detach_outgrown(context);
            outcome
        });
        outcome.map_err(|error| errors::rethrow(self.ctx(), &error))
    }

    /// Does the `work` of an imported function, which may run any JavaScript.
    pub(crate) fn serve(
        mut caller: Caller<'_, Data>,
        work: impl FnOnce(&Self) -> Result<()>,
    ) -> std::result::Result<(), wasmi::Error> {
        // SAFETY: WebAssembly runs only within `run`, which has put its `self` there.
        let store = unsafe { &*caller.data().runner.cast::<Self>() };
        let state = store.state();
        state.buffers.detach_outgrown(caller.as_context_mut());
        let outer = state.caller.replace(Some(NonNull::from(&mut caller).cast()));
        let outcome = work(store);
        state.caller.set(outer);
        outcome.map_err(|error| errors::unwind(store.ctx(), error))
    }

    /// For `work` that turns JavaScript's values into WebAssembly's. Those that it has not put in a
    /// table or a global by its end may be released.
    pub(crate) fn operate<T>(&self, work: impl FnOnce() -> T) -> T {
        let state = self.state();
        let outer = state.operations.replace(state.operations.get() + 1);
        let outcome = work();
        state.operations.set(outer);
        if outer == 0 {
            state.references.sweep_if_due(self);
        }
        outcome
    }
}

crate::js_lifetime!(State);
crate::opaque_class!(State<'js>, "Store");

impl<'js> Trace<'js> for State<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.buffers.trace(tracer);
        self.functions.trace(tracer);
        self.references.trace(tracer);
    }
}

impl<'js> Trace<'js> for Store<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.0.trace(tracer);
    }
}

impl ResourceLimiter for Data {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> std::result::Result<bool, LimiterError> {
        if desired > MAX_MEMORY_BYTES {
            return Ok(false);
        }
        self.has_grown = true;
        self.last_growth = desired - current;
        self.weight.add(self.last_growth);
        Ok(true)
    }

    fn memory_grow_failed(&mut self, _: &MemoryError) -> std::result::Result<(), LimiterError> {
        self.weight.remove(std::mem::take(&mut self.last_growth));
        Ok(())
    }

    fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> std::result::Result<bool, LimiterError> {
        Ok(desired <= MAX_TABLE_LENGTH)
    }

    fn instances(&self) -> usize {
        usize::MAX
    }

    fn tables(&self) -> usize {
        usize::MAX
    }

    fn memories(&self) -> usize {
        usize::MAX
    }
}
