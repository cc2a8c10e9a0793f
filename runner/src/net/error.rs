//! Why a request got no response, or not all of it.

use std::io;
use std::net::SocketAddr;

use tokio_rustls::rustls::CertificateError;

use crate::grants::Target;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("the address is not valid")]
    InvalidAddress,
    #[error("{0} is not granted")]
    NotGranted(Target),
    #[error("{0} is at {1}, which is not public")]
    NotPublic(Target, SocketAddr),
    #[error("too many requests are under way")]
    TooManyRequests,
    #[error("the name was not found")]
    UnknownName,
    #[error("cannot connect: {0}")]
    Connect(io::Error),
    #[error("connecting took too long")]
    ConnectTimeout,
    #[error("the certificate of {0} is not valid: {1}")]
    Certificate(Target, CertificateError),
    #[error("TLS failed: {0}")]
    Tls(io::Error),
    #[error(transparent)]
    Http(#[from] hyper::Error),
    #[error("the server fell silent")]
    ReadTimeout,
}
