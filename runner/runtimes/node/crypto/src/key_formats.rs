//! Reads and writes keys as DER and PEM.

use std::ffi::{c_char, c_int, c_long, c_void};
use std::ptr;

use rquickjs::Result;

use crate::keys::{Key, NewKey};
use crate::owned::{self, Owned, Reader};
use crate::values::{Bytes, Name, Output, succeeded};
use crate::{Primitives, ciphers, ffi};

pub(crate) fn add(primitives: &Primitives<'_>) -> Result<()> {
    primitives.add("findPem", find_pem)?;
    primitives.add("readPublicKey", read_public)?;
    primitives.add("readPrivateKey", read_private)?;
    primitives.add("writePublicKey", write_public)?;
    primitives.add("writePrivateKey", write_private)
}

/// Gives OpenSSL the passphrase that `passphrase` points to, or tells it that there is none.
///
/// # Safety
///
/// `buffer` has `room` bytes, and `passphrase` is null or points to [`Bytes`].
pub(crate) unsafe extern "C" fn supply_passphrase(
    buffer: *mut c_char,
    room: c_int,
    _: c_int,
    passphrase: *mut c_void,
) -> c_int {
    // SAFETY: the caller has promised it.
    unsafe {
        match passphrase.cast::<Bytes<'_>>().as_ref() {
            Some(bytes) if bytes.int_len() <= room => {
                ptr::copy_nonoverlapping(bytes.as_ptr(), buffer.cast(), bytes.len());
                bytes.int_len()
            }
            _ => -1,
        }
    }
}

/// The content of the first block that has that label.
fn find_pem(text: Bytes<'_>, label: Name) -> Option<Output> {
    let reader = Reader::new(&text)?;
    let mut start = ptr::null_mut();
    let mut length = 0;
    // SAFETY: on success, the content is ours and is as long as it says.
    unsafe {
        succeeded(ffi::PEM_bytes_read_bio(
            &mut start,
            &mut length,
            ptr::null_mut(),
            label.as_ptr(),
            reader.as_ptr(),
            Some(supply_passphrase),
            ptr::null_mut(),
        ))?;
        Some(owned::take_bytes(start, length as usize))
    }
}

fn read_public(format: Name, der: Bytes<'_>) -> Option<NewKey> {
    let mut cursor = der.as_ptr();
    let length = der.len() as c_long;
    // SAFETY: the bytes are as many as we say, and the key is new.
    unsafe {
        Owned::new(match format.to_bytes() {
            b"spki" => ffi::d2i_PUBKEY(ptr::null_mut(), &mut cursor, length),
            b"pkcs1" => ffi::d2i_PublicKey(ffi::EVP_PKEY_RSA, ptr::null_mut(), &mut cursor, length),
            _ => return None,
        })
    }
}

fn read_private(format: Name, data: Bytes<'_>, passphrase: Option<Bytes<'_>>) -> Option<NewKey> {
    let reader = Reader::new(&data)?;
    let stream = reader.as_ptr();
    let passphrase = passphrase.as_ref().map_or(ptr::null(), ptr::from_ref).cast_mut().cast();
    // SAFETY: the passphrase is what the callback takes, and what is read is new.
    unsafe {
        Owned::new(match format.to_bytes() {
            b"pem" => ffi::PEM_read_bio_PrivateKey(
                stream,
                ptr::null_mut(),
                Some(supply_passphrase),
                passphrase,
            ),
            b"traditional" => ffi::d2i_PrivateKey_bio(stream, ptr::null_mut()),
            b"encrypted pkcs8" => ffi::d2i_PKCS8PrivateKey_bio(
                stream,
                ptr::null_mut(),
                Some(supply_passphrase),
                passphrase,
            ),
            b"pkcs8" => {
                let info = Owned::new(ffi::d2i_PKCS8_PRIV_KEY_INFO_bio(stream, ptr::null_mut()))?;
                ffi::EVP_PKCS82PKEY(info.as_ptr())
            }
            _ => return None,
        })
    }
}

/// As DER.
fn write_public(key: Key<'_>, format: Name) -> Option<Output> {
    let mut start = ptr::null_mut();
    // SAFETY: given null, each allocates what it writes, and returns its length.
    unsafe {
        let length = match format.to_bytes() {
            b"spki" => ffi::i2d_PUBKEY(key.as_ptr(), &mut start),
            b"pkcs1" => ffi::i2d_PublicKey(key.as_ptr(), &mut start),
            _ => return None,
        };
        succeeded(length)?;
        Some(owned::take_bytes(start, length as usize))
    }
}

fn write_private(
    key: Key<'_>,
    format: Name,
    is_pem: bool,
    cipher: Option<Name>,
    passphrase: Bytes<'_>,
) -> Option<Output> {
    let cipher = match cipher {
        Some(name) => ciphers::find(&name)?,
        None => ptr::null(),
    };
    let key = key.as_ptr();
    let secret = passphrase.as_ptr();
    let length = passphrase.int_len();
    // SAFETY: the passphrase is as long as we say. It is never null, which would have OpenSSL ask for one.
    owned::collect(|stream| unsafe {
        match (format.to_bytes(), is_pem) {
            (b"pkcs8", true) => ffi::PEM_write_bio_PKCS8PrivateKey(
                stream,
                key,
                cipher,
                secret.cast(),
                length,
                None,
                ptr::null_mut(),
            ),
            (b"pkcs8", false) => ffi::i2d_PKCS8PrivateKey_bio(
                stream,
                key,
                cipher,
                secret.cast(),
                length,
                None,
                ptr::null_mut(),
            ),
            (b"traditional", true) => ffi::PEM_write_bio_PrivateKey_traditional(
                stream,
                key,
                cipher,
                secret,
                length,
                None,
                ptr::null_mut(),
            ),
            (b"traditional", false) if cipher.is_null() => ffi::i2d_PrivateKey_bio(stream, key),
            _ => 0,
        }
    })
}
