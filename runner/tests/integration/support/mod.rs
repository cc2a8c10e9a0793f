//! Builds the guests, and sets up a runner in a folder of its own.

mod authority;
#[cfg(unix)]
mod browser;
mod client;
pub(crate) mod importing;
mod index;
mod issuer;
mod mcp_server;
#[cfg(unix)]
mod native;
mod node;
mod python;
mod recordings;
mod registry;
mod remote;
#[cfg(target_os = "linux")]
mod terminal;
#[cfg(unix)]
mod users_browser;
mod web;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

pub(crate) use authority::{Authority, Identity, SecureStream, accept_all, secure};
#[cfg(unix)]
pub(crate) use browser::{all_text, comes_true, drive};
pub(crate) use client::{Client, MODERN, denial, failure, text};
pub(crate) use index::{Index, Wheel, linked_version};
pub(crate) use issuer::{AUDIENCE, Issuer, SigningKey};
pub(crate) use mcp_server::{Asked, McpServer};
#[cfg(unix)]
pub(crate) use native::NativePython;
pub(crate) use node::{
    PROBE, build_c, eval, own_data, probe_folder, runtime_flags, saved_memories,
};
pub(crate) use python::{FASTMCP_PROBE, PYTHON_PROBE, python_probe_source};
pub(crate) use recordings::*;
pub(crate) use registry::{Registry, server_saying};
pub(crate) use remote::{Remote, Request, Response, modern};
pub(crate) use serde_json::{Value, json};
use tempfile::TempDir;
#[cfg(unix)]
pub(crate) use users_browser::visit;
pub(crate) use web::{Web, closed_address, response};

pub(crate) const PROFILES: [&str; 4] = ["linux", "macos", "windows", "sync"];

const KEY: &str = "cache-key-v1";

/// The runner's data folder, under the home folder.
const USUAL_DATA: &str = match cfg!(target_os = "macos") {
    true => "Library/Application Support/wasi-mcp-runner",
    false => ".local/share/wasi-mcp-runner",
};

/// With any of these, a test would change the files of whoever runs it.
const MOVE_FOLDERS: [&str; 10] = [
    "CLAUDE_CONFIG_DIR",
    "CLINE_DATA_DIR",
    "CLINE_DIR",
    "CLINE_MCP_SETTINGS_PATH",
    "CODEX_HOME",
    "COPILOT_HOME",
    "GEMINI_CLI_HOME",
    "VSCODE_PORTABLE",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
];

/// A `runner.toml` that is not the user's own.
pub(crate) const CONFIG: &str = "--config=conf/runner.toml";

/// The folder of built guests.
pub(crate) static GUESTS: LazyLock<PathBuf> = LazyLock::new(|| {
    // For where there is no cargo, as under Wine.
    if let Some(built) = std::env::var_os("RUNNER_TEST_GUESTS") {
        return std::path::absolute(built).unwrap();
    }
    for package in ["echo", "fetch", "files", "slides", "test-guests"] {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "build",
            "-q",
            "--profile=guest",
            "--target=wasm32-wasip2",
            // As `cargo xtask` builds them, or each would undo the other's build.
            r#"--config=target.wasm32-wasip2.rustflags=["-Ctarget-feature=+simd128"]"#,
            "--bins",
            "-p",
            package,
        ]);
        assert!(
            cargo.status().unwrap().success(),
            "cannot build {package}; run `cargo xtask test`"
        );
    }
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("../wasm32-wasip2/guest")
});

/// Compiled code for all of them, so that no test's deadline is spent on compiling.
static COMPILED: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    let _ = fs::remove_dir_all(&cache);
    let mut list = Command::new(env!("CARGO_BIN_EXE_runner"));
    list.arg("list").arg(&*GUESTS).arg("--cache-dir").arg(&cache);
    let listed = list.arg("--data-dir").arg(with_key(cache.join("data"))).output().unwrap();
    assert!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr));
    files(&cache.join("entries"), "code")
});

/// A home folder with `tools`, `cache` and `artifacts` in it.
pub(crate) struct Setup {
    home: TempDir,
    /// What [`Setup::spawn`] serves.
    served: Vec<String>,
    flags: Vec<String>,
    env: Vec<(String, String)>,
}

/// How a command ended.
pub(crate) struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

/// A runner serving `guests`, and a client that has initialised. See [`Setup::guests`].
pub(crate) fn serve(guests: &str, flags: &str) -> Client {
    Setup::new(guests).flags(flags).connect()
}

