//! Which hosts a guest may reach. These are pure rules: nothing here resolves or connects.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use url::{Host, Url};

/// One `--allow-host`, `--allow-tcp` or `--allow-open`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HostRule {
    scope: Scope,
    /// `None` is any.
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Scope {
    Public,
    Exactly(Host),
    SubdomainsOf(String),
}

/// Where a request is addressed.
#[derive(Clone, Debug, Hash, PartialEq)]
pub(crate) struct Target {
    pub host: Host,
    pub port: u16,
}

impl HostRule {
    pub(crate) fn is_public(&self) -> bool {
        self.scope == Scope::Public
    }

    pub(crate) fn is_one_host(&self) -> bool {
        matches!(self.scope, Scope::Exactly(_))
    }

    pub(crate) fn has_port(&self) -> bool {
        self.port.is_some_and(|port| port != 0)
    }

    /// Whether it is for this host alone, on whatever port.
    pub(crate) fn names(&self, host: &Host) -> bool {
        matches!(&self.scope, Scope::Exactly(own) if own == host)
    }

    /// Whether `rules` allow what it is usually wanted for.
    pub(crate) fn is_within(&self, rules: &[Self]) -> bool {
        match &self.scope {
            Scope::Exactly(host) => {
                Target { host: host.clone(), port: self.port.unwrap_or(443) }.is_allowed(rules)
            }
            scope => rules.iter().any(|rule| rule.is_public() || rule.scope == *scope),
        }
    }
}

impl From<Target> for HostRule {
    fn from(target: Target) -> Self {
        Self { scope: Scope::Exactly(target.host), port: Some(target.port) }
    }
}

impl Target {
    /// Every spelling of a name or an address comes out the same.
    pub(crate) fn new(host: &str, port: u16) -> Option<Self> {
        let host = parse_host(host).or_else(|| parse_host(&format!("[{host}]")))?;
        Some(Self { host, port })
    }

    pub(crate) fn of_url(url: &Url) -> Option<Self> {
        Self::new(url.host_str()?, url.port_or_known_default()?)
    }

    /// Whether the name may so much as be looked up: a query can carry data too.
    pub(crate) fn is_allowed(&self, rules: &[HostRule]) -> bool {
        self.scopes(rules).any(|scope| match (scope, &self.host) {
            (Scope::Public, host) => address_of(host).is_none_or(is_public),
            (Scope::Exactly(granted), host) => granted == host,
            (Scope::SubdomainsOf(parent), Host::Domain(name)) => {
                name.strip_suffix(parent).is_some_and(|it| it.ends_with('.'))
            }
            (Scope::SubdomainsOf(_), _) => false,
        })
    }

    /// Whether to connect to an address that an allowed name resolved to. Whoever runs a name
    /// decides where it points, so one that is not public must be granted itself.
    pub(crate) fn may_connect(&self, address: IpAddr, rules: &[HostRule]) -> bool {
        let address = address.to_canonical();
        let names_it = |granted: &Host| match granted {
            Host::Domain(name) => {
                name == "localhost" && *granted == self.host && address.is_loopback()
            }
            literal => address_of(literal) == Some(address),
        };
        is_public(address)
            || self
                .scopes(rules)
                .any(|scope| matches!(scope, Scope::Exactly(granted) if names_it(granted)))
    }

    /// The same for TCP. A database is often on a private network, so a name that is granted by
    /// itself may point anywhere.
    pub(crate) fn may_connect_by_tcp(&self, address: IpAddr, rules: &[HostRule]) -> bool {
        let is_named = |scope: &Scope| matches!(scope, Scope::Exactly(own) if *own == self.host);
        self.is_allowed(rules)
            && (self.scopes(rules).any(is_named) || self.may_connect(address, rules))
    }

    /// With no brackets around an IPv6 address.
    pub(crate) fn bare_name(&self) -> String {
        self.address().map_or_else(|| self.host.to_string(), |address| address.to_string())
    }

    pub(crate) fn address(&self) -> Option<IpAddr> {
        address_of(&self.host)
    }

    pub(crate) fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost",
            address => address_of(address).is_some_and(|it| it.is_loopback()),
        }
    }

    fn scopes<'a>(&self, rules: &'a [HostRule]) -> impl Iterator<Item = &'a Scope> {
        rules
            .iter()
            .filter(|rule| rule.port.is_none_or(|port| port == self.port))
            .map(|rule| &rule.scope)
    }
}

/// Whether a request to `name` would be allowed on any port.
pub(crate) fn may_look_up(name: &str, rules: &[HostRule]) -> bool {
    ports(rules).any(|port| Target::new(name, port).is_some_and(|it| it.is_allowed(rules)))
}

/// Whether a connection to `name` that is allowed could go to `address`, on any port.
pub(crate) fn may_learn_for_tcp(name: &Host, address: IpAddr, rules: &[HostRule]) -> bool {
    ports(rules).any(|port| Target { host: name.clone(), port }.may_connect_by_tcp(address, rules))
}

/// Whether a request that is allowed could be sent to `address`, on any port.
pub(crate) fn may_learn(address: IpAddr, rules: &[HostRule]) -> bool {
    let host = Host::Domain("localhost".into());
    ports(rules).any(|port| Target { host: host.clone(), port }.may_connect(address, rules))
}

/// A port for each rule to apply to.
fn ports(rules: &[HostRule]) -> impl Iterator<Item = u16> {
    rules.iter().map(|rule| rule.port.unwrap_or_default())
}

