//! Hashes and message authentication codes.

use std::ffi::{c_char, c_int, c_ulong, c_void};
use std::ptr;

use rquickjs::Result;
use rquickjs::convert::List;

use crate::owned::{Handle, Owned};
use crate::parameters::Parameters;
use crate::values::{Bytes, Name, Output, succeeded, text};
use crate::{Primitives, ffi};

const FLAG_EXTENDABLE: c_ulong = 2;

pub(crate) fn add(primitives: &Primitives<'_>) -> Result<()> {
    primitives.add("listDigests", list)?;
    primitives.add("nameDigest", proper_name)?;
    primitives.add("fetchDigest", fetch)?;
    primitives.add("startHash", start)?;
    primitives.add("copyHash", copy)?;
    primitives.add("updateHash", update)?;
    primitives.add("finishHash", finish)?;
    primitives.add("startMac", start_mac)?;
    primitives.add("updateMac", update_mac)?;
    primitives.add("finishMac", finish_mac)?;
    primitives.add("turboShake", turbo_shake)
}

/// Every name and alias, including those of digests that cannot be fetched.
fn list() -> Vec<String> {
    unsafe extern "C" fn note(
        _: *const ffi::EVP_MD,
        name: *const c_char,
        _: *const c_char,
        names: *mut c_void,
    ) {
        // SAFETY: `names` is the vector below, and `name` is null or ends with a NUL.
        unsafe { (*names.cast::<Vec<String>>()).extend(text(name)) };
    }
    let mut names = Vec::<String>::new();
    // SAFETY: the vector outlives the call.
    unsafe { ffi::EVP_MD_do_all_sorted(note, (&raw mut names).cast()) };
    names
}

fn proper_name(alias: Name) -> Option<String> {
    // SAFETY: what is found lives for ever, and a null digest has a null name.
    unsafe { text(ffi::EVP_MD_get0_name(ffi::EVP_get_digestbyname(alias.as_ptr()))) }
}

/// The digest, its size, and whether its output can be of any length.
fn fetch(name: Name) -> Option<List<(Owned<ffi::EVP_MD>, c_int, bool)>> {
    // SAFETY: a digest that is fetched is ours.
    unsafe {
        let digest = Owned::new(ffi::EVP_MD_fetch(ptr::null_mut(), name.as_ptr(), ptr::null()))?;
        let size = ffi::EVP_MD_get_size(digest.as_ptr());
        let is_extendable = ffi::EVP_MD_get_flags(digest.as_ptr()) & FLAG_EXTENDABLE != 0;
        Some(List((digest, size, is_extendable)))
    }
}

fn start(digest: Handle<'_, ffi::EVP_MD>) -> Option<Owned<ffi::EVP_MD_CTX>> {
    // SAFETY: the context is new, and takes a reference of its own to the digest.
    unsafe {
        let hash = Owned::new(ffi::EVP_MD_CTX_new())?;
        succeeded(ffi::EVP_DigestInit_ex(hash.as_ptr(), digest.as_ptr(), ptr::null_mut()))?;
        Some(hash)
    }
}

fn copy(original: Handle<'_, ffi::EVP_MD_CTX>) -> Option<Owned<ffi::EVP_MD_CTX>> {
    // SAFETY: both contexts are valid.
    unsafe {
        let hash = Owned::new(ffi::EVP_MD_CTX_new())?;
        succeeded(ffi::EVP_MD_CTX_copy_ex(hash.as_ptr(), original.as_ptr()))?;
        Some(hash)
    }
}

fn update(hash: Handle<'_, ffi::EVP_MD_CTX>, data: Bytes<'_>) -> bool {
    // SAFETY: the data is as long as we say.
    unsafe { ffi::EVP_DigestUpdate(hash.as_ptr(), data.as_ptr().cast(), data.len()) > 0 }
}

/// `length` is for a digest whose output can be of any length.
fn finish(hash: Handle<'_, ffi::EVP_MD_CTX>, length: Option<usize>) -> Option<Output> {
    let mut output = Output::zeros(length.unwrap_or(ffi::EVP_MAX_MD_SIZE as usize))?;
    if let Some(length) = length {
        // SAFETY: the output is as long as we say.
        succeeded(unsafe { ffi::EVP_DigestFinalXOF(hash.as_ptr(), output.as_mut_ptr(), length) })?;
        return Some(output);
    }
    let mut written = 0;
    // SAFETY: the output has room for any digest.
    succeeded(unsafe {
        ffi::EVP_DigestFinal_ex(hash.as_ptr(), output.as_mut_ptr(), &mut written)
    })?;
    Some(output.cut_to(written as usize))
}

fn start_mac(
    name: Name,
    key: Bytes<'_>,
    parameters: Parameters,
) -> Option<Owned<ffi::EVP_MAC_CTX>> {
    // SAFETY: both objects are new, and the context copies what it keeps.
    unsafe {
        let algorithm =
            Owned::new(ffi::EVP_MAC_fetch(ptr::null_mut(), name.as_ptr(), ptr::null()))?;
        let mac = Owned::new(ffi::EVP_MAC_CTX_new(algorithm.as_ptr()))?;
        succeeded(ffi::EVP_MAC_init(mac.as_ptr(), key.as_ptr(), key.len(), parameters.as_ptr()))?;
        Some(mac)
    }
}

fn update_mac(mac: Handle<'_, ffi::EVP_MAC_CTX>, data: Bytes<'_>) -> bool {
    // SAFETY: the data is as long as we say.
    unsafe { ffi::EVP_MAC_update(mac.as_ptr(), data.as_ptr(), data.len()) > 0 }
}

fn finish_mac(mac: Handle<'_, ffi::EVP_MAC_CTX>) -> Option<Output> {
    // SAFETY: the output is null, or as long as we say.
    Output::written_by(|output, length| unsafe {
        let room = *length;
        ffi::EVP_MAC_final(mac.as_ptr(), output, length, room)
    })
}

/// The sponge of RFC 9861, which OpenSSL lacks. `rate` is in bytes.
fn turbo_shake(rate: usize, domain: u8, data: Bytes<'_>, length: usize) -> Option<Output> {
    const ROUNDS: usize = 12;
    let mut state = [0_u64; 25];
    if !(1..size_of_val(&state)).contains(&rate) {
        return None;
    }
    let absorb = |state: &mut [u64; 25], at: usize, byte: u8| {
        state[at / 8] ^= u64::from(byte) << (at % 8 * 8);
    };

    let mut at = 0;
    for byte in data.iter() {
        absorb(&mut state, at, *byte);
        at += 1;
        if at == rate {
            keccak::p1600(&mut state, ROUNDS);
            at = 0;
        }
    }
    absorb(&mut state, at, domain);
    absorb(&mut state, rate - 1, 0x80);

    let mut output = Output::zeros(length)?;
    for block in output.0.chunks_mut(rate) {
        keccak::p1600(&mut state, ROUNDS);
        for (at, byte) in block.iter_mut().enumerate() {
            *byte = state[at / 8].to_le_bytes()[at % 8];
        }
    }
    Some(output)
}
