//! A client's side of TLS, for a guest that carries the bytes itself. It does no I/O.

use std::io::{self, Read, Write};
use std::sync::{Arc, OnceLock};

use tokio_rustls::rustls::client::Resumption;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::version::{TLS12, TLS13};
use tokio_rustls::rustls::{
    self, AlertDescription, ClientConfig, ClientConnection, ProtocolVersion,
};

use super::certificate::Summary;
use super::verifier::{Fault, Verifier, provider};
use crate::grants::{Grants, Target, may_look_up};
use crate::units::{KIB, MIB};

/// The most that is taken at once, and so about the most that is held.
const MAX_PIECE: usize = 64 * KIB;

/// For authorities, and for an identity. Mozilla's whole list is a quarter of it.
const MAX_PEM: usize = MIB;

const MAX_PROTOCOLS: usize = 16;
const MAX_PROTOCOL_LEN: usize = 255;

/// As `runner:system/tls` describes them.
pub(crate) struct Options {
    pub name: String,
    pub sends_name: bool,
    pub authorities: String,
    pub trusts_system: bool,
    pub requires_trust: bool,
    pub requires_name: bool,
    pub identity: Option<Identity>,
    pub protocols: Vec<String>,
    pub allows_version12: bool,
    pub allows_version13: bool,
}

/// Both are in PEM.
pub(crate) struct Identity {
    pub certificates: String,
    pub key: String,
}

pub(crate) struct Session {
    pub name: String,
    connection: ClientConnection,
    verifier: Arc<Verifier>,
}

pub(crate) struct Received {
    pub plain: Vec<u8>,
    pub has_ended: bool,
}

