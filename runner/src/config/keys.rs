//! Every setting that a guest has. Flags, `runner.toml` and its schema are all made from this table.

use std::path::PathBuf;

use super::Assumptions;
use super::draft::{Draft, Outcome, count, parse_pipe};
use super::error::{BadValue, Error};
use super::paths::Named;
use crate::units::{Size, parse_duration};

/// One setting: `--NAME VALUE` as a flag, and `NAME = VALUE` in the file.
pub(super) struct Key {
    pub name: &'static str,
    pub value_name: &'static str,
    pub kind: Kind,
    pub group: Group,
    pub help: &'static str,
    pub apply: fn(&mut Draft, &str) -> Outcome,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Each use adds a value. For the other kinds, the last use wins.
    List,
    Text,
    Number,
    /// A number of bytes, or text with a unit.
    Size,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Group {
    Grants,
    /// Limits on an instance, which the lab applies too.
    Limits,
    /// How calls are served, which is nothing to the lab.
    Serving,
}

/// One use of a key.
#[derive(Clone)]
pub(super) struct Entry {
    pub key: &'static Key,
    pub value: String,
    /// What its paths are relative to.
    pub base: PathBuf,
    /// Where it was written, to begin an error with.
    pub origin: String,
}

impl Entry {
    /// As if it were a flag. Panics if there is no such key.
    pub(super) fn flag(key: &str, value: String) -> Self {
        let key = KEYS.iter().find(|known| known.name == key).expect("it is in the table");
        Self { key, value, base: PathBuf::new(), origin: format!("--{}", key.name) }
    }
}

/// Applies `entries` in order, over the defaults.
pub(super) fn apply_all<'a>(
    guest: &Named,
    entries: impl Iterator<Item = &'a Entry>,
    assumptions: &Assumptions,
) -> Result<Draft, Error> {
    let mut draft = Draft::new(guest, assumptions);
    for Entry { key, value, base, origin } in entries {
        draft.base.clone_from(base);
        draft.origin.clone_from(origin);
        (key.apply)(&mut draft, value)
            .map_err(|problem| Error::Setting { place: origin.clone(), problem })?;
    }
    draft.settle_folders();
    draft.respell_paths();
    draft.hold_secrets()?;
    if draft.spec.policy.isolates_calls && draft.spec.policy.concurrency > 1 {
        return Err(Error::IsolatedAndConcurrent(guest.name.clone()));
    }
    Ok(draft)
}

