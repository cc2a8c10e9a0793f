//! The settings that a client's entry calls for: its arguments, its variables, and the folders and
//! hosts that those name.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use url::Url;

use crate::clients::{self, Client, Server};
use crate::config::{PROJECT, expand_home, is_too_wide};
use crate::grants::{Target, secret_words};

/// Variables that name certificates to trust.
const CERTIFICATES: [&str; 4] =
    ["CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"];

/// The schemes of databases' addresses, and their usual ports.
const DATABASES: [(&str, u16); 6] = [
    ("mariadb", 3306),
    ("mongodb", 27017),
    ("mysql", 3306),
    ("postgres", 5432),
    ("postgresql", 5432),
    ("redis", 6379),
];

/// Only a file with one of these endings is taken to be written to.
const DATA: [&str; 13] = [
    "csv", "db", "docx", "duckdb", "json", "jsonl", "log", "md", "pptx", "sqlite", "sqlite3",
    "txt", "xlsx",
];

#[derive(Default)]
pub(super) struct Proposal {
    pub settings: Vec<(&'static str, String)>,
    /// Each with whether it is to be written to.
    pub folders: Vec<(String, bool)>,
    /// Variables whose values belong in files of their own.
    pub secrets: Vec<(String, String)>,
    /// The variables that the client's entry need no longer have.
    pub taken: Vec<String>,
    /// The hosts in the addresses that it is given.
    pub hosts: Vec<String>,
    /// Those of them that the runner would send no secret to.
    pub unencrypted: Vec<String>,
    /// Reasons to think that it would not work as it does now. Each follows "since".
    pub doubts: Vec<String>,
    /// The folder that it is started in, if that is always the same.
    base: Option<PathBuf>,
}

/// It prints as the end of the sentence "it stays, since ...".
#[derive(Debug, thiserror::Error)]
pub(super) enum Unknown {
    #[error("the client fills in one of its arguments, and what that needs cannot be told")]
    Argument,
    #[error("its variables come from an envFile; put them under `env`, or use `runner add`")]
    EnvFile,
    #[error("{0} gives it a registry of its own; set that where you run `runner add` for it")]
    Registry(String),
}

impl Proposal {
    /// `args` are the server's own.
    pub(super) fn new(client: Client, server: &Server, args: &[String]) -> Result<Self, Unknown> {
        let cwd =
            server.entry["cwd"].as_str().or(server.project()).map(|it| expand_home(it.as_ref()));
        let mut proposal =
            Self { base: cwd.filter(|folder| folder.is_absolute()), ..Self::default() };
        if !server.entry["envFile"].is_null() {
            return Err(Unknown::EnvFile);
        }
        for argument in args {
            let argument = filled_in(client, argument).ok_or(Unknown::Argument)?;
            let (flag, value) = match argument.split_once('=') {
                Some((flag, value)) if flag.starts_with('-') => (format!("{flag}="), value),
                _ => (String::new(), &*argument),
            };
            let value = proposal.examine(value, true);
            proposal.settings.push(("arg", flag + &value));
        }
        for (name, value) in server.entry["env"].as_object().into_iter().flatten() {
            if names_a_registry(name) {
                return Err(Unknown::Registry(name.clone()));
            }
            match value {
                Value::Null => {}
                Value::String(text) => proposal.add_variable(client, name, text),
                other => proposal.add_variable(client, name, &other.to_string()),
            }
        }
        let passed =
            server.entry["env_vars"].as_array().into_iter().flatten().filter_map(Value::as_str);
        passed.for_each(|name| proposal.pass_on(name));
        // Outside the sandbox it has the machine's time zone.
        if server.entry["env"]["TZ"].is_null()
            && let Ok(zone) = iana_time_zone::get_timezone()
            && !zone.ends_with("UTC")
        {
            proposal.settings.push(("env", format!("TZ={zone}")));
        }
        Ok(proposal)
    }

    fn add_variable(&mut self, client: Client, name: &str, value: &str) {
        let Some(value) = filled_in(client, value).filter(|_| !clients::is_for_the_runner(name))
        else {
            return self.pass_on(name);
        };
        self.taken.push(name.into());
        if CERTIFICATES.contains(&name) {
            return self.settings.push(("ca-file", value));
        }
        let is_secret = !secret_words::in_variable(name, &value).is_empty();
        let value = self.examine(&value, !is_secret);
        if is_secret && !value.is_empty() && !value.contains(PROJECT) {
            self.secrets.push((name.into(), value));
        } else {
            self.settings.push(("env", format!("{name}={value}")));
        }
    }

    /// For a variable that stays in the client's entry.
    fn pass_on(&mut self, name: &str) {
        if !clients::is_for_the_runner(name) {
            self.settings.push(("env", name.into()));
        } else if name.to_uppercase().ends_with("_PROXY") {
            self.settings.push(("proxy", "env".into()));
        }
    }

