//! Symmetric ciphers.

use std::ffi::c_int;
use std::ptr;

use rquickjs::Result;
use rquickjs::convert::List;

use crate::owned::{Handle, Owned};
use crate::values::{Bytes, Name, Output, succeeded, text};
use crate::{Primitives, ffi};

type Cipher<'js> = Handle<'js, ffi::EVP_CIPHER_CTX>;

/// Its name, number and mode, and the lengths of its block, initialization vector and key.
type Description = List<(Option<String>, c_int, c_int, c_int, c_int, c_int)>;

/// The most by which a cipher's output is longer than its input, with a wrapped key's padding.
const MAX_GROWTH: usize = 32;
const MAX_TAG_LENGTH: usize = 16;
const SAME_DIRECTION: c_int = -1;

pub(crate) fn add(primitives: &Primitives<'_>) -> Result<()> {
    primitives.add("nameCipher", name_of)?;
    primitives.add("describeCipher", describe)?;
    primitives.add("startCipher", start)?;
    primitives.add("setKeyLength", set_key_length)?;
    primitives.add("setIvLength", set_iv_length)?;
    primitives.add("setTagLength", set_tag_length)?;
    primitives.add("setMessageLength", set_message_length)?;
    primitives.add("setKey", set_key)?;
    primitives.add("setBlockPadding", set_padding)?;
    primitives.add("setTag", set_tag)?;
    primitives.add("getTag", get_tag)?;
    primitives.add("authenticate", authenticate)?;
    primitives.add("updateCipher", update)?;
    primitives.add("finishCipher", finish)
}

/// What is found lives for ever.
pub(crate) fn find(name: &Name) -> Option<*const ffi::EVP_CIPHER> {
    // SAFETY: the name ends with a NUL.
    let cipher = unsafe { ffi::EVP_get_cipherbyname(name.as_ptr()) };
    (!cipher.is_null()).then_some(cipher)
}

fn name_of(number: c_int) -> Option<String> {
    // SAFETY: the name is null, or lives for ever.
    unsafe { text(ffi::OBJ_nid2sn(number)) }
}

fn describe(name: Name) -> Option<Description> {
    let cipher = find(&name)?;
    // SAFETY: they only read the cipher.
    unsafe {
        let number = ffi::EVP_CIPHER_get_nid(cipher);
        Some(List((
            name_of(number),
            number,
            ffi::EVP_CIPHER_get_mode(cipher),
            ffi::EVP_CIPHER_get_block_size(cipher),
            ffi::EVP_CIPHER_get_iv_length(cipher),
            ffi::EVP_CIPHER_get_key_length(cipher),
        )))
    }
}

fn start(name: Name, encrypts: bool) -> Option<Owned<ffi::EVP_CIPHER_CTX>> {
    let algorithm = find(&name)?;
    // SAFETY: the context is new. The key and the vector may come later.
    unsafe {
        let cipher = Owned::new(ffi::EVP_CIPHER_CTX_new())?;
        ffi::EVP_CIPHER_CTX_set_flags(cipher.as_ptr(), ffi::EVP_CIPHER_CTX_FLAG_WRAP_ALLOW);
        succeeded(ffi::EVP_CipherInit_ex(
            cipher.as_ptr(),
            algorithm,
            ptr::null_mut(),
            ptr::null(),
            ptr::null(),
            encrypts.into(),
        ))?;
        Some(cipher)
    }
}

fn set_key_length(cipher: Cipher<'_>, length: c_int) -> bool {
    // SAFETY: the context is valid.
    unsafe { ffi::EVP_CIPHER_CTX_set_key_length(cipher.as_ptr(), length) > 0 }
}

fn set_iv_length(cipher: Cipher<'_>, length: c_int) -> bool {
    // SAFETY: this command takes no data.
    unsafe {
        ffi::EVP_CIPHER_CTX_ctrl(
            cipher.as_ptr(),
            ffi::EVP_CTRL_GCM_SET_IVLEN,
            length,
            ptr::null_mut(),
        ) > 0
    }
}

fn set_tag_length(cipher: Cipher<'_>, length: c_int) -> bool {
    // SAFETY: with no data, this command sets only the length.
    unsafe {
        ffi::EVP_CIPHER_CTX_ctrl(
            cipher.as_ptr(),
            ffi::EVP_CTRL_GCM_SET_TAG,
            length,
            ptr::null_mut(),
        ) > 0
    }
}