#[derive(Debug, thiserror::Error)]
#[error("expected HOST, *.DOMAIN or public, each with an optional :PORT and no scheme or path")]
pub(crate) struct NotAHost;

impl FromStr for HostRule {
    type Err = NotAHost;

    fn from_str(text: &str) -> Result<Self, NotAHost> {
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return format!("[{address}]").parse();
        }
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| NotAHost)?)),
            None => (text, None),
        };
        let (is_wildcard, name) =
            name.strip_prefix("*.").map_or((false, name), |parent| (true, parent));
        let scope = match (is_wildcard, parse_host(name).ok_or(NotAHost)?) {
            (false, Host::Domain(name)) if name == "public" => Scope::Public,
            (false, host) => Scope::Exactly(host),
            (true, Host::Domain(parent)) => Scope::SubdomainsOf(parent),
            (true, _) => return Err(NotAHost),
        };
        Ok(Self { scope, port })
    }
}

/// Takes only one host with its port.
impl FromStr for Target {
    type Err = NotAHost;

    fn from_str(text: &str) -> Result<Self, NotAHost> {
        match text.parse()? {
            HostRule { scope: Scope::Exactly(host), port: Some(port @ 1..) } => {
                Ok(Self { host, port })
            }
            _ => Err(NotAHost),
        }
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scope {
            Scope::Public => f.write_str("public"),
            Scope::Exactly(host) => write!(f, "{host}"),
            Scope::SubdomainsOf(parent) => write!(f, "*.{parent}"),
        }?;
        if let Some(port) = self.port {
            write!(f, ":{port}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

fn parse_host(text: &str) -> Option<Host> {
    let is_plain = |name: &str| {
        name.len() <= 253 && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
    };
    match Host::parse(text.strip_suffix('.').unwrap_or(text)).ok()? {
        Host::Domain(name) => is_plain(&name).then_some(Host::Domain(name)),
        Host::Ipv6(address) => {
            Some(address.to_ipv4_mapped().map_or(Host::Ipv6(address), Host::Ipv4))
        }
        address => Some(address),
    }
}

fn address_of(host: &Host) -> Option<IpAddr> {
    match *host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
    }
}

/// Whether an address is on the internet at large, by IANA's special-purpose registries.
fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224..=255, ..]
                | [100, 64..128, ..]
                | [169, 254, ..]
                | [172, 16..32, ..]
                | [192, 0, 0 | 2, _]
                | [192, 88, 99, _]
                | [192, 168, ..]
                | [198, 18 | 19, ..]
                | [198, 51, 100, _]
                | [203, 0, 113, _]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 reaches the IPv4 address in its last 32 bits.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
            }
            [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002, ..] | [0x3fff, 0..0x1000, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a request to `host` on port 443, which resolves to `address`, would be sent.
    fn reaches(rules: &str, host: &str, address: &str) -> bool {
        let rules: Vec<HostRule> =
            rules.split_whitespace().map(|rule| rule.parse().unwrap()).collect();
        let target = Target::new(host, 443).unwrap();
        target.is_allowed(&rules) && target.may_connect(address.parse().unwrap(), &rules)
    }

    #[test]
    fn names_wildcards_and_ports_match_only_what_they_say() {
        for (rules, host, expected) in [
            ("", "a.example", false),
            ("a.example", "A.Example.", true),
            ("a.example", "b.a.example", false),
            ("*.a.example", "c.b.a.example", true),
            ("*.a.example", "a.example", false),
            ("*.a.example", "nota.example", false),
            ("a.example:443", "a.example", true),
            ("a.example:80", "a.example", false),
            ("public", "a.example", true),
            ("public:80", "a.example", false),
            ("8.8.8.8", "a.example", false),
        ] {
            assert_eq!(reaches(rules, host, "8.8.8.8"), expected, "{rules} {host}");
        }
    }

    #[test]
    fn an_address_that_is_not_public_needs_a_grant_that_names_it() {
        for address in [
            "127.0.0.1",
            "0.0.0.0",
            "10.1.2.3",
            "172.31.0.1",
            "192.168.0.1",
            "169.254.169.254",
            "100.64.0.1",
            "224.0.0.1",
            "255.255.255.255",
            "::1",
            "::",
            "fe80::1",
            "fd00::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
            "2002:a00:1::",
        ] {
            assert!(
                !reaches("public a.example *.example localhost", "a.example", address),
                "{address}"
            );
            assert!(reaches(&format!("a.example {address}"), "a.example", address), "{address}");
        }
        for address in ["172.32.0.1", "100.128.0.1", "2606:4700::1", "64:ff9b::808:808"] {
            assert!(reaches("public", "a.example", address), "{address}");
        }
        for spelling in ["127.1", "0x7f.0.0.1", "2130706433", "[::ffff:127.0.0.1]", "localhost"] {
            assert!(!reaches("public", spelling, "127.0.0.1"), "{spelling}");
        }
        assert!(
            reaches("localhost", "localhost", "::1")
                && !reaches("localhost", "localhost", "10.0.0.1")
        );
    }

    #[test]
    fn what_is_not_a_rule_is_refused() {
        for rule in [
            "",
            "*",
            "https://a.example",
            "a.example/x",
            "a.*.example",
            "a:b",
            "a:70000",
            "*.1.2.3.4",
            "a,b",
        ] {
            assert!(rule.parse::<HostRule>().is_err(), "{rule}");
        }
    }
}
