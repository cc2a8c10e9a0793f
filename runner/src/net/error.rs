//! Why a request got no response, or not all of it.

use std::io;
use std::net::SocketAddr;

use http::StatusCode;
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
    #[error("its name was not found")]
    UnknownName(Target),
    #[error("cannot connect: {1}")]
    Connect(Target, io::Error),
    #[error("connecting took too long")]
    ConnectTimeout(Target),
    #[error("the certificate of {0} is not valid: {1}")]
    Certificate(Target, CertificateError),
    #[error("TLS failed: {0}")]
    Tls(io::Error),
    #[error("the proxy at {0} cannot be reached: {1}")]
    ProxyUnreachable(Target, String),
    #[error("the proxy refused a tunnel to {0}: {1}")]
    ProxyRefused(Target, StatusCode),
    #[error("{0} compressed its response, which could hide a secret")]
    Compressed(Target),
    #[error(transparent)]
    Http(#[from] hyper::Error),
    #[error("the server fell silent")]
    ReadTimeout,
}

impl Error {
    /// One word, which quotes nobody.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::NotGranted(_) | Self::NotPublic(..) | Self::TooManyRequests => "denied",
            Self::ConnectTimeout(_) | Self::ReadTimeout => "timeout",
            Self::Certificate(..) | Self::Tls(_) => "tls",
            Self::InvalidAddress | Self::Compressed(_) | Self::Http(_) => "http",
            Self::UnknownName(_)
            | Self::Connect(..)
            | Self::ProxyUnreachable(..)
            | Self::ProxyRefused(..) => "unreachable",
        }
    }
}
