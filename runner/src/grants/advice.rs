//! Says what the user must type to change a guest's grants.

use std::path::Path;

use crate::text;

/// By default it is for a guest that is in no `runner.toml`, and so is given flags.
#[derive(Clone, Default)]
pub(crate) struct Advice {
    /// What names the guest to `runner grant` and its like.
    guest: Option<String>,
}

impl Advice {
    /// `file` is the guest's `runner.toml`, if that is not the user's own.
    pub(crate) fn configured(guest: &str, file: Option<&Path>) -> Self {
        let mut words = text::shell_word(guest).into_owned();
        if let Some(file) = file {
            words += &format!(" --config {}", text::shell_word(&file.to_string_lossy()));
        }
        Self { guest: Some(words) }
    }

    /// What to write after "allow it with". A flag that takes no value is given an empty one.
    pub(crate) fn grant(&self, key: &str, value: &str) -> String {
        let setting = match value {
            "" => format!("--{key}"),
            value => format!("--{key} {}", text::shell_word(value)),
        };
        self.command("grant", &setting).unwrap_or(setting)
    }

    /// What to write after "undo that by".
    pub(crate) fn revoke(&self, key: &str, value: &str) -> String {
        match self.command("revoke", &format!("--{key} {}", text::shell_word(value))) {
            Some(command) => format!("running {command}"),
            None => format!("leaving out --{key}"),
        }
    }

    /// What names it to a command that also takes a `source`.
    pub(crate) fn guest_or(&self, source: &str) -> String {
        self.guest.clone().unwrap_or_else(|| text::shell_word(source).into_owned())
    }

    pub(crate) fn command(&self, verb: &str, flags: &str) -> Option<String> {
        Some(format!("`runner {verb} {} {flags}`", self.guest.as_ref()?))
    }
}
