//! Every setting that a guest has. Flags, `runner.toml` and its schema are all made from this table.

use std::path::PathBuf;

use super::error::{BadValue, Error};
use super::grant::{Access, Grant};
use super::setting::{
    Limit, Setting, parse_bytes, parse_count, parse_isolation, parse_pipe, parse_requirement,
    parse_sha256, parse_switch,
};
use crate::recording::MAX_JOURNAL;
use crate::units::{Size, parse_duration};

/// One setting: `--NAME VALUE` as a flag, and `NAME = VALUE` in the file.
pub(crate) struct Key {
    pub name: &'static str,
    pub value_name: &'static str,
    pub kind: Kind,
    pub group: Group,
    /// What it stands under in `--help`.
    pub heading: &'static str,
    pub help: &'static str,
    parse: fn(&str) -> Result<Setting, BadValue>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// Each use adds a value. For what is not a list, the last use wins.
    List,
    /// A list whose flag needs no value, and is then `any`. In the file a port needs no quotes.
    Ports,
    Text,
    Number,
    /// A number of bytes, or text with a unit.
    Size,
    /// As a flag it needs no value, and is then `on`. In the file it is `true` or `false`.
    Flag,
}

impl Kind {
    pub(crate) fn is_list(self) -> bool {
        matches!(self, Self::List | Self::Ports)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Group {
    Grants,
    /// Limits on an instance, which the lab applies too.
    Limits,
    /// How calls are served, which is nothing to the lab.
    Serving,
}

/// One use of a key.
#[derive(Clone)]
pub(crate) struct Entry {
    pub key: &'static Key,
    pub value: String,
    /// What its paths are relative to.
    pub base: PathBuf,
    /// Where it was written, to begin an error with.
    pub origin: String,
}

impl Entry {
    /// As if it were a flag. Panics if there is no such key.
    pub(crate) fn flag(key: &str, value: String) -> Self {
        let key = KEYS.iter().find(|known| known.name == key).expect("it is in the table");
        Self { key, value, base: PathBuf::new(), origin: format!("--{}", key.name) }
    }

    /// It is parsed only when it is used, so that a mistake stops no other guest, and can be revoked.
    pub(crate) fn setting(&self) -> Result<Setting, Error> {
        (self.key.parse)(&self.value)
            .map_err(|problem| Error::Setting { place: self.origin.clone(), problem })
    }
}

const GRANTS: &str = "Grants, for each guest";
const RUNS: &str = "What each guest runs";
const REMOTE: &str = "For each remote server";
const TOOLS: &str = "Tools, for each guest";
const LIMITS: &str = "Limits, for each guest";
const RECORDS: &str = "Records, for each guest";

pub(crate) const KEYS: &[Key] = &[
    Key {
        name: "dir",
        value_name: "HOST[::GUEST]",
        kind: Kind::List,
        group: Group::Grants,
        heading: GRANTS,
        help: "A folder or a file to read. The guest finds it at the same absolute path, or at GUEST",
        parse: |text| Ok(Grant::parse_path(text, Access::Read).into()),
    },
    Key {
        name: "dir-rw",
        value_name: "HOST[::GUEST]",
        kind: Kind::List,
        group: Group::Grants,
        heading: GRANTS,
        help: "A folder or a file to read and write",
        parse: |text| Ok(Grant::parse_path(text, Access::Write).into()),
    },
    Key {
        name: "deny-path",
        value_name: "PATTERN",
        kind: Kind::List,
        group: Group::Grants,
        heading: GRANTS,
        help: "Hide what matches within its folders, such as .env, '*.pem' or ~/notes/private",
        parse: |text| Ok(Setting::DenyPath(text.into())),
    },
    Key {
        name: "env",
        value_name: "NAME[=VALUE]",
        kind: Kind::List,
        group: Group::Grants,
        heading: GRANTS,
        help: "An environment variable. With no VALUE it is the runner's own, and is masked in logs",
        parse: |text| Ok(Grant::parse_variable(text).into()),
    },
    Key {
        name: "secret-file",
        value_name: "NAME=FILE",
        kind: Kind::List,
        group: Group::Grants,
        heading: GRANTS,
        help: "An environment variable that is read from a file, and is masked in logs",
        parse: |text| Ok(Grant::parse_secret_file(text)?.into()),
    },
    Key {
        name: "secret-host",
        value_name: "NAME=HOST[:PORT]",
        kind: Kind::List,
        group: Group::Grants,
        heading: GRANTS,
        help: "Give the guest only a stand-in for this variable, and put the real value into its requests' headers for HOST",
        parse: |text| Ok(Grant::parse_secret_host(text)?.into()),
    },
    Key {
        name: "arg",
        value_name: "TEXT",
        kind: Kind::List,
        group: Group::Grants,
        heading: RUNS,
        help: "A command-line argument for the guest",
        parse: |text| Ok(Grant::Argument(text.into()).into()),
    },
    Key {
        name: "bin",
        value_name: "NAME",
        kind: Kind::Text,
        group: Group::Grants,
        heading: RUNS,
        help: "Which of a package's executables to run [default: the one that npx or uvx would]",
        parse: |text| Ok(Setting::Bin(text.into())),
    },
    Key {
        name: "with",
        value_name: "REQUIREMENT",
        kind: Kind::List,
        group: Group::Grants,
        heading: RUNS,
        help: "A further package, or a limit on a version, for a pypi: guest, as with uvx",
        parse: parse_requirement,
    },
    Key {
        name: "in-place",
        value_name: "on|off",
        kind: Kind::Text,
        group: Group::Grants,
        heading: RUNS,
        help: "Run a local package or script at its own path, within a folder that is granted [default: off]",
        parse: |text| Ok(Setting::InPlace(parse_switch(text)?)),
    },
    Key {
        name: "allow-host",
        value_name: "HOST[:PORT]",
        kind: Kind::List,
        group: Group::Grants,
        heading: GRANTS,
        help: "Allow HTTP and HTTPS to a name, *.DOMAIN, an address, or `public` for any public one",
        parse: |text| Ok(Grant::Host(text.parse()?).into()),
    },
    Key {
        name: "allow-tcp",
        value_name: "HOST:PORT",
        kind: Kind::List,
        group: Group::Grants,
        heading: GRANTS,
        help: "Allow TCP connections, with or without TLS, to this or to *.DOMAIN:PORT, as for a database",
        parse: |text| Ok(Grant::parse_tcp(text)?.into()),
    },
    Key {
        name: "allow-listen",
        value_name: "PORT",
        kind: Kind::Ports,
        group: Group::Grants,
        heading: GRANTS,
        help: "Let it accept connections from this machine alone, on this port or on `any`, as for signing in",
        parse: |text| Ok(Grant::parse_port(text)?.into()),
    },
    Key {
        name: "allow-open",
        value_name: "HOST[:PORT]",
        kind: Kind::List,
        group: Group::Grants,
        heading: GRANTS,
        help: "Let it have https pages of this host opened in your browser",
        parse: |text| Ok(Grant::Pages(text.parse()?).into()),
    },
    Key {
        name: "header",
        value_name: "NAME: VALUE",
        kind: Kind::List,
        group: Group::Grants,
        heading: REMOTE,
        help: "A header for a remote server. VALUE may name a variable, as ${var:NAME}",
        parse: |text| Ok(Grant::Header(text.parse()?).into()),
    },
    Key {
        name: "oauth-client-id",
        value_name: "ID",
        kind: Kind::Text,
        group: Group::Grants,
        heading: REMOTE,
        help: "The client to sign in to a remote server as; its secret is the variable OAUTH_CLIENT_SECRET [default: one that the runner registers]",
        parse: |text| Ok(Setting::OauthClientId(text.trim().into())),
    },
    Key {
        name: "oauth-scope",
        value_name: "SCOPE",
        kind: Kind::List,
        group: Group::Grants,
        heading: REMOTE,
        help: "What to ask for in signing in to a remote server [default: what the server says it needs]",
        parse: |text| Ok(Setting::OauthScope(text.trim().into())),
    },
    Key {
        name: "browser",
        value_name: "on|off",
        kind: Kind::Flag,
        group: Group::Grants,
        heading: GRANTS,
        help: "Let it drive your Chrome, Chromium or Edge, with a profile of its own and only its granted hosts",
        parse: |text| Ok(Grant::Browser(text.is_empty() || parse_switch(text)?).into()),
    },
    Key {
        name: "browser-program",
        value_name: "FILE",
        kind: Kind::Text,
        group: Group::Grants,
        heading: GRANTS,
        help: "The browser to start [default: the first that is installed]",
        parse: |text| Ok(Setting::BrowserProgram(text.into())),
    },
    Key {
        name: "proxy",
        value_name: "URL|env|off",
        kind: Kind::Text,
        group: Group::Grants,
        heading: GRANTS,
        help: "Send its HTTP requests by way of this proxy, or the one in HTTPS_PROXY and its like [default: off]",
        parse: |text| Ok(Grant::parse_proxy(text)?.into()),
    },
    Key {
        name: "ca-file",
        value_name: "FILE",
        kind: Kind::List,
        group: Group::Grants,
        heading: GRANTS,
        help: "Certificates to trust, in PEM or DER, besides the system's",
        parse: |text| Ok(Grant::Certificates(text.into()).into()),
    },
    Key {
        name: "allow-tool",
        value_name: "PATTERN",
        kind: Kind::List,
        group: Group::Grants,
        heading: TOOLS,
        help: "Publish only the tools that match one of these, with or without their prefix",
        parse: |text| Ok(Setting::AllowTool(text.parse()?)),
    },
    Key {
        name: "deny-tool",
        value_name: "PATTERN",
        kind: Kind::List,
        group: Group::Grants,
        heading: TOOLS,
        help: "Never publish the tools that match",
        parse: |text| Ok(Setting::DenyTool(text.parse()?)),
    },
    Key {
        name: "ask-tool",
        value_name: "PATTERN",
        kind: Kind::List,
        group: Group::Grants,
        heading: TOOLS,
        help: "Hold a call to a tool that matches until the user accepts it in the client",
        parse: |text| Ok(Setting::AskTool(text.parse()?)),
    },
    Key {
        name: "ask-writes",
        value_name: "on|off",
        kind: Kind::Flag,
        group: Group::Grants,
        heading: TOOLS,
        help: "Ask likewise for every tool that is not marked read-only",
        parse: |text| Ok(Setting::AskWrites(text.is_empty() || parse_switch(text)?)),
    },
    Key {
        name: "hide-writes",
        value_name: "on|off",
        kind: Kind::Flag,
        group: Group::Grants,
        heading: TOOLS,
        help: "Publish only the tools that are marked read-only",
        parse: |text| Ok(Setting::HideWrites(text.is_empty() || parse_switch(text)?)),
    },
    Key {
        name: "sha256",
        value_name: "HEX",
        kind: Kind::Text,
        group: Group::Grants,
        heading: RUNS,
        help: "Run the guest only if its file has this hash",
        parse: parse_sha256,
    },
    Key {
        name: "memory",
        value_name: "SIZE",
        kind: Kind::Size,
        group: Group::Limits,
        heading: LIMITS,
        help: "Memory for each instance [default: 256MiB, or 1GiB with a browser]",
        parse: |text| Ok(Limit::Memory(text.parse::<Size>()?.as_usize()).into()),
    },
    Key {
        name: "data-quota",
        value_name: "SIZE",
        kind: Kind::Size,
        group: Group::Limits,
        heading: LIMITS,
        help: "The most that a package may keep in its private folders [default: 1GiB]",
        parse: |text| Ok(Limit::DataQuota(parse_bytes(text)?).into()),
    },
    Key {
        name: "max-http-body",
        value_name: "SIZE",
        kind: Kind::Size,
        group: Group::Limits,
        heading: LIMITS,
        help: "The longest body of an HTTP request or response [default: 64MiB]",
        parse: |text| Ok(Limit::MaxHttpBody(parse_bytes(text)?).into()),
    },
    Key {
        name: "timeout",
        value_name: "TIME",
        kind: Kind::Text,
        group: Group::Serving,
        heading: LIMITS,
        help: "Fail a call that gives no answer or progress for this long [default: 55s, or 2min with a browser]",
        parse: |text| Ok(Limit::Timeout(parse_duration(text)?).into()),
    },
    Key {
        name: "max-time",
        value_name: "TIME",
        kind: Kind::Text,
        group: Group::Serving,
        heading: LIMITS,
        help: "Fail a call after this long, whatever its progress [default: 10min]",
        parse: |text| Ok(Limit::MaxTime(parse_duration(text)?).into()),
    },
    Key {
        name: "answer-timeout",
        value_name: "TIME",
        kind: Kind::Text,
        group: Group::Serving,
        heading: LIMITS,
        help: "How long the client has to answer a guest's question, and you to sign in [default: 10min]",
        parse: |text| Ok(Limit::AnswerTimeout(parse_duration(text)?).into()),
    },
    Key {
        name: "max-message",
        value_name: "SIZE",
        kind: Kind::Size,
        group: Group::Serving,
        heading: LIMITS,
        help: "The longest message that a guest may send [default: 2GiB]",
        parse: |text| Ok(Limit::MaxMessage(parse_bytes(text)?).into()),
    },
    Key {
        name: "max-queued",
        value_name: "COUNT",
        kind: Kind::Number,
        group: Group::Serving,
        heading: LIMITS,
        help: "How many calls may wait for a guest before it is busy [default: 1024]",
        parse: |text| Ok(Limit::MaxQueued(parse_count(text, 4096)?).into()),
    },
    Key {
        name: "pipe",
        value_name: "PROFILE",
        kind: Kind::Size,
        group: Group::Serving,
        heading: LIMITS,
        help: "Capacity of its streams: linux (64 KiB), macos (16 KiB), windows (4 KiB), sync (0) or a size [default: linux]",
        parse: |text| Ok(Limit::Pipe(parse_pipe(text)?).into()),
    },
    Key {
        name: "instances",
        value_name: "COUNT",
        kind: Kind::Number,
        group: Group::Serving,
        heading: LIMITS,
        help: "Start up to this many instances as calls wait; for guests that keep no state [default: 1]",
        parse: |text| Ok(Limit::Instances(parse_count(text, 64)?).into()),
    },
    Key {
        name: "concurrency",
        value_name: "COUNT",
        kind: Kind::Number,
        group: Group::Serving,
        heading: LIMITS,
        help: "Calls in flight on each instance; for async guests [default: 1, or up to 8 while a package waits, or 16 for an MCP App or a remote server]",
        parse: |text| Ok(Limit::Concurrency(parse_count(text, 256)?).into()),
    },
    Key {
        name: "isolation",
        value_name: "shared|call",
        kind: Kind::Text,
        group: Group::Serving,
        heading: LIMITS,
        help: "`call` gives every call a fresh instance [default: shared]",
        parse: parse_isolation,
    },
    Key {
        name: "idle-timeout",
        value_name: "TIME",
        kind: Kind::Text,
        group: Group::Serving,
        heading: LIMITS,
        help: "Stop an instance that has had no call for this long, or `off` [default: off]",
        parse: |text| {
            let time = (text != "off").then(|| parse_duration(text)).transpose()?;
            Ok(Limit::IdleTimeout(time).into())
        },
    },
    Key {
        name: "history",
        value_name: "on|off",
        kind: Kind::Text,
        group: Group::Serving,
        heading: RECORDS,
        help: "Whether its calls go into the history, for `runner log` [default: on]",
        parse: |text| Ok(Setting::History(parse_switch(text)?)),
    },
    Key {
        name: "record",
        value_name: "DIR",
        kind: Kind::Text,
        group: Group::Serving,
        heading: RECORDS,
        help: "Record each instance in this folder, with all of its data, for `runner replay`",
        parse: |text| Ok(Setting::Record(text.into())),
    },
    Key {
        name: "record-keep",
        value_name: "all|failed",
        kind: Kind::Text,
        group: Group::Serving,
        heading: RECORDS,
        help: "Keep every recording, or only those in which a call failed [default: all]",
        parse: |text| match text {
            "all" | "failed" => Ok(Setting::RecordsOnlyFailed(text == "failed")),
            _ => Err(BadValue::Expected("all or failed")),
        },
    },
    Key {
        name: "record-limit",
        value_name: "SIZE",
        kind: Kind::Size,
        group: Group::Serving,
        heading: RECORDS,
        help: "Where a recording is cut, before it is compressed [default: 256MiB]",
        parse: |text| match parse_bytes(text)? {
            limit @ ..=MAX_JOURNAL => Ok(Setting::RecordLimit(limit)),
            _ => Err(BadValue::Expected("at most 512MiB")),
        },
    },
    Key {
        name: "pin-tools",
        value_name: "on|off",
        kind: Kind::Text,
        group: Group::Serving,
        heading: TOOLS,
        help: "Whether clients are shown its tools only as runner.lock describes them [default: on]",
        parse: |text| Ok(Setting::PinTools(parse_switch(text)?)),
    },
];

/// Whether a flag of this name is a setting of a guest.
pub(crate) fn is_key(name: &str) -> bool {
    KEYS.iter().any(|key| key.name == name)
}

/// A hint to follow an error about `unknown`: the likeliest of `known`, or else all of them.
pub(crate) fn suggest<'a>(unknown: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    let scored =
        known.clone().map(|name| (strsim::jaro_winkler(&unknown.to_lowercase(), name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score > 0.8) {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None => format!("expected one of: {}", known.collect::<Vec<_>>().join(", ")),
    }
}