/// Gives a data folder the key under which guests were compiled for all tests.
fn with_key(data: PathBuf) -> PathBuf {
    fs::create_dir_all(&data).unwrap();
    fs::write(data.join(KEY), [7; 32]).unwrap();
    data
}

/// The files in `dir` that end in `.extension`.
pub(crate) fn files(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

/// Whether no other user can read it.
#[cfg(unix)]
pub(crate) fn is_private(path: &Path) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&fs::metadata(path).unwrap().permissions()) & 0o077 == 0
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(
            text.contains(part),
            "no {part:?} in:\n{}",
            &text[..text.floor_char_boundary(4000)]
        );
    }
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), out, err }
    }

    /// The output of a command that must have succeeded.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.out, self.err);
        self.out.trim_end().into()
    }
}

impl Setup {
    pub(crate) fn new(guests: &str) -> Self {
        let setup = Self::cold(guests);
        with_key(setup.path(USUAL_DATA));
        fs::create_dir_all(setup.path("cache/entries")).unwrap();
        for code in &*COMPILED {
            fs::hard_link(code, setup.path("cache/entries").join(code.file_name().unwrap()))
                .unwrap();
        }
        setup
    }

    /// With nothing compiled yet.
    pub(crate) fn cold(guests: &str) -> Self {
        let home = tempfile::tempdir_in(std::path::absolute(env!("CARGO_TARGET_TMPDIR")).unwrap())
            .unwrap();
        fs::create_dir(home.path().join("tools")).unwrap();
        Self { home, served: vec!["tools".into()], flags: Vec::new(), env: Vec::new() }
            .guests(guests)
    }

    /// `guests` is a list such as `echo, old=starts`, where `old` is another name for `starts`.
    fn guests(self, guests: &str) -> Self {
        for guest in guests.split(", ").filter(|guest| !guest.is_empty()) {
            let (name, binary) = guest.split_once('=').unwrap_or((guest, guest));
            fs::copy(
                GUESTS.join(format!("{binary}.wasm")),
                self.path(&format!("tools/{name}.wasm")),
            )
            .unwrap();
        }
        self
    }

