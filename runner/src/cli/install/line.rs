//! The arguments of `runner serve` that an entry holds, and the joining of two sets of them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};

use crate::cli::Result;
use crate::cli::served::Served;
use crate::config::Header;
use crate::config::{KEYS, Kind, expand_home, is_key, map_path_in, own_file, unicode};
use crate::flags::Guests;
use crate::grants::{Secrets, secret_words};
use crate::plan::{Plan, Planner, Selection};

#[derive(Parser)]
#[command(name = "serve")]
struct Whole {
    #[command(flatten)]
    served: Served,
}

/// In the order in which they were given.
#[derive(Clone, Default)]
pub(super) struct Line(pub Vec<Argument>);

#[derive(Clone, PartialEq)]
pub(super) struct Argument {
    /// Its flag, with no dashes, or [`PATHS`].
    pub name: String,
    pub value: Option<String>,
}

pub(super) const PATHS: &str = "paths";
pub(super) const GUEST: &str = "guest";

/// The `runner.toml` that these arguments of the runner serve, and the only guests of it, if not all.
pub(in crate::cli) fn guests_served_by(words: &[String]) -> Option<(PathBuf, Vec<String>)> {
    let line = Line::parse(words)?;
    let file = match line.value("config") {
        Some(file) => expand_home(file.as_ref()),
        None => own_file().filter(|_| line.value(PATHS).is_none())?,
    };
    let named = line.0.into_iter().filter(|argument| argument.name == GUEST);
    Some((file, named.filter_map(|argument| argument.value).collect()))
}

impl Line {
    pub(super) fn given(matches: &ArgMatches) -> Result<Self> {
        let mut given = Vec::new();
        for flag in Whole::command().get_arguments() {
            let id = flag.get_id().as_str();
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            let places = matches.indices_of(id).into_iter().flatten();
            for (place, value) in places.zip(matches.get_raw(id).into_iter().flatten()) {
                let value = flag.get_action().takes_values().then(|| unicode(value.as_ref()));
                let name = flag.get_long().unwrap_or(PATHS).into();
                given.push((place, Argument { name, value: value.transpose()? }));
            }
        }
        given.sort_by_key(|(place, _)| *place);
        Ok(Self(given.into_iter().map(|(_, argument)| argument).collect()))
    }

    /// `None` unless they are such as `install` writes.
    pub(super) fn parse(words: &[String]) -> Option<Self> {
        let matches = Whole::command().try_get_matches_from(words).ok();
        Self::given(&matches.filter(|_| words.first().is_some_and(|first| first == "serve"))?).ok()
    }

    pub(super) fn words(&self) -> Vec<String> {
        ["serve".into()].into_iter().chain(self.0.iter().flat_map(Argument::words)).collect()
    }

    pub(super) fn push(&mut self, name: &str, value: String) {
        self.0.push(Argument { name: name.into(), value: Some(value) });
    }

    pub(super) fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|argument| argument.name == name)?.value.as_deref()
    }

    /// With every path in it put through `change`.
    pub(super) fn map_paths(&self, change: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let map = |Argument { name, value }: &Argument| {
            let value =
                value.as_ref().map(|value| map_path_in(name, value, &change)).transpose()?;
            Ok(Argument { name: name.clone(), value })
        };
        self.0.iter().map(map).collect::<Result<_>>().map(Self)
    }

    /// What `serve` would make of it, passing over what has gone missing since it was written.
    pub(super) fn plan(&self) -> Result<Plan> {
        let matches = Whole::command().try_get_matches_from(self.words())?;
        let Whole { mut served } = Whole::from_arg_matches(&matches)?;
        served.narrow();
        let Guests { paths, config, .. } = served.guests;
        let resolved = Planner::new(&config).resolve(Selection::Remaining(&paths))?;
        Ok(resolved.without_absent_folders().keep_all())
    }

    /// The secrets that have been typed out in it.
    pub(super) fn secrets(&self) -> Secrets {
        let values = |name| {
            self.0.iter().filter(move |it| it.name == name).filter_map(|it| it.value.as_deref())
        };
        let variables = values("env").filter_map(|text| text.split_once('='));
        let mut secrets = Secrets::default();
        let in_variables =
            variables.flat_map(|(name, value)| secret_words::in_variable(name, value));
        for secret in
            in_variables.chain(secret_words::in_arguments(values("arg").chain(values("proxy"))))
        {
            secrets.add(secret);
        }
        for header in values("header").filter_map(|text| text.parse::<Header>().ok()) {
            header.secret().into_iter().for_each(|secret| secrets.add(secret));
        }
        values(PATHS).flat_map(secret_words::in_text).for_each(|secret| secrets.add(secret));
        secrets
    }

    /// Serves the guests of both, whose names are given. Each setting stays with the guests that it was
    /// given for, and a guest that is in both keeps its old ones unless it has new.
    pub(super) fn joined(
        &self,
        own: &BTreeSet<String>,
        newer: &Self,
        newer_own: &BTreeSet<String>,
    ) -> Self {
        let is_replaced = |old: &Argument| {
            let adds_up = old.name == PATHS || old.name == GUEST;
            newer.0.iter().any(|new| new == old || (new.name == old.name && !adds_up))
        };
        let older = self.0.iter().filter(|old| !is_replaced(old));
        let mut joined =
            Self(older.chain(&newer.0).filter(|it| !it.is_for_guests()).cloned().collect());
        // A line that names no guest may serve them all.
        if self.value(GUEST).is_none() || newer.value(GUEST).is_none() {
            joined.0.retain(|argument| argument.name != GUEST);
        }
        for guest in own.union(newer_own) {
            let mut settings =
                if newer_own.contains(guest) { newer.settings_of(guest) } else { Vec::new() };
            if settings.is_empty() && own.contains(guest) {
                settings = self.settings_of(guest);
            }
            if !settings.is_empty() {
                joined.push("for", guest.clone());
                joined.0.extend(settings);
            }
        }
        joined
    }

    pub(super) fn settings_of(&self, guest: &str) -> Vec<Argument> {
        let (mut settings, mut applies) = (Vec::new(), true);
        for argument in &self.0 {
            if argument.name == "for" {
                applies = argument.value.as_deref() == Some(guest);
            } else if applies && is_key(&argument.name) {
                settings.push(argument.clone());
            }
        }
        settings
    }
}

impl Argument {
    pub(super) fn words(&self) -> Vec<String> {
        // These take their values only in the same word.
        let is_switch = KEYS.iter().any(|key| key.name == self.name && key.kind == Kind::Flag);
        if let Some(value) = self.value.as_deref().filter(|_| is_switch) {
            let name = &self.name;
            return vec![if value == "on" {
                format!("--{name}")
            } else {
                format!("--{name}={value}")
            }];
        }
        let flag = (self.name != PATHS).then(|| format!("--{}", self.name));
        flag.into_iter().chain(self.value.clone()).collect()
    }

    pub(super) fn is_for_guests(&self) -> bool {
        self.name == "for" || is_key(&self.name)
    }
}
