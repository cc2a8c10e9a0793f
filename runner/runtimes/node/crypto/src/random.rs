//! Random bytes, for JavaScript and for OpenSSL.
//!
//! Each comes straight from WASI, so there is no generator whose state two instances could share.
//! OpenSSL is built with no seed for its own generators: if it ever turned to one, it would fail.

use std::ffi::c_int;
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use rquickjs::TypedArray;

use crate::ffi;

/// The runner refuses to give much more than this at once.
const MAX_REQUEST: usize = 64 << 10;

static HAS_DRAWN: AtomicBool = AtomicBool::new(false);

pub(crate) fn fill_array(array: TypedArray<'_, u8>) {
    if let Some(mut bytes) = array.as_raw() {
        // SAFETY: no JavaScript runs meanwhile, and nothing else of ours refers to the bytes.
        fill(unsafe { bytes.as_mut() });
    }
}

/// Whether this memory may hold something random, such as a key, and so must not be saved.
pub(crate) fn has_drawn() -> bool {
    HAS_DRAWN.load(Ordering::Relaxed)
}

/// Has OpenSSL ask us for its random bytes.
pub(crate) fn install() {
    static METHOD: ffi::RAND_METHOD = ffi::RAND_METHOD {
        seed: None,
        bytes: Some(supply),
        cleanup: None,
        add: None,
        pseudorand: Some(supply),
        status: Some(is_ready),
    };
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        // SAFETY: the method lives for ever.
        unsafe { ffi::RAND_set_rand_method(&METHOD) };
    });
}

/// Before OpenSSL makes an RSA key it checks that it has a generator, though it then asks us.
/// It is given its source of seeds, which keeps no state and has nothing to give.
pub(crate) fn install_placeholder() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        // SAFETY: each takes null for a failure before it. OpenSSL keeps the context for ever.
        unsafe {
            let source = ffi::EVP_RAND_fetch(ptr::null_mut(), c"SEED-SRC".as_ptr(), ptr::null());
            ffi::RAND_set0_private(ptr::null_mut(), ffi::EVP_RAND_CTX_new(source, ptr::null_mut()));
        }
    });
}

fn fill(bytes: &mut [u8]) {
    HAS_DRAWN.store(true, Ordering::Relaxed);
    for part in bytes.chunks_mut(MAX_REQUEST) {
        part.copy_from_slice(&wasip2::random::random::get_random_bytes(part.len() as u64));
    }
}

unsafe extern "C" fn supply(start: *mut u8, length: c_int) -> c_int {
    if length > 0 {
        // SAFETY: OpenSSL has room for what it asks for.
        fill(unsafe { std::slice::from_raw_parts_mut(start, length as usize) });
    }
    c_int::from(length >= 0)
}

extern "C" fn is_ready() -> c_int {
    1
}

/// OpenSSL's `getpid`, with which its own generators would notice a fork.
#[unsafe(no_mangle)]
extern "C" fn openssl_process_id() -> c_int {
    1
}
