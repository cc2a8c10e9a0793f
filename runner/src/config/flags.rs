//! Guests' settings on the command line, where `--for GUEST` scopes the ones after it.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use super::keys::{Entry, Group, KEYS, Key, apply_all};
use super::paths::Named;
use crate::packages::Source;

/// `SERVING` says whether to offer the settings that mean something only when calls are served.
#[derive(Clone, Default)]
pub(crate) struct GuestFlags<const SERVING: bool = true> {
    pub(super) config: Option<PathBuf>,
    pub(super) unscoped: Vec<Entry>,
    pub(super) scoped: Vec<(String, Vec<Entry>)>,
}

impl<const SERVING: bool> GuestFlags<SERVING> {
    pub(crate) fn config(&self) -> Option<&Path> {
        self.config.as_deref()
    }

    pub(crate) fn has_settings(&self) -> bool {
        !self.unscoped.is_empty() || !self.scoped.is_empty()
    }

    /// Whether the settings can be applied to this guest. Blocks.
    pub(crate) fn check(&self, name: &str, source: &Source) -> Result<(), String> {
        let guest = Named { name: name.into(), source: source.clone(), sha256: None };
        apply_all(&guest, self.unscoped.iter())?.spec.unmet.map_or(Ok(()), Err)
    }

    fn keys() -> impl Iterator<Item = &'static Key> {
        KEYS.iter().filter(|key| SERVING || key.group != Group::Serving)
    }
}

impl<const SERVING: bool> Args for GuestFlags<SERVING> {
    fn augment_args(command: Command) -> Command {
        let config = Arg::new("config")
            .long("config")
            .value_name("FILE")
            .value_parser(value_parser!(PathBuf));
        let scope = Arg::new("for").long("for").value_name("GUEST").action(ArgAction::Append);
        let flag = |key: &Key| {
            let heading = if key.group == Group::Grants {
                "Grants, for each guest"
            } else {
                "Limits, for each guest"
            };
            let flag = Arg::new(key.name)
                .long(key.name)
                .value_name(key.value_name)
                .help(key.help)
                .help_heading(heading);
            flag.action(ArgAction::Append).allow_hyphen_values(key.name == "arg")
        };
        command
            .arg(config.help("Take guests and their settings from this runner.toml [default: with no PATH, the user's own]"))
            .arg(scope.help("Apply the grants and limits that follow to this guest alone"))
            .args(Self::keys().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const SERVING: bool> FromArgMatches for GuestFlags<SERVING> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let uses = |name: &'static str| {
            let positions = matches.indices_of(name).into_iter().flatten();
            positions.zip(matches.get_many::<String>(name).into_iter().flatten().cloned())
        };
        let settings = Self::keys()
            .flat_map(|key| uses(key.name).map(move |(at, value)| (at, Some(key), value)));
        let mut all: Vec<_> =
            settings.chain(uses("for").map(|(at, guest)| (at, None, guest))).collect();
        all.sort_by_key(|(at, ..)| *at);

        let mut flags = Self {
            config: matches.get_one("config").cloned(),
            unscoped: Vec::new(),
            scoped: Vec::new(),
        };
        for (_, key, value) in all {
            let Some(key) = key else {
                flags.scoped.push((value, Vec::new()));
                continue;
            };
            let entry =
                Entry { key, value, base: PathBuf::new(), origin: format!("--{}", key.name) };
            flags.scoped.last_mut().map_or(&mut flags.unscoped, |(_, entries)| entries).push(entry);
        }
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