pub(super) const KEYS: &[Key] = &[
    Key {
        name: "dir",
        value_name: "HOST[::GUEST]",
        kind: Kind::List,
        group: Group::Grants,
        help: "A folder or a file to read. The guest finds it at the same absolute path, or at GUEST",
        apply: |draft, text| draft.add_folder(text, false),
    },
    Key {
        name: "dir-rw",
        value_name: "HOST[::GUEST]",
        kind: Kind::List,
        group: Group::Grants,
        help: "A folder or a file to read and write",
        apply: |draft, text| draft.add_folder(text, true),
    },
    Key {
        name: "deny-path",
        value_name: "PATTERN",
        kind: Kind::List,
        group: Group::Grants,
        help: "Hide what matches within its folders, such as .env, '*.pem' or ~/notes/private",
        apply: Draft::deny_path,
    },
    Key {
        name: "env",
        value_name: "NAME[=VALUE]",
        kind: Kind::List,
        group: Group::Grants,
        help: "An environment variable. With no VALUE it is the runner's own, and is masked in logs",
        apply: Draft::add_variable,
    },
    Key {
        name: "secret-file",
        value_name: "NAME=FILE",
        kind: Kind::List,
        group: Group::Grants,
        help: "An environment variable that is read from a file, and is masked in logs",
        apply: Draft::add_secret_file,
    },
    Key {
        name: "secret-host",
        value_name: "NAME=HOST[:PORT]",
        kind: Kind::List,
        group: Group::Grants,
        help: "Give the guest only a stand-in for this variable, and put the real value into its requests' headers for HOST",
        apply: Draft::add_secret_host,
    },
    Key {
        name: "arg",
        value_name: "TEXT",
        kind: Kind::List,
        group: Group::Grants,
        help: "A command-line argument for the guest",
        apply: |draft, text| {
            let argument = draft.with_project(text)?;
            draft.grants.args.extend(argument);
            Ok(())
        },
    },
    Key {
        name: "bin",
        value_name: "NAME",
        kind: Kind::Text,
        group: Group::Grants,
        help: "Which of a package's executables to run [default: the one that npx or uvx would]",
        apply: Draft::set_bin,
    },
    Key {
        name: "with",
        value_name: "REQUIREMENT",
        kind: Kind::List,
        group: Group::Grants,
        help: "A further package, or a limit on a version, for a pypi: guest, as with uvx",
        apply: Draft::add_requirement,
    },
    Key {
        name: "allow-host",
        value_name: "HOST[:PORT]",
        kind: Kind::List,
        group: Group::Grants,
        help: "Allow HTTP and HTTPS to a name, *.DOMAIN, an address, or `public` for any public one",
        apply: |draft, text| {
            draft.grants.hosts.push(text.parse()?);
            Ok(())
        },
    },
    Key {
        name: "allow-tcp",
        value_name: "HOST:PORT",
        kind: Kind::List,
        group: Group::Grants,
        help: "Allow TCP connections to exactly this, such as a database",
        apply: |draft, text| {
            let expected = BadValue::Expected("one host and its port, such as localhost:5432");
            draft.grants.tcp.push(text.parse().map_err(|_| expected)?);
            Ok(())
        },
    },
    Key {
        name: "proxy",
        value_name: "URL|env|off",
        kind: Kind::Text,
        group: Group::Grants,
        help: "Send its HTTP requests by way of this proxy, or the one in HTTPS_PROXY and its like [default: off]",
        apply: Draft::set_proxy,
    },
    Key {
        name: "ca-file",
        value_name: "FILE",
        kind: Kind::List,
        group: Group::Grants,
        help: "Certificates to trust, in PEM or DER, besides the system's",
        apply: Draft::add_authorities,
    },
    Key {
        name: "allow-tool",
        value_name: "PATTERN",
        kind: Kind::List,
        group: Group::Grants,
        help: "Publish only the tools that match one of these, by their own names",
        apply: |draft, text| {
            draft.spec.tools.allow.get_or_insert_default().push(text.parse()?);
            Ok(())
        },
    },
    Key {
        name: "deny-tool",
        value_name: "PATTERN",
        kind: Kind::List,
        group: Group::Grants,
        help: "Never publish the tools that match",
        apply: |draft, text| {
            draft.spec.tools.deny.push(text.parse()?);
            Ok(())
        },
    },
    Key {
        name: "sha256",
        value_name: "HEX",
        kind: Kind::Text,
        group: Group::Grants,
        help: "Run the guest only if its file has this hash",
        apply: Draft::set_pin,
    },
    Key {
        name: "memory",
        value_name: "SIZE",
        kind: Kind::Size,
        group: Group::Limits,
        help: "Memory for each instance [default: 256MiB]",
        apply: |draft, text| set(&mut draft.spec.sandbox.memory, text.parse().map(Size::as_usize)),
    },
    Key {
        name: "data-quota",
        value_name: "SIZE",
        kind: Kind::Size,
        group: Group::Limits,
        help: "The most that a package may keep in its private folders [default: 1GiB]",
        apply: |draft, text| set(&mut draft.spec.sandbox.data_quota, bytes(text)),
    },
    Key {
        name: "max-http-body",
        value_name: "SIZE",
        kind: Kind::Size,
        group: Group::Limits,
        help: "The longest body of an HTTP request or response [default: 64MiB]",
        apply: |draft, text| set(&mut draft.spec.sandbox.max_http_body, bytes(text)),
    },
    Key {
        name: "timeout",
        value_name: "TIME",
        kind: Kind::Text,
        group: Group::Serving,
        help: "Fail a call that gives no answer or progress for this long [default: 55s]",
        apply: |draft, text| set(&mut draft.spec.policy.timeout, parse_duration(text)),
    },
    Key {
        name: "max-time",
        value_name: "TIME",
        kind: Kind::Text,
        group: Group::Serving,
        help: "Fail a call after this long, whatever its progress [default: 10min]",
        apply: |draft, text| set(&mut draft.spec.policy.max_time, parse_duration(text)),
    },
    Key {
        name: "answer-timeout",
        value_name: "TIME",
        kind: Kind::Text,
        group: Group::Serving,
        help: "How long the client has to answer a guest's question [default: 10min]",
        apply: |draft, text| set(&mut draft.spec.policy.answer_timeout, parse_duration(text)),
    },
    Key {
        name: "max-message",
        value_name: "SIZE",
        kind: Kind::Size,
        group: Group::Serving,
        help: "The longest message that a guest may send [default: 2GiB]",
        apply: |draft, text| set(&mut draft.spec.max_message, bytes(text)),
    },
    Key {
        name: "max-queued",
        value_name: "COUNT",
        kind: Kind::Number,
        group: Group::Serving,
        help: "How many calls may wait for a guest before it is busy [default: 1024]",
        apply: |draft, text| set(&mut draft.spec.policy.max_queued, count(text, 4096)),
    },
    Key {
        name: "pipe",
        value_name: "PROFILE",
        kind: Kind::Size,
        group: Group::Serving,
        help: "Capacity of its streams: linux (64 KiB), macos (16 KiB), windows (4 KiB), sync (0) or a size [default: linux]",
        apply: |draft, text| {
            set(&mut draft.spec.sandbox.pipes, parse_pipe(text).map(|capacity| [capacity; 3]))
        },
    },
    Key {
        name: "instances",
        value_name: "COUNT",
        kind: Kind::Number,
        group: Group::Serving,
        help: "Start up to this many instances as calls wait; for guests that keep no state [default: 1]",
        apply: |draft, text| set(&mut draft.spec.policy.instances, count(text, 64)),
    },
    Key {
        name: "concurrency",
        value_name: "COUNT",
        kind: Kind::Number,
        group: Group::Serving,
        help: "Calls in flight on each instance; for async guests [default: 1, or up to 8 while a package waits, or 16 for an MCP App]",
        apply: |draft, text| {
            let (policy, count) = (&mut draft.spec.policy, count(text, 256)?);
            (policy.concurrency, policy.app_concurrency) = (count, count);
            policy.overlap = 1;
            Ok(())
        },
    },
    Key {
        name: "isolation",
        value_name: "shared|call",
        kind: Kind::Text,
        group: Group::Serving,
        help: "`call` gives every call a fresh instance [default: shared]",
        apply: Draft::set_isolation,
    },
    Key {
        name: "idle-timeout",
        value_name: "TIME",
        kind: Kind::Text,
        group: Group::Serving,
        help: "Stop an instance that has had no call for this long, or `off` [default: off]",
        apply: |draft, text| {
            let time = (text != "off").then(|| parse_duration(text)).transpose();
            set(&mut draft.spec.policy.idle_timeout, time)
        },
    },
    Key {
        name: "history",
        value_name: "on|off",
        kind: Kind::Text,
        group: Group::Serving,
        help: "Whether its calls are recorded for `runner log` [default: on]",
        apply: |draft, text| set(&mut draft.spec.is_recorded, is_on(text)),
    },
    Key {
        name: "pin-tools",
        value_name: "on|off",
        kind: Kind::Text,
        group: Group::Serving,
        help: "Whether clients are shown its tools only as runner.lock describes them [default: on]",
        apply: |draft, text| set(&mut draft.pins_tools, is_on(text)),
    },
];

/// Whether a flag of this name is a setting of a guest.
pub(crate) fn is_key(name: &str) -> bool {
    KEYS.iter().any(|key| key.name == name)
}

/// A hint to follow an error about `unknown`: the likeliest of `known`, or else all of them.
pub(super) fn suggest<'a>(unknown: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    let scored =
        known.clone().map(|name| (strsim::jaro_winkler(&unknown.to_lowercase(), name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score > 0.8) {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None => format!("expected one of: {}", known.collect::<Vec<_>>().join(", ")),
    }
}

fn set<T>(setting: &mut T, parsed: Result<T, impl Into<BadValue>>) -> Outcome {
    *setting = parsed.map_err(Into::into)?;
    Ok(())
}

fn bytes(text: &str) -> Result<u64, BadValue> {
    Ok(text.parse::<Size>()?.0)
}

fn is_on(text: &str) -> Result<bool, BadValue> {
    match text {
        "on" => Ok(true),
        "off" => Ok(false),
        _ => Err(BadValue::Expected("on or off")),
    }
}
