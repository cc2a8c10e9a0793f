//! Makes asymmetric keys, and reads their parts.

use std::ffi::c_int;
use std::ptr;

use rquickjs::Result;

use crate::owned::{Handle, Owned};
use crate::parameters::Parameters;
use crate::values::{Name, Output, succeeded, text};
use crate::{Primitives, ffi, numbers, random};

pub(crate) type Key<'js> = Handle<'js, ffi::EVP_PKEY>;
pub(crate) type NewKey = Owned<ffi::EVP_PKEY>;
pub(crate) type Context = Owned<ffi::EVP_PKEY_CTX>;

pub(crate) fn add(primitives: &Primitives<'_>) -> Result<()> {
    primitives.add("assembleKey", assemble)?;
    primitives.add("generateDomain", generate_domain)?;
    primitives.add("generateKey", generate)?;
    primitives.add("generateKeyIn", generate_in)?;
    primitives.add("keyAlgorithm", algorithm)?;
    primitives.add("keyNumber", number)?;
    primitives.add("keyBytes", bytes)?;
    primitives.add("keyText", string)?;
    primitives.add("compareKeys", compare)?;
    primitives.add("checkKey", check)
}

pub(crate) fn context_of(key: &Key<'_>) -> Option<Context> {
    // SAFETY: the context is new, and takes a reference of its own to the key.
    unsafe { Owned::new(ffi::EVP_PKEY_CTX_new(key.as_ptr(), ptr::null_mut())) }
}

fn context_for(algorithm: &Name) -> Option<Context> {
    // SAFETY: the context is new.
    unsafe {
        Owned::new(ffi::EVP_PKEY_CTX_new_from_name(
            ptr::null_mut(),
            algorithm.as_ptr(),
            ptr::null(),
        ))
    }
}

/// `selection` says which of the domain, the public key and the private key are among the parts.
fn assemble(algorithm: Name, selection: c_int, parts: Parameters) -> Option<NewKey> {
    let context = context_for(&algorithm)?;
    let mut key = ptr::null_mut();
    // SAFETY: the key is new, and copies the parts.
    unsafe {
        succeeded(ffi::EVP_PKEY_fromdata_init(context.as_ptr()))?;
        succeeded(ffi::EVP_PKEY_fromdata(
            context.as_ptr(),
            &mut key,
            selection,
            parts.as_ptr().cast_mut(),
        ))?;
        Owned::new(key)
    }
}

/// The numbers that keys for DSA or Diffie-Hellman share.
fn generate_domain(algorithm: Name, parameters: Parameters) -> Option<NewKey> {
    run_generator(&context_for(&algorithm)?, ffi::EVP_PKEY_paramgen_init, &parameters)
}

fn generate(algorithm: Name, parameters: Parameters) -> Option<NewKey> {
    random::install_placeholder();
    run_generator(&context_for(&algorithm)?, ffi::EVP_PKEY_keygen_init, &parameters)
}

fn generate_in(domain: Key<'_>, parameters: Parameters) -> Option<NewKey> {
    run_generator(&context_of(&domain)?, ffi::EVP_PKEY_keygen_init, &parameters)
}

fn run_generator(
    context: &Context,
    start: unsafe extern "C" fn(*mut ffi::EVP_PKEY_CTX) -> c_int,
    parameters: &Parameters,
) -> Option<NewKey> {
    let mut key = ptr::null_mut();
    // SAFETY: the context is valid, and the key is new.
    unsafe {
        succeeded(start(context.as_ptr()))?;
        succeeded(ffi::EVP_PKEY_CTX_set_params(context.as_ptr(), parameters.as_ptr()))?;
        succeeded(ffi::EVP_PKEY_generate(context.as_ptr(), &mut key))?;
        Owned::new(key)
    }
}

fn algorithm(key: Key<'_>) -> Option<String> {
    // SAFETY: the name is null, or lives as long as the key.
    unsafe { text(ffi::EVP_PKEY_get0_type_name(key.as_ptr())) }
}

fn number(key: Key<'_>, name: Name) -> Option<Output> {
    let mut number = ptr::null_mut();
    // SAFETY: given null, it makes a new number.
    unsafe {
        succeeded(ffi::EVP_PKEY_get_bn_param(key.as_ptr(), name.as_ptr(), &mut number))?;
        numbers::write(&Owned::new(number)?)
    }
}

fn bytes(key: Key<'_>, name: Name) -> Option<Output> {
    // SAFETY: the output is null, or as long as we say.
    Output::written_by(|output, length| unsafe {
        let room = *length;
        ffi::EVP_PKEY_get_octet_string_param(key.as_ptr(), name.as_ptr(), output, room, length)
    })
}

fn string(key: Key<'_>, name: Name) -> Option<String> {
    let mut value = [0; 80];
    // SAFETY: the value is as long as we say, and on success it ends with a NUL.
    unsafe {
        succeeded(ffi::EVP_PKEY_get_utf8_string_param(
            key.as_ptr(),
            name.as_ptr(),
            value.as_mut_ptr(),
            value.len(),
            &mut 0,
        ))?;
        text(value.as_ptr())
    }
}

/// Returns `None` if such keys cannot be compared.
fn compare(left: Key<'_>, right: Key<'_>) -> Option<bool> {
    const NOT_SUPPORTED: c_int = -2;
    // SAFETY: both are valid.
    let verdict = unsafe { ffi::EVP_PKEY_eq(left.as_ptr(), right.as_ptr()) };
    (verdict != NOT_SUPPORTED).then_some(verdict == 1)
}

fn check(key: Key<'_>, extent: Name) -> bool {
    let check = match extent.to_bytes() {
        b"pair" => ffi::EVP_PKEY_check,
        b"public" => ffi::EVP_PKEY_public_check,
        b"public, quickly" => ffi::EVP_PKEY_public_check_quick,
        _ => return false,
    };
    // SAFETY: the context is valid.
    context_of(&key).is_some_and(|context| unsafe { check(context.as_ptr()) } == 1)
}
