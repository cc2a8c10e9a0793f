//! Grants that are proposed, each with where it came from, and the doubts about them.

use std::fmt;
use std::path::Path;

use super::reasons::Doubt;
use crate::config::{Access, Grant, PROJECT, ProxyChoice, expand_home};
use crate::grants::Browser;

#[derive(Clone)]
pub(crate) struct Proposed {
    pub grant: Grant,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// The client's entry, or for `runner add`, the guest's own settings.
    Entry,
    /// The table of known servers.
    Table,
    /// The package's code or its tools, from which the runner has guessed.
    Package,
    /// The flags of this command, or an answer at the terminal.
    User,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub grants: Vec<Proposed>,
    pub doubts: Vec<Doubt>,
}

impl Findings {
    /// A path that is proposed twice is granted once, for the most that is asked.
    pub(super) fn grant(&mut self, grant: Grant, origin: Origin) {
        let is_same = |other: &&mut Proposed| match (&other.grant, &grant) {
            (Grant::Path { path: first, .. }, Grant::Path { path: second, .. }) => first == second,
            (Grant::Argument(_), _) => false,
            (first, second) => first == second,
        };
        match self.grants.iter_mut().find(is_same) {
            Some(earlier)
                if matches!(earlier.grant, Grant::Path { access: Access::Read, .. })
                    && earlier.grant != grant =>
            {
                *earlier = Proposed { grant, origin };
            }
            Some(_) => {}
            None => self.grants.push(Proposed { grant, origin }),
        }
    }

    /// Adds one of the user's own, which takes the place of any for the same thing.
    pub(super) fn overrule(&mut self, grant: Grant) {
        let subject = |grant: &Grant| match grant {
            Grant::Path { path, .. } => Some(expand_home(path.as_ref())),
            Grant::Variable { name, .. } | Grant::SecretFile { name, .. } => Some(name.into()),
            _ => None,
        };
        self.grants
            .retain(|other| subject(&grant).is_none() || subject(&other.grant) != subject(&grant));
        self.grant(grant, Origin::User);
    }

    pub(super) fn grant_path(&mut self, path: String, access: Access, origin: Origin) {
        self.grant(Grant::Path { path, guest_path: None, access }, origin);
    }

    pub(super) fn doubt(&mut self, doubt: Doubt) {
        if !self.doubts.contains(&doubt) {
            self.doubts.push(doubt);
        }
    }

    pub(super) fn has(&self, is_wanted: impl Fn(&Grant) -> bool) -> bool {
        self.grants.iter().any(|proposed| is_wanted(&proposed.grant))
    }
}

impl Proposed {
    /// A phrase such as "reads /srv/notes". It never has a variable's value or an argument.
    pub(crate) fn phrase(&self) -> Option<String> {
        Some(match &self.grant {
            Grant::Path { path, access, .. } => {
                let verb = if *access == Access::Write { "reads and writes" } else { "reads" };
                match Path::new(path).strip_prefix(PROJECT) {
                    Ok(inside) if inside.as_os_str().is_empty() => {
                        format!("{verb} the project that the client is in")
                    }
                    Ok(inside) => format!("{verb} {} in the project", inside.display()),
                    Err(_) => {
                        let whole: std::path::PathBuf =
                            expand_home(path.as_ref()).components().collect();
                        format!("{verb} {}", whole.display())
                    }
                }
            }
            Grant::Variable { name, .. } if name == "PWD" => return None,
            Grant::Variable { name, value: Some(_) } => format!("has the variable {name}"),
            Grant::Variable { name, value: None } => format!("has {name} as the client gives it"),
            Grant::SecretFile { name, .. } => {
                format!("has the secret {name}, kept in a private file")
            }
            Grant::SecretHost { name, host } => {
                format!("has a stand-in for {name}, which goes to {host}")
            }
            Grant::Host(rule) if rule.is_public() => "sends HTTP to any public host".into(),
            Grant::Host(rule) => format!("sends HTTP to {rule}"),
            Grant::Tcp(rule) => format!("connects over TCP to {rule}"),
            Grant::Port(rule) => rule.phrase(),
            Grant::Pages(rule) => format!("opens pages of {rule} in your browser"),
            Grant::Header(header) => format!("sends the header {}", header.name),
            Grant::Certificates(file) => format!("trusts the certificates in {file}"),
            Grant::Browser(true) => Browser::PHRASE.into(),
            Grant::Argument(_) | Grant::Browser(false) | Grant::Proxy(ProxyChoice::Off) => {
                return None;
            }
            Grant::Proxy(_) => "uses a proxy".into(),
        })
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Entry => "from your entry",
            Self::Table => "from the runner's table",
            Self::Package => "a guess, from its code or its tools",
            Self::User => "as you asked",
        })
    }
}
