//! TLS, for the runner's own requests and for a guest's connections.

mod certificate;
mod session;
mod verifier;

use std::sync::Arc;

use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;

pub(crate) use self::certificate::Summary;
pub(crate) use self::session::{Identity, Options, Session, SessionError};
pub(crate) use self::verifier::Fault;
use self::verifier::Verifier;

/// Trusts `authorities`, in DER, besides the system's. Blocks, the first time, to read those.
pub(super) fn connector(authorities: &[Vec<u8>]) -> TlsConnector {
    let config = ClientConfig::builder_with_provider(verifier::provider())
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier::strict(authorities)))
        .with_no_client_auth();
    Arc::new(config).into()
}
