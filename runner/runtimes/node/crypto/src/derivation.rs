//! Keys that are derived from passwords and other keys.

use std::ptr;

use rquickjs::Result;

use crate::owned::Owned;
use crate::parameters::Parameters;
use crate::values::{Name, Output, succeeded};
use crate::{Primitives, ffi};

pub(crate) fn add(primitives: &Primitives<'_>) -> Result<()> {
    primitives.add("derive", derive)?;
    primitives.add("checkScrypt", check_scrypt)
}

fn derive(name: Name, parameters: Parameters, length: usize) -> Option<Output> {
    let mut output = Output::zeros(length)?;
    // SAFETY: both objects are new, and the output is as long as we say.
    unsafe {
        let algorithm =
            Owned::new(ffi::EVP_KDF_fetch(ptr::null_mut(), name.as_ptr(), ptr::null()))?;
        let context = Owned::new(ffi::EVP_KDF_CTX_new(algorithm.as_ptr()))?;
        succeeded(ffi::EVP_KDF_derive(
            context.as_ptr(),
            output.as_mut_ptr(),
            length,
            parameters.as_ptr(),
        ))?;
    }
    Some(output)
}

fn check_scrypt(cost: u64, block_size: u64, parallelism: u64, max_memory: u64) -> bool {
    // SAFETY: with nowhere to put a key, it only checks the numbers.
    unsafe {
        ffi::EVP_PBE_scrypt(
            ptr::null(),
            0,
            ptr::null(),
            0,
            cost,
            block_size,
            parallelism,
            max_memory,
            ptr::null_mut(),
            0,
        ) > 0
    }
}
