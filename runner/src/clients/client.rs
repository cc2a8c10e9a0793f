//! The clients that the runner knows, and where each keeps its servers.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::platform;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
    VscodeInsiders,
    Codex,
    Gemini,
    Copilot,
    Windsurf,
    Cline,
    Kiro,
    OpenCode,
}

impl Client {
    pub(crate) const ALL: [Self; 12] = [
        Self::ClaudeDesktop,
        Self::ClaudeCode,
        Self::Cursor,
        Self::Vscode,
        Self::VscodeInsiders,
        Self::Codex,
        Self::Gemini,
        Self::Copilot,
        Self::Windsurf,
        Self::Cline,
        Self::Kiro,
        Self::OpenCode,
    ];

    /// What `--client` calls it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "claude-desktop",
            Self::ClaudeCode => "claude-code",
            Self::Cursor => "cursor",
            Self::Vscode => "vscode",
            Self::VscodeInsiders => "vscode-insiders",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::Windsurf => "windsurf",
            Self::Cline => "cline",
            Self::Kiro => "kiro",
            Self::OpenCode => "opencode",
        }
    }

    /// The file that holds its servers for all of the user's projects.
    pub(crate) fn file(self) -> Option<PathBuf> {
        Some(match self {
            Self::ClaudeDesktop => from_microsoft_store()
                .or_else(|| Some(platform::config_dir()?.join("Claude")))?
                .join("claude_desktop_config.json"),
            Self::ClaudeCode => set("CLAUDE_CONFIG_DIR").or(env::home_dir())?.join(".claude.json"),
            Self::Cursor => in_home(".cursor")?.join("mcp.json"),
            Self::Vscode => vscode_folder("Code")?.join("mcp.json"),
            Self::VscodeInsiders => vscode_folder("Code - Insiders")?.join("mcp.json"),
            Self::Codex => set("CODEX_HOME").or(in_home(".codex"))?.join("config.toml"),
            Self::Gemini => {
                set("GEMINI_CLI_HOME").or(env::home_dir())?.join(".gemini").join("settings.json")
            }
            Self::Copilot => set("COPILOT_HOME").or(in_home(".copilot"))?.join("mcp-config.json"),
            Self::Windsurf => in_home(".codeium")?.join("windsurf").join("mcp_config.json"),
            Self::Cline => set("CLINE_MCP_SETTINGS_PATH").or_else(cline_file)?,
            Self::Kiro => in_home(".kiro")?.join("settings").join("mcp.json"),
            Self::OpenCode => {
                opencode_file(&set("XDG_CONFIG_HOME").or(in_home(".config"))?.join("opencode"))
            }
        })
    }

    /// The file that holds its servers for the project at `root`, if it has such a thing.
    pub(crate) fn project_file(self, root: &Path) -> Option<PathBuf> {
        Some(match self {
            Self::ClaudeDesktop | Self::Windsurf | Self::Cline => return None,
            Self::ClaudeCode | Self::Copilot => root.join(".mcp.json"),
            Self::Cursor => root.join(".cursor").join("mcp.json"),
            Self::Vscode | Self::VscodeInsiders => root.join(".vscode").join("mcp.json"),
            Self::Codex => root.join(".codex").join("config.toml"),
            Self::Gemini => root.join(".gemini").join("settings.json"),
            Self::Kiro => root.join(".kiro").join("settings").join("mcp.json"),
            Self::OpenCode => opencode_file(root),
        })
    }

    /// That of the project which `folder` is in, if there is one.
    pub(crate) fn nearest_project_file(self, folder: &Path) -> Option<PathBuf> {
        // In the home folder, the same name is the user's own file.
        let home = env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
        let is_project = |root: &&Path| !home.as_ref().is_some_and(|home| home.starts_with(root));
        let roots = folder.ancestors().take_while(is_project);
        roots.filter_map(|root| self.project_file(root)).find(|file| file.is_file())
    }

    /// What its file calls the project's folder, if it has a word for that.
    pub(crate) fn project_variable(self) -> Option<&'static str> {
        self.is_an_editor().then_some("${workspaceFolder}")
    }

    /// What it calls the home folder in a command, on every system, if it has a word for that.
    pub(crate) fn home_variable(self) -> Option<&'static str> {
        match self {
            _ if self.is_an_editor() => Some("${userHome}"),
            _ if cfg!(windows) => None,
            Self::ClaudeCode | Self::Gemini | Self::Copilot => Some("${HOME}"),
            Self::Windsurf => Some("${env:HOME}"),
            Self::OpenCode => Some("{env:HOME}"),
            _ => None,
        }
    }

    /// Whether the runner can learn from it which project is open.
    pub(crate) fn has_projects(self) -> bool {
        !matches!(self, Self::ClaudeDesktop | Self::Windsurf | Self::Cline | Self::Kiro)
    }

    /// Whether a server gets a secret from the client's environment only if its entry names it.
    pub(crate) fn filters_variables(self) -> bool {
        matches!(self, Self::Codex | Self::Gemini | Self::Copilot)
    }

    /// Whether a server gets all the variables of the shell that the client was started from.
    pub(crate) fn passes_on_the_shell(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Vscode | Self::VscodeInsiders | Self::OpenCode)
    }

    pub(crate) fn section(self) -> &'static str {
        match self {
            Self::Codex => "mcp_servers",
            Self::Vscode | Self::VscodeInsiders => "servers",
            Self::OpenCode => "mcp",
            _ => "mcpServers",
        }
    }

    fn is_an_editor(self) -> bool {
        matches!(self, Self::Cursor | Self::Vscode | Self::VscodeInsiders)
    }
}

fn set(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn in_home(folder: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(folder))
}

fn vscode_folder(product: &str) -> Option<PathBuf> {
    let portable = set("VSCODE_PORTABLE").map(|folder| folder.join("user-data"));
    Some(portable.or_else(|| Some(platform::config_dir()?.join(product)))?.join("User"))
}

/// Until its extension has moved the file to where the CLI has it, it is in VS Code's storage.
fn cline_file() -> Option<PathBuf> {
    let file = Path::new("settings").join("cline_mcp_settings.json");
    let data = || Some(set("CLINE_DIR").or(in_home(".cline"))?.join("data"));
    let shared = set("CLINE_DATA_DIR").or_else(data)?.join(&file);
    let storage = vscode_folder("Code")?.join("globalStorage").join("saoudrizwan.claude-dev");
    let unmoved = Some(storage.join(&file)).filter(|file| file.exists() && !shared.exists());
    Some(unmoved.unwrap_or(shared))
}

fn opencode_file(folder: &Path) -> PathBuf {
    let with_comments = folder.join("opencode.jsonc");
    if with_comments.exists() { with_comments } else { folder.join("opencode.json") }
}

/// Claude Desktop from the Microsoft Store sees a roaming folder of its own.
fn from_microsoft_store() -> Option<PathBuf> {
    let packages = fs::read_dir(platform::data_dir()?.join("Packages")).ok()?.flatten();
    let claude =
        packages.filter(|package| package.file_name().as_encoded_bytes().starts_with(b"Claude_"));
    claude
        .map(|package| package.path().join("LocalCache").join("Roaming").join("Claude"))
        .find(|folder| folder.is_dir())
}
