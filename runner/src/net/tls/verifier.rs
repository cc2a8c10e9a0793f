//! Which servers' certificates are believed.

use std::sync::{Arc, LazyLock, OnceLock};

use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use tokio_rustls::rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{
    CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime,
};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
};

use super::certificate::Summary;

static SYSTEM: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

/// Judges as rustls does, but more as OpenSSL does where certificates have been given.
///
/// One that is itself the server's needs no issuer, and may have any role: `openssl req -x509` marks
/// what it makes as an authority's, which rustls refuses from a server. Unless it is told otherwise,
/// that command also names the server only in the subject.
#[derive(Debug)]
pub(super) struct Verifier {
    /// The user's, in DER.
    pub authorities: Vec<Vec<u8>>,
    /// The guest's, in PEM. They are parsed only when a certificate has come, since there may be hundreds.
    pub guests_authorities: String,
    pub trusts_system: bool,
    pub requires_trust: bool,
    pub requires_name: bool,
    /// Whether the server's name is one that the user has granted. No certificate is believed for another.
    pub is_name_granted: bool,
    /// What was wrong with the certificate, whether or not that ended the handshake.
    pub fault: OnceLock<Fault>,
}

/// It prints as the end of the sentence "its certificate ...".
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("is signed only by itself")]
    SelfSigned,
    #[error("comes from an authority that is not trusted")]
    SelfSignedInChain,
    #[error("does not come from a trusted authority")]
    Untrusted,
    #[error("has expired")]
    Expired,
    #[error("is not valid yet")]
    NotYetValid,
    #[error("is for another name")]
    OtherName,
    #[error("would be for a name that is not granted")]
    NameNotGranted,
}

pub(super) fn provider() -> Arc<CryptoProvider> {
    #[expect(
        deprecated,
        reason = "it lacks post-quantum key exchange, but builds with a C compiler alone"
    )]
    static PROVIDER: LazyLock<Arc<CryptoProvider>> =
        LazyLock::new(|| crypto::ring::default_provider().into());
    PROVIDER.clone()
}

impl Verifier {
    /// Blocks, the first time, to read the system's authorities.
    pub(super) fn strict(authorities: &[Vec<u8>]) -> Self {
        LazyLock::force(&SYSTEM);
        Self {
            authorities: authorities.into(),
            guests_authorities: String::new(),
            trusts_system: true,
            requires_trust: true,
            requires_name: true,
            is_name_granted: true,
            fault: OnceLock::new(),
        }
    }

    fn check_trust(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        let users = self.authorities.iter().map(|der| CertificateDer::from(&der[..]));
        let guests = CertificateDer::pem_slice_iter(self.guests_authorities.as_bytes()).flatten();
        let mut given: Vec<CertificateDer<'_>> = guests.collect();
        given.extend(users);
        let is_given = given.iter().any(|given| given[..] == certificate[..]);
        let mut roots = if self.trusts_system { SYSTEM.clone() } else { RootCertStore::empty() };
        roots.add_parsable_certificates(given);
        let parsed = ParsedCertificate::try_from(certificate)?;
        let all = algorithms().all;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, all) {
            // Its dates are checked before its role and its issuer, so they are known to be good.
            Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) if is_given => Ok(()),
            Err(error) if is_authority(&error) && is_given => Ok(()),
            Err(error) if is_authority(&error) => Err(CertificateError::UnknownIssuer.into()),
            other => other,
        }
    }

    /// No public authority leaves the names out, so the subject is looked at only if others are trusted.
    fn check_name(
        &self,
        certificate: &CertificateDer<'_>,
        name: &ServerName<'_>,
    ) -> Result<(), Error> {
        let has_given = !self.authorities.is_empty() || !self.guests_authorities.is_empty();
        let is_in_subject = |summary: Summary| summary.has_only_common_name(&name.to_str());
        if has_given && Summary::of(certificate).is_some_and(is_in_subject) {
            return Ok(());
        }
        verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
    }

    fn judge(
        &self,
        fault: Fault,
        error: Error,
        is_required: bool,
    ) -> Result<ServerCertVerified, Error> {
        self.fault.get_or_init(|| fault);
        if is_required { Err(error) } else { Ok(ServerCertVerified::assertion()) }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Err(error) = self.check_trust(certificate, intermediates, now) {
            let fault = fault_of(&error, certificate, intermediates);
            return self.judge(fault, error, self.requires_trust || self.requires_name);
        }
        match self.check_name(certificate, name) {
            Err(error) => self.judge(Fault::OtherName, error, self.requires_name),
            Ok(()) if self.is_name_granted => Ok(ServerCertVerified::assertion()),
            Ok(()) => {
                let error = CertificateError::NotValidForName.into();
                self.judge(Fault::NameNotGranted, error, self.requires_name)
            }
        }
    }

    /// It goes by the key alone, here and below. rustls would refuse a certificate of the first
    /// version of X.509 even from a server that need not be trusted.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = key_of(certificate)?;
        let key = webpki::RawPublicKeyEntity::try_from(&key)
            .map_err(|_| CertificateError::BadEncoding)?;
        let for_scheme = algorithms().mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let is_valid = for_scheme
            .flat_map(|(_, algorithms)| *algorithms)
            .any(|algorithm| key.verify_signature(*algorithm, message, signed.signature()).is_ok());
        is_valid
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = key_of(certificate)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &algorithms())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        algorithms().supported_schemes()
    }
}

fn algorithms() -> WebPkiSupportedAlgorithms {
    provider().signature_verification_algorithms
}

fn key_of(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    match webpki::EndEntityCert::try_from(certificate) {
        Ok(parsed) => Ok(parsed.subject_public_key_info()),
        Err(_) => {
            Ok(Summary::of(certificate).ok_or(CertificateError::BadEncoding)?.public_key.into())
        }
    }
}

fn is_authority(error: &Error) -> bool {
    let Error::InvalidCertificate(CertificateError::Other(OtherError(cause))) = error else {
        return false;
    };
    matches!(cause.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

fn fault_of(
    error: &Error,
    certificate: &CertificateDer<'_>,
    intermediates: &[CertificateDer<'_>],
) -> Fault {
    let is_self_issued =
        |der: &CertificateDer<'_>| Summary::of(der).is_some_and(|summary| summary.is_self_issued());
    match error {
        Error::InvalidCertificate(CertificateError::ExpiredContext { .. }) => Fault::Expired,
        Error::InvalidCertificate(CertificateError::NotValidYetContext { .. }) => {
            Fault::NotYetValid
        }
        _ if is_self_issued(certificate) => Fault::SelfSigned,
        _ if intermediates.iter().any(is_self_issued) => Fault::SelfSignedInChain,
        _ => Fault::Untrusted,
    }
}
