//! `openssl-sys`, with the declarations that it lacks.

#![expect(non_camel_case_types, reason = "the names are OpenSSL's")]

use std::ffi::{c_char, c_int, c_long, c_ulong, c_void};

pub(crate) use openssl_sys::*;

pub(crate) const EVP_CIPH_CCM_MODE: c_int = 7;
pub(crate) const EVP_CIPH_FLAG_AEAD_CIPHER: c_ulong = 0x20_0000;

pub(crate) enum EVP_RAND {}
pub(crate) enum EVP_RAND_CTX {}
pub(crate) enum NETSCAPE_SPKI {}

#[derive(Clone)]
#[repr(C)]
pub(crate) struct EC_builtin_curve {
    pub(crate) nid: c_int,
    pub(crate) comment: *const c_char,
}

#[repr(C)]
pub(crate) struct RAND_METHOD {
    pub(crate) seed: Option<unsafe extern "C" fn(*const c_void, c_int) -> c_int>,
    pub(crate) bytes: Option<unsafe extern "C" fn(*mut u8, c_int) -> c_int>,
    pub(crate) cleanup: Option<unsafe extern "C" fn()>,
    pub(crate) add: Option<unsafe extern "C" fn(*const c_void, c_int, f64) -> c_int>,
    pub(crate) pseudorand: Option<unsafe extern "C" fn(*mut u8, c_int) -> c_int>,
    pub(crate) status: Option<unsafe extern "C" fn() -> c_int>,
}

pub(crate) type DigestSignInit = unsafe extern "C" fn(
    *mut EVP_MD_CTX,
    *mut *mut EVP_PKEY_CTX,
    *const c_char,
    *mut OSSL_LIB_CTX,
    *const c_char,
    *mut EVP_PKEY,
    *const OSSL_PARAM,
) -> c_int;

