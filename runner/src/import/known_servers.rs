//! The table of what the most used servers need. `known_servers.toml` describes its format.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::addresses::Address;
use super::inputs::{Input, Kind, POSITIONAL};
use super::named_paths::PathUse;
use super::proposed::{Findings, Origin, Proposed};
use super::reasons::Doubt;
use crate::clients::{Client, Filled};
use crate::config::{Access, Grant, PROJECT};
use crate::grants::{Grants, HeldSecret, Need, Urgency, Want};
use crate::packages::Source;

static TABLE: LazyLock<BTreeMap<String, KnownServer>> = LazyLock::new(|| {
    toml::from_str(include_str!("known_servers.toml")).expect("a test reads all of it")
});

/// The web, and the ports that development servers take by default. Other ports of this machine may
/// have services that trust whoever connects.
const SITES: [&str; 6] = [
    "public",
    "localhost:3000",
    "localhost:4200",
    "localhost:5173",
    "localhost:8000",
    "localhost:8080",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct KnownServer {
    checked: String,
    pub cannot: Option<String>,
    pub warning: Option<String>,
    pub with: Vec<String>,
    pub browser: bool,
    listens: Vec<String>,
    opens: Vec<String>,
    pub(super) project: Option<Access>,
    pub(super) folder: Option<Access>,
    paths: BTreeMap<String, PathUse>,
    pub(super) unused: Vec<String>,
    secrets: Vec<String>,
    requires: Vec<Vec<String>>,
    pub(super) otherwise: Option<String>,
    doubts: BTreeMap<String, String>,
    addresses: Vec<KnownAddress>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct KnownAddress {
    from: Vec<String>,
    form: Option<String>,
    port_from: Vec<String>,
    url: Option<String>,
    headers: Vec<String>,
}

impl KnownServer {
    pub(crate) fn find(source: &Source) -> Option<&'static Self> {
        TABLE.get(&source.identity()).filter(|_| source.path().is_none())
    }

    /// For `runner add`: what the table has for a guest with these grants, and it lacks.
    pub(crate) fn lacking_in(&'static self, grants: &Grants) -> Findings {
        let inputs = inputs_of(grants);
        let mut findings = Findings::default();
        self.propose_addresses(&inputs, &mut findings);
        self.doubt_inputs(&inputs, &mut findings);
        self.propose_browser(!grants.hosts.is_empty(), &mut findings);
        if let Some(access) = self.project.filter(|_| grants.folders.is_empty()) {
            findings.grant_path(PROJECT.into(), access, Origin::Table);
        }
        let is_lacking = |Proposed { grant, .. }: &Proposed| match grant {
            // Whoever has chosen some hosts for a guest that would like all has answered it.
            Grant::Host(rule) if rule.is_public() => grants.hosts.is_empty(),
            Grant::Host(rule) => !rule.is_within(&grants.hosts),
            Grant::Tcp(rule) => !grants.tcp.contains(rule),
            Grant::Port(rule) => !rule.is_within(&grants.ports),
            Grant::Pages(rule) => !rule.is_within(&grants.pages),
            Grant::Browser(_) => grants.browser.is_none(),
            Grant::SecretHost { name, .. } => grants.held_as(name).is_none(),
            _ => true,
        };
        findings.grants.retain(is_lacking);
        findings
    }

    /// For `runner add`: what only the user can supply.
    pub(crate) fn needs(&self, grants: &Grants) -> Vec<Need> {
        let inputs = inputs_of(grants);
        let want = |name: &String| match name {
            _ if name == POSITIONAL => Want::Argument("VALUE".into()),
            _ if name.starts_with('-') => Want::Argument(name.clone()),
            _ if self.secrets.contains(name) => Want::Secret(name.clone(), None),
            _ => Want::Variable(name.clone()),
        };
        let folder = self.folder.filter(|_| grants.folders.is_empty());
        let folder = folder.map(|access| Want::Folder { writable: access == Access::Write });
        let wants = self.unmet_requirements(&inputs).map(|names| want(&names[0])).chain(folder);
        wants
            .filter_map(|want| Need::new(want, Urgency::Required, "by the runner's table"))
            .collect()
    }

    pub(super) fn path_use(&self, input: &Input) -> Option<PathUse> {
        self.paths.get(&input.name).copied()
    }

    /// That of a word which follows a flag that may take no value.
    pub(super) fn positional_path_use(&self) -> Option<PathUse> {
        self.paths.get(POSITIONAL).copied()
    }

    pub(super) fn is_secret(&self, input: &Input) -> bool {
        self.secrets.contains(&input.name)
    }

    /// Each has the inputs of which any one would do.
    pub(super) fn unmet_requirements(
        &self,
        inputs: &[Input],
    ) -> impl Iterator<Item = &Vec<String>> {
        let is_given = |name: &String| {
            // The first word after a flag that takes no value belongs to no flag.
            let is_it = |input: &Input| {
                input.name == *name || (name == POSITIONAL && input.kind == Kind::Word)
            };
            inputs.iter().any(|input| is_it(input) && input.is_given())
        };
        self.requires.iter().filter(move |names| !names.iter().any(is_given))
    }

    /// A sentence for each secret that it can do without, and has had from the shell until now.
    pub(super) fn left_in_the_shell(&self, inputs: &[Input], client: Client) -> Vec<String> {
        let is_left = |name: &&String| {
            client.passes_on_the_shell()
                && std::env::var_os(name).is_some()
                && inputs.iter().all(|input| input.name != **name)
                && !self.requires.iter().any(|names| names.contains(name))
        };
        let sentence = |name| {
            format!("It no longer gets {name} from your shell, unless you add --env {name}.")
        };
        self.secrets.iter().filter(is_left).map(sentence).collect()
    }

    pub(super) fn doubt_inputs(&'static self, inputs: &[Input], findings: &mut Findings) {
        for (condition, doubt) in &self.doubts {
            let holds = |input: &Input| match condition.split_once('=') {
                Some((name, wanted)) => {
                    let value = input.value.likely().unwrap_or_default();
                    input.name == name && value.eq_ignore_ascii_case(wanted)
                }
                None => input.name == *condition && input.is_given(),
            };
            if inputs.iter().any(holds) {
                findings.doubt(Doubt::Known(doubt));
            }
        }
    }

    /// `has_hosts` says that the user has chosen some.
    pub(super) fn propose_browser(&self, has_hosts: bool, findings: &mut Findings) {
        if !self.browser {
            return;
        }
        if cfg!(windows) {
            findings.doubt(Doubt::Known("the runner starts no browser on Windows"));
        }
        findings.grant(Grant::Browser(true), Origin::Table);
        for site in SITES.iter().filter(|_| !has_hosts) {
            findings.grant(Grant::Host(site.parse().expect("it is a rule")), Origin::Table);
        }
    }

    pub(super) fn propose_addresses(&self, inputs: &[Input], findings: &mut Findings) {
        let ports = self
            .listens
            .iter()
            .map(|port| Grant::Port(port.parse().expect("a test reads all of the table")));
        let pages = self
            .opens
            .iter()
            .map(|host| Grant::Pages(host.parse().expect("a test reads all of the table")));
        ports.chain(pages).for_each(|grant| findings.grant(grant, Origin::Table));
        for known in &self.addresses {
            let (address, origin) = match known.resolve(inputs) {
                Ok(Some(found)) => found,
                Ok(None) => continue,
                Err(doubt) => {
                    findings.doubt(doubt);
                    continue;
                }
            };
            address.propose(origin, findings);
            let Some(host) = address.secret_host() else { continue };
            for name in known.headers.iter().filter(|name| can_be_held(inputs, name)) {
                let grant = Grant::SecretHost { name: name.clone(), host: host.clone() };
                findings.grant(grant, Origin::Table);
            }
        }
    }
}

impl KnownAddress {
    fn resolve(&self, inputs: &[Input]) -> Result<Option<(Address, Origin)>, Doubt> {
        let value_of = |input: &Input| match input.value.likely() {
            Some(value) => Ok(value.to_owned()),
            None => Err(Doubt::FilledByClient(input.title())),
        };
        let port = first_set(inputs, &self.port_from).map(value_of).transpose()?;
        let port = port.and_then(|port| port.trim().parse().ok());
        let Some(input) = first_set(inputs, &self.from) else {
            let address = self.url.as_ref().and_then(|url| Address::parse(url, port));
            return Ok(address.map(|address| (address, Origin::Table)));
        };
        let value = value_of(input)?;
        if value.starts_with("sqlite:") {
            // It names a file, and no host.
            return Ok(None);
        }
        let text = match self.form.as_deref() {
            _ if value.contains("://") => value,
            form => form.unwrap_or("https://{}").replace("{}", &value),
        };
        let address = Address::parse(&text, port).ok_or(Doubt::UnclearAddress(input.title()))?;
        Ok(Some((address, Origin::Entry)))
    }
}

fn first_set<'a>(inputs: &'a [Input], names: &[String]) -> Option<&'a Input> {
    names.iter().find_map(|name| inputs.iter().find(|input| input.name == *name && input.is_set()))
}

