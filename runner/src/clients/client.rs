//! The clients that the runner knows, and where each keeps its servers.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::platform;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
    Codex,
    Gemini,
    Copilot,
}

impl Client {
    /// The file that holds its servers for all of the user's projects.
    pub(crate) fn file(self) -> Option<PathBuf> {
        let set = |variable| env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
        let in_home = |folder| Some(env::home_dir()?.join(folder));
        Some(match self {
            Self::ClaudeDesktop => from_microsoft_store()
                .or_else(|| Some(platform::config_dir()?.join("Claude")))?
                .join("claude_desktop_config.json"),
            Self::ClaudeCode => set("CLAUDE_CONFIG_DIR").or(env::home_dir())?.join(".claude.json"),
            Self::Cursor => in_home(".cursor")?.join("mcp.json"),
            Self::Vscode => set("VSCODE_PORTABLE")
                .map(|folder| folder.join("user-data"))
                .or_else(|| Some(platform::config_dir()?.join("Code")))?
                .join("User")
                .join("mcp.json"),
            Self::Codex => set("CODEX_HOME").or(in_home(".codex"))?.join("config.toml"),
            Self::Gemini => {
                set("GEMINI_CLI_HOME").or(env::home_dir())?.join(".gemini").join("settings.json")
            }
            Self::Copilot => set("COPILOT_HOME").or(in_home(".copilot"))?.join("mcp-config.json"),
        })
    }

    /// The file that holds its servers for the project at `root`, if it has such a thing.
    pub(crate) fn project_file(self, root: &Path) -> Option<PathBuf> {
        Some(match self {
            Self::ClaudeDesktop => return None,
            Self::ClaudeCode | Self::Copilot => root.join(".mcp.json"),
            Self::Cursor => root.join(".cursor").join("mcp.json"),
            Self::Vscode => root.join(".vscode").join("mcp.json"),
            Self::Codex => root.join(".codex").join("config.toml"),
            Self::Gemini => root.join(".gemini").join("settings.json"),
        })
    }

    /// What its file calls the project's folder. The others start a server there.
    pub(crate) fn project_folder(self) -> &'static str {
        if matches!(self, Self::Cursor | Self::Vscode) { "${workspaceFolder}" } else { "." }
    }

    /// Whether it would put something into `text`, as for `${HOME}`.
    pub(crate) fn fills_in(self, text: &str) -> bool {
        let is_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_uppercase() || c == '_');
        match self {
            Self::ClaudeDesktop | Self::Codex => false,
            Self::ClaudeCode | Self::Cursor | Self::Vscode => text.contains("${"),
            Self::Gemini | Self::Copilot => {
                text.contains("${") || text.split('$').skip(1).any(is_name)
            }
        }
    }

    /// Whether a server gets a secret from the client's environment only if its entry names it.
    pub(crate) fn filters_variables(self) -> bool {
        matches!(self, Self::Codex | Self::Gemini | Self::Copilot)
    }

    pub(crate) fn section(self) -> &'static str {
        match self {
            Self::Codex => "mcp_servers",
            Self::Vscode => "servers",
            _ => "mcpServers",
        }
    }
}

/// Claude Desktop from the Microsoft Store sees a roaming folder of its own.
fn from_microsoft_store() -> Option<PathBuf> {
    let packages = fs::read_dir(platform::data_dir()?.join("Packages")).ok()?.flatten();
    let claude = packages.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"Claude_"));
    claude
        .map(|it| it.path().join("LocalCache").join("Roaming").join("Claude"))
        .find(|it| it.is_dir())
}
