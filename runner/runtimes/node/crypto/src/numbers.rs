//! Primes and powers. A number crosses as its bytes, with the most significant first.

use std::ffi::c_int;
use std::ptr;

use rquickjs::Result;

use crate::owned::Owned;
use crate::values::{Bytes, Output, succeeded};
use crate::{Primitives, ffi};

pub(crate) type Number = Owned<ffi::BIGNUM>;

pub(crate) fn add(primitives: &Primitives<'_>) -> Result<()> {
    primitives.add("generatePrime", generate_prime)?;
    primitives.add("isPrime", is_prime)?;
    primitives.add("standardPrime", standard_prime)?;
    primitives.add("modularPower", modular_power)
}

pub(crate) fn read(bytes: &Bytes<'_>) -> Option<Number> {
    // SAFETY: the bytes are as many as we say, and the number is new.
    unsafe { Owned::new(ffi::BN_bin2bn(bytes.as_ptr(), bytes.int_len(), ptr::null_mut())) }
}

pub(crate) fn write(number: &Number) -> Option<Output> {
    // SAFETY: the output has room for all of its bits.
    unsafe {
        let mut output = Output::zeros((ffi::BN_num_bits(number.as_ptr()) as usize).div_ceil(8))?;
        ffi::BN_bn2bin(number.as_ptr(), output.as_mut_ptr());
        Some(output)
    }
}

fn generate_prime(
    bits: c_int,
    is_safe: bool,
    modulus: Option<Bytes<'_>>,
    remainder: Option<Bytes<'_>>,
) -> Option<Output> {
    let read_if_given =
        |bytes: Option<Bytes<'_>>| bytes.map_or(Some(None), |bytes| read(&bytes).map(Some));
    let pointer = |number: &Option<Number>| number.as_ref().map_or(ptr::null_mut(), Owned::as_ptr);
    let modulus = read_if_given(modulus)?;
    let remainder = read_if_given(remainder)?;
    // SAFETY: the prime is new, and the other two may be null.
    unsafe {
        let prime = Owned::new(ffi::BN_new())?;
        succeeded(ffi::BN_generate_prime_ex(
            prime.as_ptr(),
            bits,
            is_safe.into(),
            pointer(&modulus),
            pointer(&remainder),
            ptr::null_mut(),
        ))?;
        write(&prime)
    }
}

fn is_prime(candidate: Bytes<'_>) -> Option<bool> {
    let candidate = read(&candidate)?;
    // SAFETY: it needs neither a context nor a callback.
    let verdict =
        unsafe { ffi::BN_check_prime(candidate.as_ptr(), ptr::null_mut(), ptr::null_mut()) };
    (verdict >= 0).then_some(verdict == 1)
}

/// The prime of that size in RFC 2409 or RFC 3526.
fn standard_prime(bits: u32) -> Option<Output> {
    let make = match bits {
        768 => ffi::BN_get_rfc2409_prime_768,
        1024 => ffi::BN_get_rfc2409_prime_1024,
        1536 => ffi::BN_get_rfc3526_prime_1536,
        2048 => ffi::BN_get_rfc3526_prime_2048,
        3072 => ffi::BN_get_rfc3526_prime_3072,
        4096 => ffi::BN_get_rfc3526_prime_4096,
        6144 => ffi::BN_get_rfc3526_prime_6144,
        8192 => ffi::BN_get_rfc3526_prime_8192,
        _ => return None,
    };
    // SAFETY: given null, each makes a new number.
    let prime = unsafe { Owned::new(make(ptr::null_mut())) }?;
    write(&prime)
}

/// Takes a time that does not depend on the exponent's bits. The modulus must be odd.
fn modular_power(base: Bytes<'_>, exponent: Bytes<'_>, modulus: Bytes<'_>) -> Option<Output> {
    let base = read(&base)?;
    let exponent = read(&exponent)?;
    let modulus = read(&modulus)?;
    // SAFETY: all are valid, and the last argument may be null.
    unsafe {
        let power = Owned::new(ffi::BN_new())?;
        let scratch = Owned::new(ffi::BN_CTX_new())?;
        succeeded(ffi::BN_mod_exp_mont_consttime(
            power.as_ptr(),
            base.as_ptr(),
            exponent.as_ptr(),
            modulus.as_ptr(),
            scratch.as_ptr(),
            ptr::null_mut(),
        ))?;
        write(&power)
    }
}
