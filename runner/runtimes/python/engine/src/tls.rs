//! A session of TLS, for `lib/_runner/tls`.
//!
//! A failure is a `ConnectionError` with the runner's words, and OpenSSL's code if the certificate is at fault.

use common::tls::{self, Failure, Fault, Identity};
use pyo3::exceptions::PyConnectionError;
use pyo3::prelude::*;

#[derive(FromPyObject)]
struct Options {
    name: String,
    sends_name: bool,
    authorities: String,
    trusts_system: bool,
    requires_trust: bool,
    requires_name: bool,
    /// The certificates and the key.
    identity: Option<(String, String)>,
    protocols: Vec<String>,
    allows_version12: bool,
    allows_version13: bool,
}

#[derive(IntoPyObject)]
struct Agreement {
    version: String,
    cipher: String,
    protocol: Option<String>,
    certificates: Vec<Vec<u8>>,
    summary: Option<Summary>,
}

#[derive(IntoPyObject)]
struct Summary {
    subject: Vec<(String, String)>,
    issuer: Vec<(String, String)>,
    names: Vec<String>,
    not_before: u64,
    not_after: u64,
    serial_number: Vec<u8>,
}

#[pyclass(frozen)]
pub(crate) struct TlsSession {
    session: tls::Session,
    /// The first bytes to send.
    #[pyo3(get)]
    hello: Vec<u8>,
}

#[pymethods]
impl TlsSession {
    #[new]
    fn new(given: Options) -> PyResult<Self> {
        let options = tls::Options {
            name: given.name,
            sends_name: given.sends_name,
            authorities: given.authorities,
            trusts_system: given.trusts_system,
            requires_trust: given.requires_trust,
            requires_name: given.requires_name,
            identity: given.identity.map(|(certificates, key)| Identity { certificates, key }),
            protocols: given.protocols,
            allows_version12: given.allows_version12,
            allows_version13: given.allows_version13,
        };
        let (session, hello) = tls::Session::start(&options).map_err(raise)?;
        Ok(Self { session, hello })
    }

    /// Returns the plain text, what to send in reply, and whether the server has ended.
    fn receive(&self, bytes: &[u8]) -> PyResult<(Vec<u8>, Vec<u8>, bool)> {
        let received = self.session.receive(bytes).map_err(raise)?;
        Ok((received.plain, received.reply, received.has_ended))
    }

    fn encrypt(&self, plain: &[u8]) -> PyResult<Vec<u8>> {
        self.session.encrypt(plain).map_err(raise)
    }

    fn end(&self) -> Vec<u8> {
        self.session.end()
    }

    fn agreement(&self) -> Option<Agreement> {
        let tls::Agreement { version, cipher, protocol, certificates, summary, .. } =
            self.session.agreement()?;
        let summary = summary.map(
            |tls::Summary { subject, issuer, names, not_before, not_after, serial_number }| {
                Summary { subject, issuer, names, not_before, not_after, serial_number }
            },
        );
        Some(Agreement { version, cipher, protocol, certificates, summary })
    }
}

fn raise(failure: Failure) -> PyErr {
    PyConnectionError::new_err((failure.message, failure.fault.map(Fault::code)))
}
