//! The part of `runner status` that looks at this machine: the programs that the runner calls on.

use std::io::{self, Write};

use serde::Serialize;

use crate::guest::Spec;
use crate::packages::{self, Ecosystem, Source};
use crate::{browser, text};

#[derive(Serialize)]
pub(super) struct Check {
    program: &'static str,
    /// Its version or its path.
    found: Option<String>,
    /// What is wrong, and the remedy.
    problem: Option<String>,
    /// The guests that use it.
    guests: Vec<String>,
    #[serde(skip)]
    purpose: &'static str,
}

/// Blocks.
pub(super) fn examine(specs: &[Spec]) -> Vec<Check> {
    let names = |uses: &dyn Fn(&Spec) -> bool| {
        specs.iter().filter(|spec| uses(spec)).map(|spec| spec.sandbox.name.clone()).collect()
    };
    let from = |ecosystem: Ecosystem| {
        names(
            &|spec| matches!(&spec.source, Source::Package(package) if package.ecosystem == ecosystem),
        )
    };
    let mut checks = vec![
        Check::new(
            "npm",
            "to fetch servers from npm",
            packages::npm_version(),
            from(Ecosystem::Npm),
        ),
        Check::new(
            "uv",
            "to fetch servers from PyPI",
            packages::uv_version(),
            from(Ecosystem::Pypi),
        ),
    ];
    let browser_of = |spec: &Spec| Some(spec.sandbox.grants.browser.as_ref()?.program.clone());
    let mut programs: Vec<_> = specs.iter().filter_map(browser_of).collect();
    programs.sort();
    programs.dedup();
    if programs.is_empty() {
        programs.push(None);
    }
    for program in programs {
        let found =
            browser::find_program(program.as_deref()).map(|path| path.display().to_string());
        let guests = names(&|spec| browser_of(spec).as_ref() == Some(&program));
        checks.push(Check::new("browser", "for a server that drives one", found, guests));
    }
    checks
}

pub(super) fn print(checks: &[Check], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "This machine:")?;
    for Check { program, found, problem, guests, purpose } in checks {
        let line = match (problem, &guests[..]) {
            (None, _) => found.clone().unwrap_or_default(),
            (Some(problem), []) => format!("{problem}. It is needed only {purpose}."),
            (Some(problem), _) => {
                format!("{problem}. It is needed {purpose}, such as {}.", guests.join(", "))
            }
        };
        writeln!(out, "  {program:11}{}", text::printable(&line))?;
    }
    Ok(())
}

impl Check {
    /// A package that has been fetched runs without npm and uv, but nothing stands in for a browser.
    pub(super) fn stops_a_guest(&self) -> bool {
        self.program == "browser" && self.problem.is_some() && !self.guests.is_empty()
    }

    fn new(
        program: &'static str,
        purpose: &'static str,
        outcome: Result<String, impl ToString>,
        guests: Vec<String>,
    ) -> Self {
        let problem = outcome.as_ref().err().map(ToString::to_string);
        Self { program, found: outcome.ok(), problem, guests, purpose }
    }
}
