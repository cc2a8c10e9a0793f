//! A certificate authority of a test's own, and servers on loopback that have its certificates.

use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair,
    KeyUsagePurpose,
};
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned, crypto};

pub(crate) type SecureStream = StreamOwned<ServerConnection, TcpStream>;

pub(crate) struct Authority(CertifiedIssuer<'static, KeyPair>);

pub(crate) struct Identity {
    pub certificate: Certificate,
    pub key: KeyPair,
}

/// Each connection gets a thread, for as long as the tests run. Returns the port.
pub(crate) fn accept_all(converse: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, converse) = (listener.local_addr().unwrap().port(), Arc::new(converse));
    std::thread::spawn(move || {
        for stream in listener.incoming().map_while(Result::ok) {
            let converse = converse.clone();
            std::thread::spawn(move || converse(stream));
        }
    });
    port
}

pub(crate) fn secure(stream: TcpStream, config: &Arc<ServerConfig>) -> SecureStream {
    StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream)
}

impl Authority {
    pub(crate) fn new() -> Self {
        let mut about = CertificateParams::default();
        about.distinguished_name.push(DnType::CommonName, "The test's authority");
        about.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        about.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Self(CertifiedIssuer::self_signed(about, KeyPair::generate().unwrap()).unwrap())
    }

    pub(crate) fn pem(&self) -> String {
        self.0.pem()
    }

    pub(crate) fn issue(&self, name: &str) -> Identity {
        self.issue_until(name, 2100)
    }

    pub(crate) fn issue_until(&self, name: &str, year: i32) -> Identity {
        let mut about = CertificateParams::new([name.into()]).unwrap();
        about.distinguished_name.push(DnType::CommonName, name);
        about.not_after = rcgen::date_time_ymd(year, 1, 1);
        about.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().unwrap();
        Identity { certificate: about.signed_by(&key, &self.0).unwrap(), key }
    }
}

impl Identity {
    /// With `clients`, it takes only those that have a certificate of that authority.
    pub(crate) fn for_a_server(&self, clients: Option<&Authority>) -> Arc<ServerConfig> {
        #[expect(deprecated, reason = "the runner is built with this provider alone")]
        let provider = Arc::new(crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider.clone());
        let config = config.with_safe_default_protocol_versions().unwrap();
        let config = match clients {
            None => config.with_no_client_auth(),
            Some(authority) => {
                let mut roots = RootCertStore::empty();
                roots.add(authority.0.der().clone()).unwrap();
                let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider);
                config.with_client_cert_verifier(verifier.build().unwrap())
            }
        };
        let key = PrivatePkcs8KeyDer::from(self.key.serialize_der());
        config.with_single_cert(vec![self.certificate.der().clone()], key.into()).unwrap().into()
    }
}
