//! X.509 certificates, the parts of them that OpenSSL puts into words, and SPKAC.

use std::ffi::{c_int, c_long, c_uint, c_ulong};
use std::ptr;

use rquickjs::Result;
use rquickjs::convert::List;

use crate::key_formats::supply_passphrase;
use crate::keys::{Key, NewKey};
use crate::owned::{self, Handle, Object, Owned, Reader};
use crate::values::{Bytes, Name, Output, succeeded, text};
use crate::{Primitives, ffi};

type Certificate<'js> = Handle<'js, ffi::X509>;

/// Dotted, and its short and long names if OpenSSL knows it.
type Identifier = List<(Option<String>, Option<String>, Option<String>)>;

pub(crate) fn add(primitives: &Primitives<'_>) -> Result<()> {
    primitives.add("readCertificate", read)?;
    primitives.add("writeCertificate", write)?;
    primitives.add("certificateKey", public_key)?;
    primitives.add("isAuthority", is_authority)?;
    primitives.add("isIssuedBy", is_issued_by)?;
    primitives.add("isSignedBy", is_signed_by)?;
    primitives.add("hasPrivateKey", has_private_key)?;
    primitives.add("matchHost", match_host)?;
    primitives.add("matchEmail", match_email)?;
    primitives.add("matchAddress", match_address)?;
    primitives.add("printName", print_name)?;
    primitives.add("nameEntries", name_entries)?;
    primitives.add("printTime", print_time)?;
    primitives.add("nameIdentifier", name_identifier)?;
    primitives.add("readSpkac", read_spkac)
}

/// As PEM, or else as DER.
fn read(data: Bytes<'_>) -> Option<Owned<ffi::X509>> {
    let pem = Reader::new(&data)?;
    let der = Reader::new(&data)?;
    // SAFETY: the callback takes a null passphrase, and the certificate is new.
    unsafe {
        Owned::new(ffi::PEM_read_bio_X509_AUX(
            pem.as_ptr(),
            ptr::null_mut(),
            Some(supply_passphrase),
            ptr::null_mut(),
        ))
        .or_else(|| Owned::new(ffi::d2i_X509_bio(der.as_ptr(), ptr::null_mut())))
    }
}

fn write(certificate: Certificate<'_>) -> Option<Output> {
    // SAFETY: both are valid.
    owned::collect(|stream| unsafe { ffi::i2d_X509_bio(stream, certificate.as_ptr()) })
}

fn public_key(certificate: Certificate<'_>) -> Option<NewKey> {
    // SAFETY: it gives us a reference of our own.
    unsafe { Owned::new(ffi::X509_get_pubkey(certificate.as_ptr())) }
}

fn is_authority(certificate: Certificate<'_>) -> bool {
    // SAFETY: it is valid.
    unsafe { ffi::X509_check_ca(certificate.as_ptr()) == 1 }
}

fn is_issued_by(certificate: Certificate<'_>, issuer: Certificate<'_>) -> bool {
    // SAFETY: both are valid.
    unsafe { ffi::X509_check_issued(issuer.as_ptr(), certificate.as_ptr()) == ffi::X509_V_OK }
}

fn is_signed_by(certificate: Certificate<'_>, key: Key<'_>) -> bool {
    // SAFETY: both are valid.
    unsafe { ffi::X509_verify(certificate.as_ptr(), key.as_ptr()) == 1 }
}

fn has_private_key(certificate: Certificate<'_>, key: Key<'_>) -> bool {
    // SAFETY: both are valid.
    unsafe { ffi::X509_check_private_key(certificate.as_ptr(), key.as_ptr()) == 1 }
}

/// OpenSSL's verdict, and the name in the certificate that matched.
fn match_host(
    certificate: Certificate<'_>,
    host: Bytes<'_>,
    flags: c_uint,
) -> List<(c_int, Option<String>)> {
    let host_text = terminated(&host);
    let mut matched = ptr::null_mut();
    // SAFETY: the host is as long as we say, and the name is null or ours.
    unsafe {
        let verdict = ffi::X509_check_host(
            certificate.as_ptr(),
            host_text.as_ptr().cast(),
            host.len(),
            flags,
            &mut matched,
        );
        let name = text(matched);
        ffi::OPENSSL_free(matched.cast());
        List((verdict, name))
    }
}

fn match_email(certificate: Certificate<'_>, email: Bytes<'_>, flags: c_uint) -> c_int {
    // SAFETY: the address is as long as we say.
    unsafe {
        ffi::X509_check_email(
            certificate.as_ptr(),
            terminated(&email).as_ptr().cast(),
            email.len(),
            flags,
        )
    }
}