pub(crate) struct Agreement {
    pub version: &'static str,
    pub cipher: String,
    pub protocol: Option<String>,
    /// In DER, with the server's own first.
    pub certificates: Vec<Vec<u8>>,
    pub summary: Option<Summary>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SessionError {
    #[error("the server's certificate {0}")]
    Certificate(Fault),
    #[error("it takes only those with a client certificate, which the guest must supply")]
    NoIdentity,
    #[error("TLS cannot start, since {0}")]
    Options(&'static str),
    #[error("TLS was given more than 64 KiB at once, or data before its handshake had ended")]
    Misuse,
    #[error("TLS failed: {0}")]
    Protocol(#[from] rustls::Error),
    #[error("TLS failed: {0}")]
    Buffer(#[from] io::Error),
}

impl Session {
    pub(crate) fn start(options: Options, grants: &Grants) -> Result<Self, SessionError> {
        let target = Target::new(&options.name, 0);
        let name = target.as_ref().and_then(|target| ServerName::try_from(target.bare_name()).ok());
        let name = name.ok_or(SessionError::Options("the server's name is not valid"))?;
        let is_fit = |protocol: &String| (1..=MAX_PROTOCOL_LEN).contains(&protocol.len());
        if options.authorities.len() > MAX_PEM {
            return Err(SessionError::Options("it was given over 1 MiB of authorities"));
        } else if options.protocols.len() > MAX_PROTOCOLS || !options.protocols.iter().all(is_fit) {
            return Err(SessionError::Options("its protocols for ALPN are not valid"));
        }
        let verifier = Arc::new(Verifier {
            authorities: grants.authorities.clone(),
            guests_authorities: options.authorities,
            trusts_system: options.trusts_system,
            requires_trust: options.requires_trust,
            requires_name: options.requires_name,
            is_name_granted: target.is_some_and(|target| is_granted(&target, grants)),
            fault: OnceLock::new(),
        });
        let versions = [(options.allows_version12, &TLS12), (options.allows_version13, &TLS13)];
        let versions: Vec<_> = versions
            .into_iter()
            .filter_map(|(is_allowed, version)| is_allowed.then_some(version))
            .collect();
        let builder = ClientConfig::builder_with_provider(provider())
            .with_protocol_versions(&versions)
            .map_err(|_| SessionError::Options("the runner speaks only its versions 1.2 and 1.3"))?
            .dangerous()
            .with_custom_certificate_verifier(verifier.clone());
        let mut config = match options.identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(identity.resolver()?)),
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = options.sends_name;
        config.alpn_protocols = options.protocols.into_iter().map(String::into_bytes).collect();
        config.resumption = Resumption::disabled();
        let mut connection = ClientConnection::new(config.into(), name)?;
        connection.set_buffer_limit(None);
        Ok(Self { name: options.name, connection, verifier })
    }

    pub(crate) fn receive(&mut self, mut bytes: &[u8]) -> Result<Received, SessionError> {
        if bytes.len() > MAX_PIECE {
            return Err(SessionError::Misuse);
        }
        let mut received = Received { plain: Vec::new(), has_ended: false };
        while !bytes.is_empty() && !received.has_ended {
            self.connection.read_tls(&mut bytes)?;
            let state =
                self.connection.process_new_packets().map_err(|error| self.explain(error))?;
            let start = received.plain.len();
            received.plain.resize(start + state.plaintext_bytes_to_read(), 0);
            self.connection.reader().read_exact(&mut received.plain[start..])?;
            received.has_ended = state.peer_has_closed();
        }
        Ok(received)
    }

    pub(crate) fn send(&mut self, plain: &[u8]) -> Result<(), SessionError> {
        if plain.len() > MAX_PIECE || self.is_handshaking() {
            return Err(SessionError::Misuse);
        }
        Ok(self.connection.writer().write_all(plain)?)
    }

    pub(crate) fn end(&mut self) {
        self.connection.send_close_notify();
    }

    /// What is to be sent to the server. Take it after each call, since nothing else bounds it.
    pub(crate) fn take_output(&mut self) -> Vec<u8> {
        let mut output = Vec::new();
        while self.connection.wants_write() {
            self.connection.write_tls(&mut output).expect("a vector takes everything");
        }
        output
    }

    pub(crate) fn is_handshaking(&self) -> bool {
        self.connection.is_handshaking()
    }

    /// What was wrong with the certificate, if the handshake has ended all the same.
    pub(crate) fn overlooked(&self) -> Option<Fault> {
        self.verifier.fault.get().copied().filter(|_| !self.is_handshaking())
    }

    pub(crate) fn agreement(&self) -> Option<Agreement> {
        let connection = Some(&self.connection).filter(|_| !self.is_handshaking())?;
        let certificates = connection.peer_certificates()?;
        let cipher = connection.negotiated_cipher_suite()?.suite();
        let is_latest = connection.protocol_version()? == ProtocolVersion::TLSv1_3;
        Some(Agreement {
            version: if is_latest { "TLSv1.3" } else { "TLSv1.2" },
            cipher: cipher.as_str()?.replace("TLS13_", "TLS_"),
            protocol: connection.alpn_protocol().map(|name| String::from_utf8_lossy(name).into()),
            certificates: certificates.iter().map(|der| der.to_vec()).collect(),
            summary: Summary::of(certificates.first()?),
        })
    }

    fn explain(&self, error: rustls::Error) -> SessionError {
        match (&error, self.verifier.fault.get()) {
            (rustls::Error::InvalidCertificate(_), Some(fault)) => {
                SessionError::Certificate(*fault)
            }
            (rustls::Error::AlertReceived(AlertDescription::CertificateRequired), _) => {
                SessionError::NoIdentity
            }
            _ => error.into(),
        }
    }
}

impl Identity {
    fn resolver(&self) -> Result<SingleCertAndKey, SessionError> {
        let unfit =
            || SessionError::Options("its client certificate or that one's key cannot be read");
        let chain: Vec<_> =
            CertificateDer::pem_slice_iter(self.certificates.as_bytes()).flatten().collect();
        if chain.is_empty() || self.certificates.len() > MAX_PEM {
            return Err(unfit());
        }
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).map_err(|_| unfit())?;
        let key = provider().key_provider.load_private_key(key).map_err(|_| unfit())?;
        Ok(CertifiedKey::new(chain, key).into())
    }
}

/// Libraries spell this machine in several ways, whichever of them they have connected to.
fn is_granted(target: &Target, grants: &Grants) -> bool {
    let is_tcp_host = |name: &str| may_look_up(name, &grants.tcp);
    is_tcp_host(&target.host.to_string())
        || (target.is_loopback()
            && ["localhost", "127.0.0.1", "[::1]"].into_iter().any(is_tcp_host))
}
