//! One thing that a guest is given, as it is written. No path in it has been looked at.

use super::error::BadValue;
use super::header::Header;
use crate::grants::{HostRule, PortRule};
use crate::net;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Grant {
    /// A folder or a file, and where the guest finds it if that is not the same path.
    Path {
        path: String,
        guest_path: Option<String>,
        access: Access,
    },
    /// With no value, it is the runner's own.
    Variable {
        name: String,
        value: Option<String>,
    },
    SecretFile {
        name: String,
        file: String,
    },
    SecretHost {
        name: String,
        host: HostRule,
    },
    Argument(String),
    Host(HostRule),
    Tcp(HostRule),
    Port(PortRule),
    /// A host whose pages it may have opened.
    Pages(HostRule),
    Header(Header),
    Proxy(ProxyChoice),
    Certificates(String),
    /// Whether it has one.
    Browser(bool),
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ProxyChoice {
    Off,
    FromEnvironment,
    Address(String),
}

impl Grant {
    /// The key and the value that would be parsed as it.
    pub(crate) fn spelled(&self) -> (&'static str, String) {
        match self {
            Self::Path { path, guest_path, access } => {
                let key = if *access == Access::Write { "dir-rw" } else { "dir" };
                let place = guest_path.as_ref().map(|guest_path| format!("::{guest_path}"));
                (key, format!("{path}{}", place.unwrap_or_default()))
            }
            Self::Variable { name, value: None } => ("env", name.clone()),
            Self::Variable { name, value: Some(value) } => ("env", format!("{name}={value}")),
            Self::SecretFile { name, file } => ("secret-file", format!("{name}={file}")),
            Self::SecretHost { name, host } => ("secret-host", format!("{name}={host}")),
            Self::Argument(text) => ("arg", text.clone()),
            Self::Host(rule) => ("allow-host", rule.to_string()),
            Self::Tcp(rule) => ("allow-tcp", rule.to_string()),
            Self::Port(rule) => ("allow-listen", rule.to_string()),
            Self::Pages(rule) => ("allow-open", rule.to_string()),
            Self::Header(header) => ("header", header.to_string()),
            Self::Proxy(ProxyChoice::Off) => ("proxy", "off".into()),
            Self::Proxy(ProxyChoice::FromEnvironment) => ("proxy", "env".into()),
            Self::Proxy(ProxyChoice::Address(address)) => ("proxy", address.clone()),
            Self::Certificates(file) => ("ca-file", file.clone()),
            Self::Browser(is_on) => ("browser", if *is_on { "" } else { "off" }.into()),
        }
    }

    pub(super) fn parse_path(text: &str, access: Access) -> Self {
        let (path, guest_path) = match text.rsplit_once("::") {
            Some((path, guest_path)) => (path, Some(guest_path.into())),
            None => (text, None),
        };
        Self::Path { path: path.into(), guest_path, access }
    }

    pub(super) fn parse_variable(text: &str) -> Self {
        match text.split_once('=') {
            Some((name, value)) => Self::Variable { name: name.into(), value: Some(value.into()) },
            None => Self::Variable { name: text.into(), value: None },
        }
    }

    pub(super) fn parse_secret_file(text: &str) -> Result<Self, BadValue> {
        let (name, file) = text.split_once('=').ok_or(BadValue::Expected("NAME=FILE"))?;
        Ok(Self::SecretFile { name: name.into(), file: file.into() })
    }

    pub(super) fn parse_secret_host(text: &str) -> Result<Self, BadValue> {
        let expected = || BadValue::Expected("NAME=HOST or NAME=HOST:PORT, for one host");
        let (name, host) = text.split_once('=').ok_or_else(expected)?;
        let host = host.parse().ok().filter(HostRule::is_one_host).ok_or_else(expected)?;
        Ok(Self::SecretHost { name: name.into(), host })
    }

    pub(super) fn parse_tcp(text: &str) -> Result<Self, BadValue> {
        let expected =
            BadValue::Expected("one host and its port, such as localhost:5432, or *.DOMAIN:PORT");
        let rule = text.parse().ok().filter(|rule: &HostRule| rule.has_port() && !rule.is_public());
        rule.map(Self::Tcp).ok_or(expected)
    }

    pub(super) fn parse_port(text: &str) -> Result<Self, BadValue> {
        let expected = BadValue::Expected("a port from 1 to 65535, or `any`");
        text.parse().map(Self::Port).map_err(|_| expected)
    }

    pub(super) fn parse_proxy(text: &str) -> Result<Self, BadValue> {
        Ok(Self::Proxy(match text {
            "off" => ProxyChoice::Off,
            "env" => ProxyChoice::FromEnvironment,
            address if net::is_proxy_address(address) => ProxyChoice::Address(address.into()),
            _ => return Err(BadValue::Proxy),
        }))
    }
}