fn match_address(certificate: Certificate<'_>, address: Name, flags: c_uint) -> c_int {
    // SAFETY: the address ends with a NUL.
    unsafe { ffi::X509_check_ip_asc(certificate.as_ptr(), address.as_ptr(), flags) }
}

/// Given a length of 0, OpenSSL looks for a NUL.
fn terminated(text: &[u8]) -> Vec<u8> {
    [text, &[0]].concat()
}

fn print_name(der: Bytes<'_>, flags: c_ulong) -> Option<Output> {
    let name = decode(ffi::d2i_X509_NAME, &der)?;
    owned::collect(|stream| {
        // SAFETY: both are valid.
        c_int::from(unsafe { ffi::X509_NAME_print_ex(stream, name.as_ptr(), 0, flags) } >= 0)
    })
}

/// Each attribute of a name, with its value as UTF-8.
fn name_entries(der: Bytes<'_>) -> Option<Vec<List<(Identifier, Output)>>> {
    let name = decode(ffi::d2i_X509_NAME, &der)?;
    let mut entries = Vec::new();
    // SAFETY: each entry is the name's. Its value is converted into bytes that are ours.
    unsafe {
        for index in 0..ffi::X509_NAME_entry_count(name.as_ptr()) {
            let entry = ffi::X509_NAME_get_entry(name.as_ptr(), index);
            let mut start = ptr::null_mut();
            let length = ffi::ASN1_STRING_to_UTF8(&mut start, ffi::X509_NAME_ENTRY_get_data(entry));
            let value = owned::take_bytes(start, length.max(0) as usize);
            entries.push(List((describe(ffi::X509_NAME_ENTRY_get_object(entry)), value)));
        }
    }
    Some(entries)
}

fn print_time(der: Bytes<'_>) -> Option<Output> {
    let time = decode(ffi::d2i_ASN1_TIME, &der)?;
    owned::collect(|stream| {
        // SAFETY: both are valid. It prints that a time is bad, and Node.js shows that.
        unsafe { ffi::ASN1_TIME_print(stream, time.as_ptr()) };
        1
    })
}

fn name_identifier(der: Bytes<'_>) -> Option<Identifier> {
    let object = decode(ffi::d2i_ASN1_OBJECT, &der)?;
    // SAFETY: it is valid.
    Some(unsafe { describe(object.as_ptr()) })
}

/// # Safety
///
/// `object` is valid.
unsafe fn describe(object: *const ffi::ASN1_OBJECT) -> Identifier {
    let mut dotted = [0; 256];
    // SAFETY: the text is cut to the length that we say, and ends with a NUL. The names live for ever.
    unsafe {
        ffi::OBJ_obj2txt(dotted.as_mut_ptr(), dotted.len() as c_int, object, 1);
        let dotted = text(dotted.as_ptr());
        match ffi::OBJ_obj2nid(object) {
            ffi::NID_undef => List((dotted, None, None)),
            number => List((dotted, text(ffi::OBJ_nid2sn(number)), text(ffi::OBJ_nid2ln(number)))),
        }
    }
}

/// Its DER, and whether it is signed by the key that it holds.
fn read_spkac(base64: Bytes<'_>) -> Option<List<(Output, bool)>> {
    let mut start = ptr::null_mut();
    // SAFETY: the text is as long as we say. The request, its key and its DER are ours.
    unsafe {
        let request = Owned::new(ffi::NETSCAPE_SPKI_b64_decode(
            terminated(&base64).as_ptr().cast(),
            base64.int_len(),
        ))?;
        let key = Owned::new(ffi::NETSCAPE_SPKI_get_pubkey(request.as_ptr()));
        let is_signed =
            key.is_some_and(|key| ffi::NETSCAPE_SPKI_verify(request.as_ptr(), key.as_ptr()) > 0);
        let length = ffi::i2d_NETSCAPE_SPKI(request.as_ptr(), &mut start);
        succeeded(length)?;
        Some(List((owned::take_bytes(start, length as usize), is_signed)))
    }
}

fn decode<T: Object>(
    read: unsafe extern "C" fn(*mut *mut T, *mut *const u8, c_long) -> *mut T,
    der: &[u8],
) -> Option<Owned<T>> {
    // SAFETY: the bytes are as many as we say. Given null, each such function makes a new object.
    unsafe { Owned::new(read(ptr::null_mut(), &mut der.as_ptr(), der.len() as c_long)) }
}
