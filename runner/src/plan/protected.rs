//! The files by which another program would run code that a guest had written.

use std::fs;
use std::path::{Path, PathBuf};

use super::route::Route;
use crate::clients::Client;
use crate::config::expand_home;
use crate::grants::{PathRule, Reason};
use crate::text_file;

const HOOKS: &str = "git's hooks";
const GIT: &str = "git's configuration";
const CLIENT: &str = "an MCP client's settings";
const RUNNER: &str = "a runner's configuration";

/// These configure every repository.
const SHARED_GIT_FILES: [&str; 3] = ["/etc/gitconfig", "~/.config/git/config", "~/.gitconfig"];

/// Files may include each other.
const MAX_GIT_FILES: usize = 256;

/// In any folder. The files in which clients list their servers are added to these.
const ANYWHERE: [(&str, &[&str]); 4] = [
    (HOOKS, &[".git/hooks", ".husky"]),
    (
        GIT,
        &[
            ".config/git",
            ".git/commondir",
            ".git/config",
            ".git/config.worktree",
            ".git/modules",
            ".git/rebase-merge",
            ".git/worktrees",
            ".gitconfig",
        ],
    ),
    (
        CLIENT,
        &[
            ".claude.json",
            ".claude/hooks",
            ".claude/plugins",
            ".claude/settings.json",
            ".claude/settings.local.json",
            ".codex/hooks",
            ".codex/hooks.json",
            ".codeium/windsurf/mcp_config.json",
            ".copilot/hooks",
            ".copilot/mcp-config.json",
            ".cursor/hooks",
            ".cursor/hooks.json",
            ".gemini/extensions",
            ".gemini/hooks",
            ".github/hooks",
            ".kiro/hooks",
            ".opencode",
            ".vscode/settings.json",
            ".vscode/tasks.json",
            "claude_desktop_config.json",
            "cline_mcp_settings.json",
            "opencode.json",
            "opencode.jsonc",
        ],
    ),
    (RUNNER, &["runner.lock", "runner.toml"]),
];

/// The rules for a guest that can write to these canonical paths. Blocks.
pub(super) fn rules(writable: &[&Path]) -> Vec<PathRule> {
    let floating = |pattern: &str, what| {
        PathRule::anywhere(pattern, Reason::RunsCode(what)).expect("none has a wildcard")
    };
    let patterns = patterns();
    let mut rules: Vec<_> =
        patterns.iter().map(|(pattern, what)| floating(pattern, what)).collect();
    // As a file or a link, it says where the repository is.
    rules.push(floating(".git", GIT).only_the_entry());
    // git would take a folder with this in it for a repository, and obey its `config`.
    rules.push(floating("HEAD", GIT).only_the_entry().except_within(".git"));

    let users_files = Client::ALL.iter().filter_map(|client| client.file());
    let mut named: Vec<_> = users_files.map(|path| (Route::of(&path), CLIENT)).collect();
    for folder in writable {
        let routes =
            patterns.iter().map(|(pattern, what)| (Route::of(&folder.join(pattern)), *what));
        named.extend(routes.filter(|(route, _)| !route.is_straight()));
        named.extend(named_by_git(folder).iter().map(|(path, what)| (Route::of(path), *what)));
    }
    rules.extend(named.iter().flat_map(|(route, what)| route.rules(Reason::RunsCode(what))));
    rules
}

/// What it is, if it is such a file or lies in such a folder, so that granting it would lift a rule.
pub(crate) fn protected_as(path: &Path) -> Option<&'static str> {
    let is_within = |pattern: &str| path.ancestors().any(|above| above.ends_with(pattern));
    let is_a_clients = Client::ALL.iter().any(|client| client.file().as_deref() == Some(path));
    let named = patterns().into_iter().find(|(pattern, _)| is_within(pattern));
    named.map(|(_, what)| what).or(is_a_clients.then_some(CLIENT))
}

fn patterns() -> Vec<(String, &'static str)> {
    let fixed =
        ANYWHERE.iter().flat_map(|(what, paths)| paths.iter().map(|&path| (path.into(), *what)));
    let projects = Client::ALL.iter().filter_map(|client| client.project_file("".as_ref()));
    let projects = projects.map(|path| (path.to_string_lossy().replace('\\', "/"), CLIENT));
    let mut patterns: Vec<_> = fixed.chain(projects).collect();
    patterns.sort();
    patterns.dedup();
    patterns
}

/// The hooks and the configuration of the repository that `folder` is in, wherever it keeps them.
fn named_by_git(folder: &Path) -> Vec<(PathBuf, &'static str)> {
    let Some(root) = folder.ancestors().find(|root| root.join(".git").exists()) else {
        return Vec::new();
    };
    let read = |path: &Path| path.is_file().then(|| text_file::read(path).ok()).flatten();
    let pointer = read(&root.join(".git")).unwrap_or_default();
    let repository = root.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim));
    // A linked worktree shares these with its main one.
    let common = repository.join(read(&repository.join("commondir")).unwrap_or_default().trim());
    let mut files = vec![common.join("config"), repository.join("config.worktree")];
    files.extend(SHARED_GIT_FILES.map(|file| expand_home(file.as_ref())));
    let mut hook_folders = vec![common.join("hooks")];
    let mut named = Vec::new();
    while named.len() < MAX_GIT_FILES
        && let Some(file) = files.pop()
    {
        for line in read(&file).unwrap_or_default().lines() {
            let Some((key, value)) = line.split_once('=') else { continue };
            let path = expand_home(value.trim().trim_matches('"').as_ref());
            match key.trim().to_lowercase().as_str() {
                "hookspath" => hook_folders.push(root.join(path)),
                // Of an `include`.
                "path" => files.push(file.with_file_name("").join(path)),
                _ => {}
            }
        }
        named.push((file, GIT));
    }
    for hooks in hook_folders {
        let entries =
            fs::read_dir(&hooks).into_iter().flatten().flatten().map(|entry| entry.path());
        named.extend(entries.filter(|hook| hook.is_symlink()).map(|hook| (hook, HOOKS)));
        named.push((hooks, HOOKS));
    }
    named
}
