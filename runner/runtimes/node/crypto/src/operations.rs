//! What is done with an asymmetric key: signing, encrypting, and agreeing on a secret.

use std::ffi::c_int;
use std::ptr;

use rquickjs::Result;
use rquickjs::convert::List;

use crate::keys::{Key, context_of};
use crate::owned::Owned;
use crate::parameters::Parameters;
use crate::values::{Bytes, Name, Output, succeeded};
use crate::{Primitives, ffi};

/// For an RSA key: its padding, and the length of the salt if that is PSS.
type Padding = Option<List<(c_int, Option<c_int>)>>;

type Start = unsafe extern "C" fn(*mut ffi::EVP_PKEY_CTX) -> c_int;
type Transform =
    unsafe extern "C" fn(*mut ffi::EVP_PKEY_CTX, *mut u8, *mut usize, *const u8, usize) -> c_int;

pub(crate) fn add(primitives: &Primitives<'_>) -> Result<()> {
    primitives.add("transform", transform)?;
    primitives.add("verifyDigest", verify_digest)?;
    primitives.add("signMessage", sign_message)?;
    primitives.add("verifyMessage", verify_message)?;
    primitives.add("agree", agree)?;
    primitives.add("encapsulate", encapsulate)?;
    primitives.add("decapsulate", decapsulate)
}

fn transform(
    operation: Name,
    key: Key<'_>,
    padding: Padding,
    parameters: Parameters,
    data: Bytes<'_>,
) -> Option<Output> {
    let (start, run): (Start, Transform) = match operation.to_bytes() {
        b"encrypt" => (ffi::EVP_PKEY_encrypt_init, ffi::EVP_PKEY_encrypt),
        b"decrypt" => (ffi::EVP_PKEY_decrypt_init, ffi::EVP_PKEY_decrypt),
        b"sign" => (ffi::EVP_PKEY_sign_init, ffi::EVP_PKEY_sign),
        b"recover" => (ffi::EVP_PKEY_verify_recover_init, ffi::EVP_PKEY_verify_recover),
        _ => return None,
    };
    let context = context_of(&key)?;
    let context = context.as_ptr();
    // SAFETY: the context is valid, and each output is null or as long as we say.
    unsafe {
        succeeded(start(context))?;
        set_padding(context, padding)?;
        succeeded(ffi::EVP_PKEY_CTX_set_params(context, parameters.as_ptr()))?;
        Output::written_by(|output, length| run(context, output, length, data.as_ptr(), data.len()))
    }
}

/// Returns `None` if such a key cannot verify.
fn verify_digest(
    key: Key<'_>,
    padding: Padding,
    parameters: Parameters,
    digest: Bytes<'_>,
    signature: Bytes<'_>,
) -> Option<bool> {
    const NOT_SUPPORTED: c_int = -2;
    let context = context_of(&key)?;
    let context = context.as_ptr();
    // SAFETY: the context is valid, and the bytes are as many as we say.
    unsafe {
        let status = ffi::EVP_PKEY_verify_init(context);
        (status != NOT_SUPPORTED).then(|| {
            status > 0
                && set_padding(context, padding).is_some()
                && ffi::EVP_PKEY_CTX_set_params(context, parameters.as_ptr()) > 0
                && ffi::EVP_PKEY_verify(
                    context,
                    signature.as_ptr(),
                    signature.len(),
                    digest.as_ptr(),
                    digest.len(),
                ) == 1
        })
    }
}

fn sign_message(
    key: Key<'_>,
    digest: Option<Name>,
    padding: Padding,
    parameters: Parameters,
    message: Bytes<'_>,
) -> Option<Output> {
    let signer = start_message(ffi::EVP_DigestSignInit_ex, &key, digest, padding, &parameters)?;
    // SAFETY: the output is null or as long as we say. While it is null, the message is not taken in.
    Output::written_by(|output, length| unsafe {
        ffi::EVP_DigestSign(signer.as_ptr(), output, length, message.as_ptr(), message.len())
    })
}