    /// Notes the host or the folder that `value` names. Returns it as the guest must be given it.
    fn examine(&mut self, value: &str, may_write: bool) -> String {
        if let Some(address) = Url::parse(value).ok().filter(Url::has_host) {
            self.add_address(&address);
            return value.into();
        }
        let is_relative = value == "." || value.starts_with("./") || value.starts_with("../");
        let path = match &self.base {
            Some(base) if is_relative => base.join(value).components().collect(),
            None if is_relative => {
                let here = format!("{PROJECT}/{}", value.trim_start_matches("./"));
                return self.examine(if value == "." { PROJECT } else { &here }, may_write);
            }
            // Whether it will be a file or a folder is not known, so all of the project is granted.
            _ if value.starts_with(PROJECT) => {
                self.add_folder(PROJECT.into(), may_write);
                return value.into();
            }
            _ => expand_home(value.as_ref()),
        };
        if path.is_absolute() && self.add_path(&path, may_write) {
            return path.to_string_lossy().into();
        }
        value.into()
    }

    fn add_address(&mut self, address: &Url) {
        let (host, scheme) = (address.host_str().unwrap_or_default(), address.scheme());
        let database = DATABASES.iter().find(|(name, _)| scheme.split('+').next() == Some(name));
        let port = address.port_or_known_default().or(database.map(|(_, port)| *port));
        let Some(target) = port.and_then(|port| Target::new(host, port)) else { return };
        if database.is_some() {
            let wants_tls = |(key, value): (&str, &str)| {
                ["ssl", "sslmode", "tls"].contains(&key)
                    && !["0", "disable", "false"].contains(&value)
            };
            if address.query_pairs().any(|(key, value)| wants_tls((&key, &value))) {
                self.doubts
                    .push("it needs TLS to its database, which the sandbox does not have".into());
            }
            self.settings.push(("allow-tcp", target.to_string()));
        } else if ["http", "https"].contains(&scheme) {
            let host =
                if address.port().is_some() { target.to_string() } else { target.host.to_string() };
            self.unencrypted
                .extend((scheme == "http" && !target.is_loopback()).then(|| host.clone()));
            if !self.hosts.contains(&host) {
                self.hosts.push(host);
            }
        }
    }

    /// Returns whether it is a path on this machine. A file is granted with its folder, in which servers
    /// often keep more, unless that is hidden or is the home folder.
    fn add_path(&mut self, path: &Path, may_write: bool) -> bool {
        let is_wide = |folder| fs::canonicalize(folder).is_ok_and(|folder| is_too_wide(&folder));
        if path.is_dir() {
            let is_doubtful = may_write && is_wide(path);
            if is_doubtful {
                self.doubts.push(format!(
                    "it could only read {}, which is all of your home folder",
                    path.display()
                ));
            }
            self.add_folder(path.to_string_lossy().into(), may_write && !is_doubtful);
            return true;
        }
        // Text such as `/api` is no file that has yet to be made.
        let Some(folder) = path.parent().filter(|it| it.is_dir() && it.parent().is_some()) else {
            return false;
        };
        let is_data = path.extension().is_some_and(|it| DATA.iter().any(|data| it == *data))
            && !secret_words::is_variable_name(
                &path.file_name().unwrap_or_default().to_string_lossy(),
            );
        let is_hidden =
            folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_written = may_write && is_data;
        if !is_wide(folder) && !is_hidden {
            self.add_folder(folder.to_string_lossy().into(), is_written);
        } else if is_written || path.is_file() {
            self.add_folder(path.to_string_lossy().into(), is_written);
        } else {
            self.doubts.push(format!("it names {}, which is not there", path.display()));
        }
        true
    }

    fn add_folder(&mut self, folder: String, is_written: bool) {
        match self.folders.iter_mut().find(|(known, _)| *known == folder) {
            Some((_, known)) => *known |= is_written,
            None => self.folders.push((folder, is_written)),
        }
    }
}

/// The runner would fetch without it, and so could get somebody else's package of the same name.
fn names_a_registry(variable: &str) -> bool {
    let name = variable.to_uppercase();
    let words = ["CONFIG_FILE", "FIND_LINKS", "INDEX", "REGISTRY", "USERCONFIG"];
    ["NPM_CONFIG_", "PIP_", "UV_"].iter().any(|prefix| name.starts_with(prefix))
        && words.iter().any(|word| name.contains(word))
}

/// `text` with the project and the home folder as the runner has them. `None` if the client puts
/// anything else into it.
fn filled_in(client: Client, text: &str) -> Option<String> {
    if !client.fills_in(text) {
        return Some(text.into());
    }
    let home = std::env::home_dir()?.to_string_lossy().into_owned();
    let names = ["${userHome}", "${env:HOME}", "${HOME}", "$HOME/"];
    let with_home = |text: String, name: &&str| {
        text.replace(name, &(home.clone() + if name.ends_with('/') { "/" } else { "" }))
    };
    let text = names.iter().fold(text.to_owned(), with_home);
    let is_whole = !client.fills_in(&text.replace("${workspaceFolder}", ""));
    is_whole.then(|| text.replace("${workspaceFolder}", PROJECT))
}
