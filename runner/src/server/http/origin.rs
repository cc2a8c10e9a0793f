//! The origin of a web page.

use std::str::FromStr;

use url::Url;

/// Two that differ only in case, or in naming their scheme's own port, are equal.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Origin {
    scheme: String,
    pub(super) host: String,
    port: Option<u16>,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a scheme, a host and perhaps a port, as in http://localhost:6274")]
pub(crate) struct NotAnOrigin;

impl FromStr for Origin {
    type Err = NotAnOrigin;

    fn from_str(text: &str) -> Result<Self, NotAnOrigin> {
        let url = Url::parse(text).map_err(|_| NotAnOrigin)?;
        let host = url.host_str().filter(|host| !host.contains('*')).ok_or(NotAnOrigin)?;
        if text.contains(['@', '?', '#']) || !["", "/"].contains(&url.path()) {
            return Err(NotAnOrigin);
        }
        Ok(Self { scheme: url.scheme().into(), host: host.to_lowercase(), port: url.port() })
    }
}
