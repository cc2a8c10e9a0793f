//! Pointers to OpenSSL's objects that free them, in Rust or when JavaScript collects them.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use rquickjs::class::{JsClass, OwnedBorrow, Readable, Trace, Tracer};
use rquickjs::function::Constructor;
use rquickjs::{Class, Ctx, IntoJs, JsLifetime, Result, Value};

use crate::ffi;
use crate::values::{Bytes, Output, succeeded};

/// One of OpenSSL's objects. It is valid for as long as this lives.
pub(crate) struct Owned<T: Object>(NonNull<T>);

/// An [`Owned`] that JavaScript holds.
pub(crate) type Handle<'js, T> = OwnedBorrow<'js, Owned<T>>;

pub(crate) trait Object: 'static {
    /// # Safety
    ///
    /// The caller owns `object`, and does not use it again.
    unsafe fn free(object: *mut Self);
}

impl<T: Object> Owned<T> {
    /// # Safety
    ///
    /// `object` is null, or is the caller's to free.
    pub(crate) unsafe fn new(object: *mut T) -> Option<Self> {
        NonNull::new(object).map(Self)
    }

    pub(crate) fn as_ptr(&self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: it is ours, and this is its last use.
        unsafe { T::free(self.as_ptr()) }
    }
}

impl<'js, T: Object> Trace<'js> for Owned<T> {
    fn trace<'a>(&self, _: Tracer<'a, 'js>) {}
}

// SAFETY: it holds nothing of JavaScript's.
unsafe impl<T: Object> JsLifetime<'_> for Owned<T> {
    type Changed<'to> = Self;
}

impl<'js, T: Object> JsClass<'js> for Owned<T> {
    const NAME: &'static str = "OpenSSL";

    type Mutable = Readable;

    fn constructor(_: &Ctx<'js>) -> Result<Option<Constructor<'js>>> {
        Ok(None)
    }
}

impl<'js, T: Object> IntoJs<'js> for Owned<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        Class::instance(ctx.clone(), self).map(Class::into_value)
    }
}

macro_rules! freed_by {
    ($($object:ident => $free:ident,)*) => {$(
        impl Object for ffi::$object {
            unsafe fn free(object: *mut Self) {
                // SAFETY: the caller owns it.
                unsafe { ffi::$free(object) };
            }
        }
    )*};
}

freed_by! {
    ASN1_OBJECT => ASN1_OBJECT_free,
    ASN1_TIME => ASN1_TIME_free,
    BIGNUM => BN_clear_free,
    BIO => BIO_free_all,
    BN_CTX => BN_CTX_free,
    EC_GROUP => EC_GROUP_free,
    EC_POINT => EC_POINT_free,
    EVP_CIPHER_CTX => EVP_CIPHER_CTX_free,
    EVP_KDF => EVP_KDF_free,
    EVP_KDF_CTX => EVP_KDF_CTX_free,
    EVP_MAC => EVP_MAC_free,
    EVP_MAC_CTX => EVP_MAC_CTX_free,
    EVP_MD => EVP_MD_free,
    EVP_MD_CTX => EVP_MD_CTX_free,
    EVP_PKEY => EVP_PKEY_free,
    EVP_PKEY_CTX => EVP_PKEY_CTX_free,
    NETSCAPE_SPKI => NETSCAPE_SPKI_free,
    PKCS8_PRIV_KEY_INFO => PKCS8_PRIV_KEY_INFO_free,
    X509 => X509_free,
    X509_NAME => X509_NAME_free,
}

/// Borrowed bytes, as a stream for OpenSSL to read.
pub(crate) struct Reader<'a>(Owned<ffi::BIO>, PhantomData<&'a [u8]>);

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a Bytes<'_>) -> Option<Self> {
        // SAFETY: the stream does not outlive the bytes.
        let stream =
            unsafe { Owned::new(ffi::BIO_new_mem_buf(bytes.as_ptr().cast(), bytes.int_len())) };
        Some(Self(stream?, PhantomData))
    }

    pub(crate) fn as_ptr(&self) -> *mut ffi::BIO {
        self.0.as_ptr()
    }
}

/// What `write` writes to the stream that it is given, if it returns success.
pub(crate) fn collect(write: impl FnOnce(*mut ffi::BIO) -> c_int) -> Option<Output> {
    // SAFETY: a stream in memory owns as many bytes as it says, and they are copied before it goes.
    unsafe {
        let stream = Owned::new(ffi::BIO_new(ffi::BIO_s_mem()))?;
        succeeded(write(stream.as_ptr()))?;
        let mut start = ptr::null_mut();
        let length = ffi::BIO_get_mem_data(stream.as_ptr(), &mut start);
        Some(copy(start.cast(), length as usize))
    }
}

/// Copies bytes that OpenSSL has allocated for us, and frees them.
///
/// # Safety
///
/// `start` is the caller's to free, and has `length` bytes.
pub(crate) unsafe fn take_bytes(start: *mut u8, length: usize) -> Output {
    // SAFETY: the caller has promised it.
    unsafe {
        let output = copy(start, length);
        ffi::OPENSSL_free(start.cast());
        output
    }
}

/// # Safety
///
/// `start` has `length` bytes. It may be null if that is none.
unsafe fn copy(start: *const u8, length: usize) -> Output {
    if length == 0 {
        return Output(Vec::new());
    }
    // SAFETY: the caller has promised it.
    Output(unsafe { std::slice::from_raw_parts(start, length) }.to_vec())
}
