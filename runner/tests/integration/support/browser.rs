//! Guests with a browser.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Client, Setup, eval};

/// Runs `code` in the probe, where it finds `launch` and `poll` of tests/npm/probe/browser/devtools.cjs.
pub(crate) fn drive(client: &mut Client, code: &str) -> Value {
    eval(client, &format!("const {{ launch, poll }} = require('./browser/devtools.cjs'); {code}"))
}

/// All the text of a result, with what the runner has added.
pub(crate) fn all_text(response: &Value) -> String {
    let blocks = response["result"]["content"].as_array().unwrap_or_else(|| panic!("{response}"));
    blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// Whether it comes to hold within `time`.
pub(crate) fn comes_true(time: Duration, holds: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + time;
    while !holds() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
    holds()
}

impl Setup {
    /// `body` is that of a script for `sh`.
    pub(crate) fn script(self, path: &str, body: &str) -> Self {
        let setup = self.put(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(setup.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        setup
    }

    /// Serving the probe, whose browser is a script with this body.
    pub(crate) fn with_browser(body: &str, flags: &str) -> Self {
        Self::probe(&format!("--browser --browser-program bin/browser {flags}"))
            .script("bin/browser", body)
    }

    /// The processes that have been told of this setup's folders: browsers, and their wardens.
    pub(crate) fn browser_processes(&self) -> Vec<(u32, String)> {
        let listing = std::process::Command::new("ps").args(["-Aww", "-o", "pid=,args="]).output();
        let folder = self.data_dir().join("guests-v1").to_string_lossy().into_owned();
        let lines = String::from_utf8_lossy(&listing.unwrap().stdout).into_owned();
        let own = lines.lines().filter(|line| line.contains(&folder));
        let parts = own.filter_map(|line| line.trim_start().split_once(' '));
        parts.filter_map(|(pid, words)| Some((pid.parse().ok()?, words.into()))).collect()
    }

    /// Fails unless its browsers come to leave no process, and no folder but a profile.
    #[track_caller]
    pub(crate) fn assert_no_browser_is_left(&self) {
        let folders = || {
            let parts = within(&self.data_dir().join("guests-v1"))
                .flat_map(|guest| within(&guest.join("browser-v1")));
            let places = parts.flat_map(|part| within(&part));
            places.filter(|path| path.is_dir() && !path.ends_with("profile")).collect::<Vec<_>>()
        };
        let is_clear = || self.browser_processes().is_empty() && folders().is_empty();
        let left = || (self.browser_processes(), folders());
        assert!(comes_true(Duration::from_secs(30), is_clear), "{:?}", left());
    }
}

fn within(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