/// One that the client fills in may turn out empty, which a server can do without but a header cannot.
fn can_be_held(inputs: &[Input], name: &str) -> bool {
    let is_fit =
        |value: &str| value.len() >= HeldSecret::MIN_LEN && !value.contains(char::is_control);
    inputs.iter().any(|input| input.name == name && input.value.likely().is_some_and(is_fit))
}

fn inputs_of(grants: &Grants) -> Vec<Input> {
    let as_it_is = |text: &str| Filled::Fixed(text.into());
    let variables = grants.env.iter().map(|(name, value)| Input::variable(name, value, as_it_is));
    variables.chain(Input::arguments(&grants.args, as_it_is)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_of_the_table_can_be_used() {
        for (package, server) in &*TABLE {
            let source = Source::parse(package.as_ref()).unwrap().unwrap();
            assert_eq!(source.identity(), *package);
            assert!(!server.checked.is_empty(), "{package}");
            assert!(server.requires.iter().all(|names| !names.is_empty()), "{package}");
            for address in &server.addresses {
                let formed = address.form.iter().map(|form| form.replace("{}", "a"));
                for url in formed.chain(address.url.clone()) {
                    assert!(Address::parse(&url, None).is_some(), "{package}: {url}");
                }
                let is_secret = |name| server.secrets.contains(name);
                assert!(address.headers.iter().all(is_secret), "{package}");
            }
        }
    }
}
