//! What a certificate says of itself. None of it has been verified.

use std::net::IpAddr;

use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::name::Name;

const COMMON_NAME: &str = "2.5.4.3";

pub(crate) struct Summary {
    /// Each is an object identifier, with dots, and its text.
    pub subject: Vec<(String, String)>,
    pub issuer: Vec<(String, String)>,
    /// The hosts and the addresses that it lists.
    pub names: Vec<String>,
    /// In seconds since the start of 1970.
    pub not_before: u64,
    pub not_after: u64,
    pub serial_number: Vec<u8>,
    /// In DER.
    pub(super) public_key: Vec<u8>,
}

impl Summary {
    pub(super) fn of(der: &[u8]) -> Option<Self> {
        let certificate = Certificate::from_der(der).ok()?;
        let fields = certificate.tbs_certificate();
        let listed = fields.get_extension::<SubjectAltName>().ok()?;
        let listed = listed.map(|(_is_critical, names)| names.0).unwrap_or_default();
        Some(Self {
            subject: attributes(fields.subject()),
            issuer: attributes(fields.issuer()),
            names: listed.iter().filter_map(host_or_address).collect(),
            not_before: fields.validity().not_before.to_unix_duration().as_secs(),
            not_after: fields.validity().not_after.to_unix_duration().as_secs(),
            serial_number: fields.serial_number().as_bytes().into(),
            public_key: fields.subject_public_key_info().to_der().ok()?,
        })
    }

    pub(super) fn is_self_issued(&self) -> bool {
        self.subject == self.issuer
    }

    /// Whether its subject's common name is `name`, and it lists no other names.
    pub(super) fn has_only_common_name(&self, name: &str) -> bool {
        let is_it = |(kind, text): &(String, String)| {
            kind == COMMON_NAME && text.eq_ignore_ascii_case(name)
        };
        self.names.is_empty() && self.subject.iter().any(is_it)
    }
}

fn attributes(name: &Name) -> Vec<(String, String)> {
    let all = name.iter().map(|attribute| {
        (attribute.oid.to_string(), String::from_utf8_lossy(attribute.value.value()).into())
    });
    all.collect()
}

fn host_or_address(name: &GeneralName) -> Option<String> {
    match name {
        GeneralName::DnsName(host) => Some(host.to_string()),
        GeneralName::IpAddress(octets) => {
            let octets = octets.as_bytes();
            let short = <[u8; 4]>::try_from(octets).map(IpAddr::from);
            let address = short.or_else(|_| <[u8; 16]>::try_from(octets).map(IpAddr::from));
            Some(address.ok()?.to_string())
        }
        _ => None,
    }
}
