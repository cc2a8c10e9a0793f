//! Guests' settings on the command line, where `--for GUEST` scopes the ones after it.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::config::{Entry, Group, KEYS, Key, Kind, Overrides};
use crate::grants::PortRule;

/// `SERVING` says whether to offer the settings that mean something only when calls are served.
pub(crate) struct GuestFlags<const SERVING: bool = true> {
    pub settings: Overrides,
}

impl<const SERVING: bool> GuestFlags<SERVING> {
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
            let flag = Arg::new(key.name)
                .long(key.name)
                .value_name(key.value_name)
                .help(key.help)
                .help_heading(key.heading);
            let flag = match key.kind {
                Kind::Flag => flag.num_args(0..=1).require_equals(true).default_missing_value("on"),
                Kind::Ports => {
                    flag.num_args(0..=1).default_missing_value(PortRule::ANY).value_parser(port)
                }
                _ => flag,
            };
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

/// The port is optional, so a guest's name that follows the flag is taken for it.
fn port(text: &str) -> Result<String, &'static str> {
    text.parse::<PortRule>().map(|_| text.into()).map_err(|_| "expected a port from 1 to 65535, or `any`, which may be left out only at the end or before another flag")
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

        let mut settings =
            Overrides { file: matches.get_one("config").cloned(), ..Overrides::default() };
        for (_, key, value) in all {
            let Some(key) = key else {
                settings.scoped.push((value, Vec::new()));
                continue;
            };
            let entry = Entry::flag(key.name, value);
            settings
                .scoped
                .last_mut()
                .map_or(&mut settings.unscoped, |(_, entries)| entries)
                .push(entry);
        }
        Ok(Self { settings })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
