//! The narrowest grant that reaches an address.

use url::{Host, Url};

use super::proposed::{Findings, Origin};
use super::reasons::Doubt;
use crate::config::Grant;
use crate::grants::{HostRule, Target};

/// The schemes of databases' addresses, and their usual ports.
const DATABASES: [(&str, u16); 7] = [
    ("mariadb", 3306),
    ("mongodb", 27017),
    ("mysql", 3306),
    ("postgres", 5432),
    ("postgresql", 5432),
    ("redis", 6379),
    ("rediss", 6379),
];

/// No public name ends in one of these.
const PRIVATE_ENDINGS: [&str; 8] =
    ["corp", "home", "internal", "intra", "intranet", "lan", "local", "private"];

pub(super) struct Address {
    pub grant: Grant,
    /// Whether the runner would put a secret into a request to it.
    is_fit_for_secrets: bool,
    doubts: Vec<Doubt>,
}

impl Address {
    /// `None` unless it is an address of HTTP, of a database, or of `tcp://`.
    pub(super) fn parse(text: &str, port: Option<u16>) -> Option<Self> {
        if text == "public" {
            let grant = Grant::Host(text.parse().ok()?);
            return Some(Self { grant, is_fit_for_secrets: false, doubts: Vec::new() });
        }
        let url = Url::parse(text.trim()).ok()?;
        let scheme = url.scheme().split('+').next()?;
        let usual = DATABASES.iter().find(|(name, _)| *name == scheme).map(|(_, port)| *port);
        let port = port.or(url.port_or_known_default()).or(usual)?;
        let rule: HostRule = format!("{}:{port}", url.host_str()?).parse().ok()?;
        let target = Target::new(url.host_str()?, port).filter(|_| rule.is_one_host());
        let mut doubts = Vec::new();
        if ["http", "https"].contains(&scheme) {
            doubts.extend(target.as_ref().and_then(private_name));
            let is_fit_for_secrets =
                target.is_some_and(|target| scheme == "https" || target.is_loopback());
            return Some(Self { grant: Grant::Host(rule), is_fit_for_secrets, doubts });
        } else if usual.is_none() && scheme != "tcp" {
            return None;
        }
        // Its name has only the records that list its hosts, which are beside it in its domain.
        let rule = match url.host_str()?.split_once('.').filter(|_| url.scheme() == "mongodb+srv") {
            Some((_, domain)) if domain.contains('.') => {
                format!("*.{domain}:{port}").parse().ok()?
            }
            Some(_) => format!("*.{}:{port}", url.host_str()?).parse().ok()?,
            None => rule,
        };
        Some(Self { grant: Grant::Tcp(rule), is_fit_for_secrets: false, doubts })
    }

    /// The host that a secret may be held back for.
    pub(super) fn secret_host(&self) -> Option<HostRule> {
        match &self.grant {
            Grant::Host(rule) if self.is_fit_for_secrets => Some(rule.clone()),
            _ => None,
        }
    }

    pub(super) fn propose(&self, origin: Origin, findings: &mut Findings) {
        findings.grant(self.grant.clone(), origin);
        self.doubts.iter().for_each(|doubt| findings.doubt(doubt.clone()));
    }
}

/// The port that a database of this name usually has, as for the variable `MYSQL_HOST`.
pub(super) fn usual_port(name: &str) -> Option<u16> {
    let name = name.to_lowercase().replace("pg", "postgres").replace("mongo", "mongodb");
    DATABASES.iter().find(|(scheme, _)| name.contains(scheme)).map(|(_, port)| *port)
}

/// It goes by the name alone, since a look-up would tell a name server of it.
fn private_name(target: &Target) -> Option<Doubt> {
    let Host::Domain(name) = &target.host else { return None };
    let ending = name.rsplit_once('.').map(|(_, ending)| ending);
    let is_private = ending.is_none_or(|ending| PRIVATE_ENDINGS.contains(&ending));
    (is_private && !target.is_loopback()).then(|| Doubt::PrivateName(name.clone()))
}
