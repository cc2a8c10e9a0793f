//! Our entry in an MCP client's configuration. The rest of the file is left exactly as it is.

mod entry;
mod error;
mod json;
mod toml;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

pub(crate) use entry::Entry;
use error::{Problem, Untouched};

use crate::atomic_file::replace;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
    Codex,
}

impl Client {
    /// The file that holds its servers for all of the user's projects.
    pub(crate) fn file(self) -> Option<PathBuf> {
        let set = |variable| env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
        Some(match self {
            Self::ClaudeDesktop => {
                dirs::config_dir()?.join("Claude").join("claude_desktop_config.json")
            }
            Self::ClaudeCode => set("CLAUDE_CONFIG_DIR").or(env::home_dir())?.join(".claude.json"),
            Self::Cursor => env::home_dir()?.join(".cursor").join("mcp.json"),
            Self::Vscode => dirs::config_dir()?.join("Code").join("User").join("mcp.json"),
            Self::Codex => set("CODEX_HOME")
                .or_else(|| Some(env::home_dir()?.join(".codex")))?
                .join("config.toml"),
        })
    }

    /// `text` with the server `name` set to `entry`, or with none, removed.
    pub(crate) fn edit(
        self,
        text: &str,
        name: &str,
        entry: Option<&Entry>,
    ) -> Result<String, Problem> {
        let (mark, text) =
            text.strip_prefix('\u{FEFF}').map_or(("", text), |rest| ("\u{FEFF}", rest));
        let edited = match self {
            Self::Codex => toml::edit(text, name, entry),
            Self::Vscode => json::edit(text, "servers", name, entry, true),
            _ => json::edit(text, "mcpServers", name, entry, self != Self::ClaudeDesktop),
        };
        edited.map(|edited| mark.to_owned() + &edited)
    }

    /// Returns whether the file changed. What it held before is then in [`backup`].
    pub(crate) fn update(
        self,
        path: &Path,
        name: &str,
        entry: Option<&Entry>,
    ) -> Result<bool, Untouched> {
        // A link into somebody's dotfiles stays a link.
        let real = fs::canonicalize(path).unwrap_or(path.into());
        self.rewrite(&real, name, entry).map_err(|problem| Untouched { path: path.into(), problem })
    }

    fn rewrite(self, path: &Path, name: &str, entry: Option<&Entry>) -> Result<bool, Problem> {
        let old = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            read => Some(String::from_utf8(read?).map_err(|_| Problem::NotUtf8)?),
        };
        let before = old.as_deref().unwrap_or_default();
        let new = self.edit(before, name, entry)?;
        if new == before {
            return Ok(false);
        }
        if let Some(old) = &old {
            replace(&backup(path), old.as_bytes(), path)?;
        }
        replace(path, new.as_bytes(), path)?;
        Ok(true)
    }
}

pub(crate) fn backup(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or(path.into()).with_added_extension("before-runner")
}
