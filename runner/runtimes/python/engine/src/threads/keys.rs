//! The values that C keeps for each thread.

use std::cell::RefCell;
use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null_mut;

use super::scheduler::current;

type Destructor = unsafe extern "C" fn(*mut c_void);

/// A key is never given out twice, so no thread can have a value left under a new one.
const MAX_KEYS: usize = 4096;

thread_local! {
    static DESTRUCTORS: RefCell<Vec<Option<Destructor>>> = const { RefCell::new(Vec::new()) };
}

/// By their keys.
#[derive(Default)]
pub(super) struct Values(RefCell<Vec<*mut c_void>>);

impl Values {
    /// For a thread that has ended.
    pub(super) fn destroy(&self) {
        for (key, value) in self.0.take().into_iter().enumerate() {
            let destructor = DESTRUCTORS.with_borrow(|all| all[key]);
            if let Some(destructor) = destructor.filter(|_| !value.is_null()) {
                // SAFETY: it was given for the values under this key.
                unsafe { destructor(value) };
            }
        }
        self.0.take();
    }
}

#[unsafe(no_mangle)]
extern "C" fn pthread_key_create(key: &mut c_uint, destructor: Option<Destructor>) -> c_int {
    DESTRUCTORS.with_borrow_mut(|all| {
        if all.len() == MAX_KEYS {
            return libc::EAGAIN;
        }
        *key = all.len() as c_uint;
        all.push(destructor);
        0
    })
}

#[unsafe(no_mangle)]
extern "C" fn pthread_key_delete(key: c_uint) -> c_int {
    let found = DESTRUCTORS.with_borrow_mut(|all| all.get_mut(key as usize).map(Option::take));
    if found.is_some() { 0 } else { libc::EINVAL }
}

#[unsafe(no_mangle)]
extern "C" fn pthread_getspecific(key: c_uint) -> *mut c_void {
    current().values.0.borrow().get(key as usize).copied().unwrap_or(null_mut())
}

#[unsafe(no_mangle)]
extern "C" fn pthread_setspecific(key: c_uint, value: *mut c_void) -> c_int {
    let key = key as usize;
    if key >= DESTRUCTORS.with_borrow(Vec::len) {
        return libc::EINVAL;
    }
    let mut values = current().values.0.borrow_mut();
    if values.len() <= key {
        values.resize(key + 1, null_mut());
    }
    values[key] = value;
    0
}
