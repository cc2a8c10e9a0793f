//! Reads the arguments of npx, uvx and their like.

use super::scripts;
use super::words::{CommandLine, Program, Published, Words, program_name, requirements};
use crate::import::reasons::Stays;
use crate::packages::Ecosystem;

pub(super) fn npx(words: &[&str], prefers_installed: bool) -> Result<CommandLine, Stays> {
    let mut words = Words::new(words);
    let mut package = None;
    let mut may_fetch = true;
    while let Some(option) = words.option() {
        match option {
            "--package" | "-p" => set_once(&mut package, words.value()?)?,
            "--no" | "--no-install" => may_fetch = false,
            other => words.skip(other)?,
        }
    }
    let first = words.word()?;
    if scripts::runs_node_files(first.split('@').next().unwrap_or(first)) {
        return scripts::node(words.rest());
    }
    let published = Published {
        ecosystem: Ecosystem::Npm,
        package: package.unwrap_or(first).into(),
        bin: package.map(|_| first.into()),
        with: Vec::new(),
        prefers_installed,
        may_fetch,
    };
    Ok(CommandLine::new(Program::Published(published), words.rest()))
}

/// Unlike npx, it takes every option before `--` as its own, wherever that stands.
pub(super) fn npm_exec(words: &[&str]) -> Result<CommandLine, Stays> {
    let end = words.iter().position(|word| *word == "--").unwrap_or(words.len());
    let mut own = Words::new(&words[..end]);
    let mut options = Vec::new();
    let mut others = Vec::new();
    while !own.rest().is_empty() {
        match own.option() {
            Some(option @ ("--package" | "-p")) => options.extend([option, own.value()?]),
            Some(option @ ("--no" | "--no-install")) => options.push(option),
            Some(other) => own.skip(other)?,
            None => others.push(own.word()?),
        }
    }
    npx(&[&options, &others, words.get(end + 1..).unwrap_or_default()].concat(), true)
}

pub(super) fn uvx(words: &[&str]) -> Result<CommandLine, Stays> {
    let mut words = Words::new(words);
    let mut package = None;
    let mut with = Vec::new();
    while let Some(option) = words.option() {
        match option {
            "--from" | "--spec" => set_once(&mut package, words.value()?)?,
            "--with" | "-w" => with.extend(requirements(words.value()?)),
            other => words.skip(other)?,
        }
    }
    let first = words.word()?;
    let bin = match package {
        None => None,
        Some(_) if scripts::is_python(&program_name(first)) && words.option() == Some("-m") => {
            Some(format!("{}:", words.word()?))
        }
        Some(_) => Some(first.trim_end_matches(".exe").into()),
    };
    let package = package.unwrap_or(first).into();
    let published = Published {
        ecosystem: Ecosystem::Pypi,
        package,
        bin,
        with,
        prefers_installed: false,
        may_fetch: true,
    };
    Ok(CommandLine::new(Program::Published(published), words.rest()))
}

fn set_once<'a>(package: &mut Option<&'a str>, value: &'a str) -> Result<(), Stays> {
    package.replace(value).map_or(Ok(()), |_| Err(Stays::SeveralPackages))
}