/// Returns `None` if the key and the options do not go together.
fn verify_message(
    key: Key<'_>,
    digest: Option<Name>,
    padding: Padding,
    parameters: Parameters,
    message: Bytes<'_>,
    signature: Bytes<'_>,
) -> Option<bool> {
    let verifier = start_message(ffi::EVP_DigestVerifyInit_ex, &key, digest, padding, &parameters)?;
    // SAFETY: the bytes are as many as we say.
    let verdict = unsafe {
        ffi::EVP_DigestVerify(
            verifier.as_ptr(),
            signature.as_ptr(),
            signature.len(),
            message.as_ptr(),
            message.len(),
        )
    };
    Some(verdict == 1)
}

fn start_message(
    start: ffi::DigestSignInit,
    key: &Key<'_>,
    digest: Option<Name>,
    padding: Padding,
    parameters: &Parameters,
) -> Option<Owned<ffi::EVP_MD_CTX>> {
    let digest = digest.as_ref().map_or(ptr::null(), |name| name.as_ptr());
    let mut context = ptr::null_mut();
    // SAFETY: the hash is new, and owns the context that it gives us.
    unsafe {
        let hash = Owned::new(ffi::EVP_MD_CTX_new())?;
        succeeded(start(
            hash.as_ptr(),
            &mut context,
            digest,
            ptr::null_mut(),
            ptr::null(),
            key.as_ptr(),
            parameters.as_ptr(),
        ))?;
        set_padding(context, padding)?;
        Some(hash)
    }
}

/// As a parameter, padding would be ignored by a key that has no use for it. This refuses it.
///
/// # Safety
///
/// `context` is valid.
unsafe fn set_padding(context: *mut ffi::EVP_PKEY_CTX, padding: Padding) -> Option<()> {
    let Some(List((mode, salt_length))) = padding else { return Some(()) };
    // SAFETY: the caller has promised it.
    unsafe {
        succeeded(ffi::EVP_PKEY_CTX_set_rsa_padding(context, mode))?;
        salt_length.map_or(Some(()), |length| {
            succeeded(ffi::EVP_PKEY_CTX_set_rsa_pss_saltlen(context, length))
        })
    }
}

fn agree(ours: Key<'_>, theirs: Key<'_>, parameters: Parameters) -> Option<Output> {
    let context = context_of(&ours)?;
    // SAFETY: the context is valid, and the output is null or as long as we say.
    unsafe {
        succeeded(ffi::EVP_PKEY_derive_init_ex(context.as_ptr(), parameters.as_ptr()))?;
        succeeded(ffi::EVP_PKEY_derive_set_peer(context.as_ptr(), theirs.as_ptr()))?;
        Output::written_by(|output, length| ffi::EVP_PKEY_derive(context.as_ptr(), output, length))
    }
}

/// A new secret, and its ciphertext.
fn encapsulate(key: Key<'_>) -> Option<List<(Output, Output)>> {
    let context = context_of(&key)?;
    let context = context.as_ptr();
    let mut secret_length = 0;
    let mut sealed_length = 0;
    // SAFETY: the context is valid, and each output is null or as long as we say.
    unsafe {
        succeeded(ffi::EVP_PKEY_encapsulate_init(context, ptr::null()))?;
        succeeded(ffi::EVP_PKEY_encapsulate(
            context,
            ptr::null_mut(),
            &mut sealed_length,
            ptr::null_mut(),
            &mut secret_length,
        ))?;
        let mut secret = Output::zeros(secret_length)?;
        let mut sealed = Output::zeros(sealed_length)?;
        succeeded(ffi::EVP_PKEY_encapsulate(
            context,
            sealed.as_mut_ptr(),
            &mut sealed_length,
            secret.as_mut_ptr(),
            &mut secret_length,
        ))?;
        Some(List((secret.cut_to(secret_length), sealed.cut_to(sealed_length))))
    }
}

fn decapsulate(key: Key<'_>, sealed: Bytes<'_>) -> Option<Output> {
    let context = context_of(&key)?;
    // SAFETY: the context is valid, and the output is null or as long as we say.
    unsafe {
        succeeded(ffi::EVP_PKEY_decapsulate_init(context.as_ptr(), ptr::null()))?;
        Output::written_by(|output, length| {
            ffi::EVP_PKEY_decapsulate(
                context.as_ptr(),
                output,
                length,
                sealed.as_ptr(),
                sealed.len(),
            )
        })
    }
}
