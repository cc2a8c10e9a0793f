//! What a command line is read into, and the reading of its options.

use crate::import::reasons::Stays;
use crate::packages::Ecosystem;

pub(super) struct CommandLine {
    pub program: Program,
    pub args: Vec<String>,
    pub variables: Vec<(String, String)>,
}

pub(super) enum Program {
    Published(Published),
    Node { file: String },
    Python(Python),
}

pub(super) struct Published {
    pub ecosystem: Ecosystem,
    /// Such as `NAME@VERSION`.
    pub package: String,
    pub bin: Option<String>,
    pub with: Vec<String>,
    /// Whether its launcher prefers what the project has installed, as npx does.
    pub prefers_installed: bool,
    pub may_fetch: bool,
}

pub(super) struct Python {
    pub target: PythonTarget,
    /// The interpreter as the entry names it, unless uv chooses one.
    pub interpreter: Option<String>,
    /// uv's `--directory` and `--project`.
    pub directory: Option<String>,
    pub project: Option<String>,
    pub with: Vec<String>,
}

#[derive(Debug)]
pub(super) enum PythonTarget {
    File(String),
    Module(String),
    /// One of the project's executables.
    Command(String),
}

/// The words of a command line that have yet to be read.
pub(super) struct Words<'a> {
    rest: &'a [&'a str],
    /// What followed `=` in the last option.
    attached: Option<&'a str>,
}

impl CommandLine {
    pub(super) fn new(program: Program, args: &[&str]) -> Self {
        Self {
            program,
            args: args.iter().map(|&word| word.into()).collect(),
            variables: Vec::new(),
        }
    }
}

impl<'a> Words<'a> {
    pub(super) fn new(rest: &'a [&'a str]) -> Self {
        Self { rest, attached: None }
    }

    /// The next word, if it is an option.
    pub(super) fn option(&mut self) -> Option<&'a str> {
        let (word, rest) = self.rest.split_first().filter(|(word, _)| word.starts_with('-'))?;
        self.rest = rest;
        self.attached = word.split_once('=').map(|(_, value)| value);
        word.split('=').next()
    }

    /// The value of the last option.
    pub(super) fn value(&mut self) -> Result<&'a str, Stays> {
        self.attached.take().map_or_else(|| self.word(), Ok)
    }

    pub(super) fn word(&mut self) -> Result<&'a str, Stays> {
        let (word, rest) = self.rest.split_first().ok_or(Stays::NothingToRun)?;
        self.rest = rest;
        Ok(word)
    }

    pub(super) fn rest(&self) -> &'a [&'a str] {
        self.rest
    }

    /// Passes over an option of npx's or uv's that changes nothing about what is run.
    pub(super) fn skip(&mut self, option: &str) -> Result<(), Stays> {
        match option {
            _ if IGNORED.contains(&option) => Ok(()),
            _ if IGNORED_WITH_VALUE.contains(&option) => self.value().map(drop),
            "--env-file" => Err(Stays::EnvFile),
            _ => Err(Stays::UnknownOption(option.into())),
        }
    }
}

#[rustfmt::skip]
const IGNORED: &[&str] = &[
    "--", "--active", "--bun", "--frozen", "--ignore-scripts", "--isolated", "--locked",
    "--native-tls", "--no-audit", "--no-cache", "--no-dev", "--no-fund",
    "--no-progress", "--no-project", "--no-sync", "--no-update-notifier", "--offline",
    "--prefer-offline", "--prefer-online", "--quiet", "--refresh", "--reinstall", "--script",
    "--silent", "--upgrade", "--verbose", "--yes", "-U", "-n", "-q", "-qq", "-s", "-v", "-y",
];
const IGNORED_WITH_VALUE: &[&str] = &[
    "--cache-dir",
    "--color",
    "--link-mode",
    "--loglevel",
    "--python",
    "--python-preference",
    "--refresh-package",
    "--upgrade-package",
    "-p",
];

/// A program's name, with no folder and none of Windows's endings.
pub(super) fn program_name(path: &str) -> String {
    let file = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
    file.trim_end_matches(".exe").trim_end_matches(".cmd").into()
}

/// The requirements in the value of `--with`. A comma in `a[b,c]` or `a>1,<2` is part of one.
pub(super) fn requirements(value: &str) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    for piece in value.split(',').map(str::trim) {
        let is_open = |last: &str| last.matches('[').count() > last.matches(']').count();
        match all.last_mut() {
            Some(last) if is_open(last) || !piece.starts_with(char::is_alphanumeric) => {
                last.extend([",", piece]);
            }
            _ => all.push(piece.into()),
        }
    }
    all
}