    pub(crate) fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.path("tools").join(name), content).unwrap();
        self
    }

    /// Writes a file anywhere under the home folder.
    pub(crate) fn put(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Has it serve these paths, and not the folder `tools`.
    pub(crate) fn serving(self, paths: &[&str]) -> Self {
        Self { served: paths.iter().map(|&path| path.into()).collect(), ..self }
    }

    pub(crate) fn flags(mut self, flags: &str) -> Self {
        self.flags = flags.split_whitespace().map(String::from).collect();
        self
    }

    /// Serves the guest `scripted` under each of these names, with each one's script.
    pub(crate) fn scripted(scripts: &[(&str, Value)]) -> Self {
        let mut setup = Self::new("");
        for (name, script) in scripts {
            setup =
                setup.guests(&format!("{name}=scripted")).flag(format!("--env={name}={script}"));
        }
        setup
    }

    /// Adds one, which may have spaces in it.
    pub(crate) fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.home.path().join(path)
    }

    /// Where a guest finds that path, if it is granted. On Windows, `C:\a` is at `/c/a`.
    pub(crate) fn guest_path(&self, path: &str) -> String {
        let path = self.path(path).display().to_string();
        match path.split_once(":\\") {
            Some((drive, rest)) => format!("/{}/{}", drive.to_lowercase(), rest.replace('\\', "/")),
            None => path,
        }
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        self.command_in(Command::new(env!("CARGO_BIN_EXE_runner")), arguments)
    }

    /// `command` is the runner, or something that starts it.
    pub(crate) fn command_in(&self, mut command: Command, arguments: &[&str]) -> Command {
        command.args(arguments);
        let runs_guests = !matches!(arguments[0], "new" | "build" | "uninstall" | "completions");
        if runs_guests
            && !matches!(
                arguments[0],
                "bake"
                    | "browser"
                    | "check"
                    | "inspect"
                    | "log"
                    | "login"
                    | "logout"
                    | "remove"
                    | "replay"
                    | "run"
                    | "secret"
            )
        {
            command.arg("--artifact-dir").arg(self.path("artifacts"));
        }
        if runs_guests && arguments[0] != "artifacts" {
            command.args(&self.flags).arg("--cache-dir").arg(self.path("cache"));
        }
        if runs_guests && self.path("data/runtimes-v1").exists() {
            command.arg("--data-dir").arg(self.path("data"));
        }
        self.at_home(command)
    }

    /// Gives it this home folder and these variables, and pipes.
    pub(crate) fn at_home(&self, mut command: Command) -> Command {
        forget_registry_settings(&mut command);
        for variable in MOVE_FOLDERS {
            command.env_remove(variable);
        }
        command
            .current_dir(self.path(""))
            .envs(self.env.clone())
            .env("HOME", self.path(""))
            .env("USERPROFILE", self.path(""))
            // With these, Windows has its folders where Linux does.
            .env("APPDATA", self.path(".config"))
            .env("LOCALAPPDATA", self.path(".local/share"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs a line whose words have no spaces in them, on the file that [`CONFIG`] names.
    pub(crate) fn configure(&self, line: &str) -> Ran {
        self.run(&line.split(' ').chain([CONFIG]).collect::<Vec<_>>())
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub(crate) fn data_dir(&self) -> PathBuf {
        self.path(if self.path("data/runtimes-v1").exists() { "data" } else { USUAL_DATA })
    }

    /// What `runner log` shows with these flags.
    pub(crate) fn history(&self, flags: &[&str]) -> Vec<Value> {
        let mut log = Command::new(env!("CARGO_BIN_EXE_runner"));
        log.args(["log", "--json", "--data-dir"]).arg(self.data_dir()).args(flags);
        Ran::of(&mut log).ok().lines().map(|line| line.parse().unwrap()).collect()
    }

    /// A client that has said nothing yet.
    pub(crate) fn spawn(&self) -> Client {
        Client::new(self.serve_command(&[]).spawn().unwrap())
    }

    fn serve_command(&self, flags: &[&str]) -> Command {
        let served = self.served.iter().map(String::as_str);
        self.command(&["serve"].into_iter().chain(served).chain(flags.to_vec()).collect::<Vec<_>>())
    }

    /// A client that has initialised, and leaves the folder for the next.
    pub(crate) fn session(&self) -> Client {
        self.spawn().speaking("2025-11-25")
    }

    /// A client that has initialised, and keeps the folder for as long as it lives.
    pub(crate) fn connect(self) -> Client {
        self.connect_as("2025-11-25")
    }

    pub(crate) fn connect_as(self, revision: &str) -> Client {
        self.connect_with(revision, json!({}))
    }

    pub(crate) fn connect_with(self, revision: &str, capabilities: Value) -> Client {
        let mut client = self.spawn();
        client.capabilities = capabilities;
        let mut client = client.speaking(revision);
        client.setup = Some(self);
        client
    }
}

/// Whatever this machine says of registries and proxies, npm and uv then ask only a test's own.
fn forget_registry_settings(command: &mut Command) {
    for (name, _) in std::env::vars_os() {
        let lower = name.to_string_lossy().to_lowercase();
        if lower.starts_with("npm_config_")
            || lower.starts_with("uv_")
            || lower.starts_with("otel_")
            || lower.ends_with("_proxy")
        {
            command.env_remove(name);
        }
    }
    command.env("UV_PYTHON_DOWNLOADS", "never");
}

/// A preview 1 server whose one tool, `work`, runs these instructions.
pub(crate) fn module(work: &str) -> Vec<u8> {
    wat::parse_str(
        include_str!("../../wat/server.wat").replace(";; WORK", &format!("(func $work {work})")),
    )
    .unwrap()
}

/// The file that a link on stdio names.
pub(crate) fn path_of(link: &Value) -> PathBuf {
    link["description"]
        .as_str()
        .unwrap()
        .split_once("It is also the file ")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap()
        .into()
}

pub(crate) fn stored_json(link: &Value) -> Value {
    serde_json::from_slice(&fs::read(path_of(link)).unwrap()).unwrap()
}

/// That `result` is a success which the official clients take from a tool with this output schema.
#[track_caller]
pub(crate) fn assert_accepted(result: &Value, schema: &Value) {
    assert_ne!(result["isError"], true, "{}", result["content"]);
    let mut compiler = boon::Compiler::new();
    let mut schemas = boon::Schemas::new();
    compiler.add_resource("urn:schema", schema.clone()).unwrap();
    let compiled = compiler.compile("urn:schema", &mut schemas).unwrap();
    let data = result.get("structuredContent").expect("it has structured content");
    schemas.validate(data, compiled).unwrap_or_else(|error| panic!("{error:#}"));
}