// Not bundled, so that only the last step of the build needs the library.
#[link(name = "crypto", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {
    pub(crate) fn BN_check_prime(
        candidate: *const BIGNUM,
        scratch: *mut BN_CTX,
        callback: *mut BN_GENCB,
    ) -> c_int;
    pub(crate) fn BN_mod_exp_mont_consttime(
        power: *mut BIGNUM,
        base: *const BIGNUM,
        exponent: *const BIGNUM,
        modulus: *const BIGNUM,
        scratch: *mut BN_CTX,
        montgomery: *mut BN_MONT_CTX,
    ) -> c_int;

    pub(crate) fn EC_curve_nid2nist(number: c_int) -> *const c_char;
    pub(crate) fn EC_curve_nist2nid(name: *const c_char) -> c_int;
    pub(crate) fn EC_get_builtin_curves(curves: *mut EC_builtin_curve, room: usize) -> usize;

    pub(crate) fn ERR_error_string_n(code: c_ulong, text: *mut c_char, room: usize);
    pub(crate) fn ERR_peek_error() -> c_ulong;

    pub(crate) fn EVP_CIPHER_get_mode(cipher: *const EVP_CIPHER) -> c_int;
    pub(crate) fn EVP_CipherFinal_ex(
        context: *mut EVP_CIPHER_CTX,
        output: *mut u8,
        written: *mut c_int,
    ) -> c_int;
    pub(crate) fn EVP_DigestSignInit_ex(
        hash: *mut EVP_MD_CTX,
        context: *mut *mut EVP_PKEY_CTX,
        digest: *const c_char,
        library: *mut OSSL_LIB_CTX,
        properties: *const c_char,
        key: *mut EVP_PKEY,
        parameters: *const OSSL_PARAM,
    ) -> c_int;
    pub(crate) fn EVP_DigestVerifyInit_ex(
        hash: *mut EVP_MD_CTX,
        context: *mut *mut EVP_PKEY_CTX,
        digest: *const c_char,
        library: *mut OSSL_LIB_CTX,
        properties: *const c_char,
        key: *mut EVP_PKEY,
        parameters: *const OSSL_PARAM,
    ) -> c_int;
    pub(crate) fn EVP_MD_do_all_sorted(
        callback: unsafe extern "C" fn(*const EVP_MD, *const c_char, *const c_char, *mut c_void),
        argument: *mut c_void,
    );
    pub(crate) fn EVP_MD_get0_name(digest: *const EVP_MD) -> *const c_char;
    pub(crate) fn EVP_MD_get_flags(digest: *const EVP_MD) -> c_ulong;
    pub(crate) fn EVP_PKEY_derive_init_ex(
        context: *mut EVP_PKEY_CTX,
        parameters: *const OSSL_PARAM,
    ) -> c_int;
    pub(crate) fn EVP_PKEY_get0_type_name(key: *const EVP_PKEY) -> *const c_char;
    pub(crate) fn EVP_PKEY_public_check_quick(context: *mut EVP_PKEY_CTX) -> c_int;
    pub(crate) fn EVP_RAND_CTX_new(
        algorithm: *mut EVP_RAND,
        parent: *mut EVP_RAND_CTX,
    ) -> *mut EVP_RAND_CTX;
    pub(crate) fn EVP_RAND_fetch(
        library: *mut OSSL_LIB_CTX,
        name: *const c_char,
        properties: *const c_char,
    ) -> *mut EVP_RAND;

    pub(crate) fn NETSCAPE_SPKI_b64_decode(
        text: *const c_char,
        length: c_int,
    ) -> *mut NETSCAPE_SPKI;
    pub(crate) fn NETSCAPE_SPKI_free(request: *mut NETSCAPE_SPKI);
    pub(crate) fn NETSCAPE_SPKI_get_pubkey(request: *mut NETSCAPE_SPKI) -> *mut EVP_PKEY;
    pub(crate) fn NETSCAPE_SPKI_verify(request: *mut NETSCAPE_SPKI, key: *mut EVP_PKEY) -> c_int;

    pub(crate) fn PEM_bytes_read_bio(
        content: *mut *mut u8,
        length: *mut c_long,
        found_label: *mut *mut c_char,
        label: *const c_char,
        stream: *mut BIO,
        callback: pem_password_cb,
        argument: *mut c_void,
    ) -> c_int;
    pub(crate) fn PEM_read_bio_X509_AUX(
        stream: *mut BIO,
        reused: *mut *mut X509,
        callback: pem_password_cb,
        argument: *mut c_void,
    ) -> *mut X509;
    pub(crate) fn PEM_write_bio_PrivateKey_traditional(
        stream: *mut BIO,
        key: *const EVP_PKEY,
        cipher: *const EVP_CIPHER,
        passphrase: *const u8,
        length: c_int,
        callback: pem_password_cb,
        argument: *mut c_void,
    ) -> c_int;

    pub(crate) fn RAND_set0_private(
        library: *mut OSSL_LIB_CTX,
        generator: *mut EVP_RAND_CTX,
    ) -> c_int;
    pub(crate) fn RAND_set_rand_method(method: *const RAND_METHOD) -> c_int;

    pub(crate) fn X509_NAME_print_ex(
        stream: *mut BIO,
        name: *const X509_NAME,
        indent: c_int,
        flags: c_ulong,
    ) -> c_int;
    pub(crate) fn X509_check_ca(certificate: *mut X509) -> c_int;
    pub(crate) fn X509_check_private_key(certificate: *const X509, key: *const EVP_PKEY) -> c_int;

    pub(crate) fn d2i_ASN1_OBJECT(
        reused: *mut *mut ASN1_OBJECT,
        cursor: *mut *const u8,
        length: c_long,
    ) -> *mut ASN1_OBJECT;
    pub(crate) fn d2i_ASN1_TIME(
        reused: *mut *mut ASN1_TIME,
        cursor: *mut *const u8,
        length: c_long,
    ) -> *mut ASN1_TIME;
    pub(crate) fn d2i_PKCS8_PRIV_KEY_INFO_bio(
        stream: *mut BIO,
        reused: *mut *mut PKCS8_PRIV_KEY_INFO,
    ) -> *mut PKCS8_PRIV_KEY_INFO;
    pub(crate) fn d2i_PrivateKey_bio(stream: *mut BIO, reused: *mut *mut EVP_PKEY)
    -> *mut EVP_PKEY;
    pub(crate) fn d2i_PublicKey(
        algorithm: c_int,
        reused: *mut *mut EVP_PKEY,
        cursor: *mut *const u8,
        length: c_long,
    ) -> *mut EVP_PKEY;
    pub(crate) fn i2d_NETSCAPE_SPKI(request: *const NETSCAPE_SPKI, output: *mut *mut u8) -> c_int;
    pub(crate) fn i2d_PublicKey(key: *const EVP_PKEY, output: *mut *mut u8) -> c_int;
}
