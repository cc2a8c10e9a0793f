//! The JavaScript values that a store has as `externref`s.
//!
//! wasmi never frees one. So each stands for a slot of ours, and a slot is emptied and used again
//! once no table or global has it.

use std::cell::RefCell;

use rquickjs::Value;
use rquickjs::class::{Trace, Tracer};
use wasmi::{Extern, ExternRef, Nullable, Ref, RefType, Val, ValType};

use crate::store::{Context, Store};

const FIRST_SWEEP: usize = 256;

#[derive(Default)]
pub(crate) struct References<'js>(RefCell<Slots<'js>>);

#[derive(Default)]
struct Slots<'js> {
    all: Vec<(ExternRef, Option<Value<'js>>)>,
    free: Vec<usize>,
    /// The tables and globals of `externref`s that we know of.
    holders: Vec<Extern>,
    /// While there are instances with holders that we do not know of, nothing is released.
    hiders: usize,
    added_since_sweep: usize,
    /// How many places the last sweep looked in. To wait for as many additions keeps sweeps cheap.
    last_sweep: usize,
}

impl<'js> References<'js> {
    pub(crate) fn add(&self, context: Context<'_>, value: Value<'js>) -> ExternRef {
        let mut slots = self.0.borrow_mut();
        slots.added_since_sweep += 1;
        if let Some(index) = slots.free.pop() {
            slots.all[index].1 = Some(value);
            return slots.all[index].0;
        }
        let reference = ExternRef::new(context, slots.all.len());
        slots.all.push((reference, Some(value)));
        reference
    }

    pub(crate) fn get(&self, context: &Context<'_>, reference: ExternRef) -> Option<Value<'js>> {
        self.0.borrow().all.get(slot_of(context, reference)?)?.1.clone()
    }

    /// Every table and global of the store must be shown to this, or be counted as hidden.
    pub(crate) fn watch(&self, context: &Context<'_>, item: Extern) {
        let holds_references = match item {
            Extern::Table(table) => table.ty(context).element() == RefType::Extern,
            Extern::Global(global) => global.ty(context).content() == ValType::ExternRef,
            Extern::Func(_) | Extern::Memory(_) => false,
        };
        if holds_references {
            self.0.borrow_mut().holders.push(item);
        }
    }

    pub(crate) fn add_hider(&self) {
        self.0.borrow_mut().hiders += 1;
    }

    pub(crate) fn remove_hider(&self) {
        self.0.borrow_mut().hiders -= 1;
    }

    /// None of the store's WebAssembly may be running.
    #[inline]
    pub(crate) fn sweep_if_due(&self, store: &Store<'js>) {
        let mut slots = self.0.borrow_mut();
        if slots.added_since_sweep > FIRST_SWEEP.max(slots.last_sweep) && slots.hiders == 0 {
            store.with(|context| slots.sweep(&context));
        }
    }
}

impl Slots<'_> {
    fn sweep(&mut self, context: &Context<'_>) {
        let mut is_held = vec![false; self.all.len()];
        self.last_sweep = 0;
        self.added_since_sweep = 0;
        let mut mark = |reference: Nullable<ExternRef>| {
            self.last_sweep += 1;
            if let Some(index) = reference.val().and_then(|&held| slot_of(context, held)) {
                is_held[index] = true;
            }
        };
        for holder in &self.holders {
            match holder {
                Extern::Table(table) => {
                    for index in 0..table.size(context) {
                        if let Some(Ref::Extern(reference)) = table.get(context, index) {
                            mark(reference);
                        }
                    }
                }
                Extern::Global(global) => {
                    if let Val::ExternRef(reference) = global.get(context) {
                        mark(reference);
                    }
                }
                Extern::Func(_) | Extern::Memory(_) => {}
            }
        }
        for (index, (_, value)) in self.all.iter_mut().enumerate() {
            if !is_held[index] && value.take().is_some() {
                self.free.push(index);
            }
        }
    }
}

impl<'js> Trace<'js> for References<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        if let Ok(slots) = self.0.try_borrow() {
            slots.all.iter().for_each(|(_, value)| value.trace(tracer));
        }
    }
}

fn slot_of(context: &Context<'_>, reference: ExternRef) -> Option<usize> {
    reference.data(context).downcast_ref().copied()
}
