//! What follows from granting a guest a browser.

use std::time::Duration;

use super::error::Missing;
use super::spec_builder::{Outcome, SpecBuilder};
use super::trusted::{Trusted, TrustedKind};
use crate::config::paths::resolve;
use crate::config::{Entry, Limit};
use crate::grants::Browser;
use crate::units::GIB;

/// A snapshot of a large page takes several hundred megabytes to make.
const MEMORY: usize = GIB as usize;

/// Playwright waits a minute for a page, and then says which one. Stopping the guest would close every tab.
const TIMEOUT: Duration = Duration::from_secs(120);

/// The flags and variables that have a server drive a browser which is running already. They are in
/// lower case, with no dashes or underscores.
const OTHER_BROWSERS: [&str; 8] = [
    "autoconnect",
    "browserurl",
    "cdpendpoint",
    "extension",
    "playwrightmcpcdpendpoint",
    "playwrightmcpextension",
    "remoteendpoint",
    "wsendpoint",
];

impl SpecBuilder<'_> {
    pub(super) fn set_browser_program(&mut self, file: &str) -> Outcome {
        let path = resolve(&self.base, file)?;
        // It runs outside the sandbox, with the libraries that are beside it.
        let real = dunce::canonicalize(&path).unwrap_or(path.clone());
        for folder in [&path, &real].into_iter().filter_map(|file| file.parent()) {
            self.files.push(Trusted::tree(folder, "a browser").of_kind(TrustedKind::Settings));
        }
        self.browser_program = Some(path);
        Ok(())
    }

    /// For when all of `entries` have been applied.
    pub(super) fn settle_browser(&mut self, entries: &[&Entry]) {
        if !self.has_browser {
            return;
        }
        self.grants.browser = Some(Browser { program: self.browser_program.take() });
        for (key, limit) in
            [("memory", Limit::Memory(MEMORY)), ("timeout", Limit::Timeout(TIMEOUT))]
        {
            if entries.iter().all(|entry| entry.key.name != key) {
                self.set_limit(&limit);
            }
        }
        let flags = self.grants.args.iter().filter(|word| word.starts_with("--"));
        let flags = flags.map(|flag| flag.split_once('=').unwrap_or((flag, "")));
        let variables = self.grants.env.iter().map(|(name, value)| (&**name, &**value));
        let other = flags.chain(variables).find(|(name, value)| {
            *value != "false"
                && OTHER_BROWSERS.contains(&&*name.replace(['-', '_'], "").to_lowercase())
        });
        if let Some((name, _)) = other {
            let missing = Missing::OwnBrowser(name.into());
            self.origin = "browser".into();
            self.lack(missing);
        }
    }
}
