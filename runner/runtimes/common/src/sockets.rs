//! The runner's sockets, and lookups of names. Nothing here waits.

use std::net::IpAddr;

use wasip2::sockets::instance_network::instance_network;
use wasip2::sockets::ip_name_lookup::{ResolveAddressStream, resolve_addresses};
use wasip2::sockets::network::{ErrorCode, IpAddress};

pub use crate::bindings::runner::system::sockets::*;
use crate::http::Request;

/// The most that is written at once. The runner copies it before it knows how much there is room for.
const WRITE_SIZE: usize = 256 << 10;

/// A lookup of a granted name's addresses.
pub struct Lookup(Result<ResolveAddressStream, ErrorCode>);

impl Lookup {
    pub fn start(name: &str) -> Self {
        Self(resolve_addresses(&instance_network(), name))
    }

    /// `None` until they have come.
    pub fn addresses(&self) -> Result<Option<Vec<String>>, Failure> {
        let found = self.0.as_ref().map_err(|code| *code).and_then(|stream| {
            std::iter::from_fn(|| stream.resolve_next_address().transpose())
                .collect::<Result<Vec<_>, _>>()
        });
        match found {
            Ok(addresses) => Ok(Some(addresses.into_iter().map(spell).collect())),
            Err(ErrorCode::WouldBlock) => Ok(None),
            Err(ErrorCode::AccessDenied) => Err(Failure::NotGranted),
            Err(_) => Err(Failure::UnknownName),
        }
    }

    pub fn subscribe(&self) -> Pollable {
        match &self.0 {
            Ok(stream) => stream.subscribe(),
            Err(_) => wasip2::clocks::monotonic_clock::subscribe_duration(0),
        }
    }
}

impl Connection {
    pub fn to_websocket(request: Request<'_>) -> Self {
        let Request { is_secure, authority, path, headers, .. } = request;
        Self::open_websocket(&Handshake {
            is_secure,
            authority: authority.into(),
            path: path.into(),
            headers,
        })
    }

    /// Returns how much there was room for.
    pub fn write_some(&self, bytes: &[u8]) -> Result<usize, Failure> {
        Ok(self.write(&bytes[..bytes.len().min(WRITE_SIZE)])? as usize)
    }
}

impl Failure {
    /// That of the nearest error of the system's, such as `ECONNREFUSED`.
    pub fn code(self) -> &'static str {
        match self {
            Self::NotGranted => "EACCES",
            Self::Invalid => "EINVAL",
            Self::UnknownName => "EAI_NONAME",
            Self::NoRecords => "ENODATA",
            Self::Refused => "ECONNREFUSED",
            Self::Unreachable => "EHOSTUNREACH",
            Self::TimedOut => "ETIMEDOUT",
            Self::InUse => "EADDRINUSE",
            Self::BadCertificate => "ECONNABORTED",
            Self::Reset => "ECONNRESET",
        }
    }
}

fn spell(address: IpAddress) -> String {
    match address {
        IpAddress::Ipv4(parts) => IpAddr::from(<[u8; 4]>::from(parts)).to_string(),
        IpAddress::Ipv6(parts) => IpAddr::from(<[u16; 8]>::from(parts)).to_string(),
    }
}