/// For CCM, which must know it before the data that is only authenticated.
fn set_message_length(cipher: Cipher<'_>, length: c_int) -> bool {
    // SAFETY: CCM, and only it, takes this to mean a length.
    unsafe {
        ffi::EVP_CIPHER_get_mode(ffi::EVP_CIPHER_CTX_get0_cipher(cipher.as_ptr()))
            == ffi::EVP_CIPH_CCM_MODE
            && ffi::EVP_CipherUpdate(cipher.as_ptr(), ptr::null_mut(), &mut 0, ptr::null(), length)
                > 0
    }
}

fn set_key(cipher: Cipher<'_>, key: Bytes<'_>, iv: Bytes<'_>) -> bool {
    let vector = if iv.is_empty() { ptr::null() } else { iv.as_ptr() };
    // SAFETY: OpenSSL reads as much of each as the context says, and there is that much.
    unsafe {
        key.int_len() >= ffi::EVP_CIPHER_CTX_get_key_length(cipher.as_ptr())
            && iv.int_len() >= ffi::EVP_CIPHER_CTX_get_iv_length(cipher.as_ptr())
            && ffi::EVP_CipherInit_ex(
                cipher.as_ptr(),
                ptr::null(),
                ptr::null_mut(),
                key.as_ptr(),
                vector,
                SAME_DIRECTION,
            ) > 0
    }
}

fn set_padding(cipher: Cipher<'_>, pads: bool) -> bool {
    // SAFETY: the context is valid.
    unsafe { ffi::EVP_CIPHER_CTX_set_padding(cipher.as_ptr(), pads.into()) > 0 }
}

fn set_tag(cipher: Cipher<'_>, tag: Bytes<'_>) -> bool {
    let start = tag.as_ptr().cast_mut().cast();
    // SAFETY: this command only reads the tag, which is as long as we say.
    unsafe {
        ffi::EVP_CIPHER_CTX_ctrl(cipher.as_ptr(), ffi::EVP_CTRL_GCM_SET_TAG, tag.int_len(), start)
            > 0
    }
}

fn get_tag(cipher: Cipher<'_>, length: u8) -> Option<Output> {
    let mut tag = Output::zeros(MAX_TAG_LENGTH.max(length.into()))?;
    // SAFETY: the tag has at least the room that we say.
    succeeded(unsafe {
        ffi::EVP_CIPHER_CTX_ctrl(
            cipher.as_ptr(),
            ffi::EVP_CTRL_GCM_GET_TAG,
            length.into(),
            tag.as_mut_ptr().cast(),
        )
    })?;
    Some(tag.cut_to(length.into()))
}

/// Takes data that is authenticated but not encrypted.
fn authenticate(cipher: Cipher<'_>, data: Bytes<'_>) -> bool {
    // SAFETY: a cipher that authenticates takes a null output to mean this.
    unsafe {
        ffi::EVP_CIPHER_get_flags(ffi::EVP_CIPHER_CTX_get0_cipher(cipher.as_ptr()))
            & ffi::EVP_CIPH_FLAG_AEAD_CIPHER
            != 0
            && ffi::EVP_CipherUpdate(
                cipher.as_ptr(),
                ptr::null_mut(),
                &mut 0,
                data.as_ptr(),
                data.int_len(),
            ) > 0
    }
}

fn update(cipher: Cipher<'_>, data: Bytes<'_>) -> Option<Output> {
    let mut output = Output::zeros(data.len() + MAX_GROWTH)?;
    let mut written = 0;
    // SAFETY: the output has room for the most that can come of the data.
    succeeded(unsafe {
        ffi::EVP_CipherUpdate(
            cipher.as_ptr(),
            output.as_mut_ptr(),
            &mut written,
            data.as_ptr(),
            data.int_len(),
        )
    })?;
    Some(output.cut_to(written as usize))
}

fn finish(cipher: Cipher<'_>) -> Option<Output> {
    let mut output = Output::zeros(MAX_GROWTH)?;
    let mut written = 0;
    // SAFETY: the output has room for a block.
    succeeded(unsafe {
        ffi::EVP_CipherFinal_ex(cipher.as_ptr(), output.as_mut_ptr(), &mut written)
    })?;
    Some(output.cut_to(written as usize))
}
