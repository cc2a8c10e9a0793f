//! A client's file for `runner import` to move servers out of.

use std::fs;
use std::process::Command;

use super::{Client, Ran, Registry, Setup, Value, json};

pub(crate) const FILE: &str = "client/settings";
pub(crate) const SECRET: &str = "hunter2-and-more";

pub(crate) fn import(setup: &Setup, client: &str, more: &str) -> Ran {
    setup.configure(format!("import --client {client} --file {FILE} {more}").trim_end())
}

pub(crate) fn with_servers(registry: &Registry, servers: Value) -> Setup {
    registry.setup().servers(servers)
}

pub(crate) fn npx(words: &[&str]) -> Value {
    json!({ "command": "npx", "args": ([&["-y"], words].concat()) })
}

pub(crate) fn with_env(mut entry: Value, variables: Value) -> Value {
    entry["env"] = variables;
    entry
}

pub(crate) fn entries(setup: &Setup) -> Value {
    setup.read(FILE).parse::<Value>().unwrap()["mcpServers"].take()
}

/// Starts an entry as its client would.
pub(crate) fn start(setup: &Setup, entry: &Value) -> Client {
    start_in(setup, entry, "")
}

/// `folder` is the one that the client is opened in.
pub(crate) fn start_in(setup: &Setup, entry: &Value, folder: &str) -> Client {
    let program = entry["command"].as_str().filter(|command| *command != "runner");
    let mut command = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_runner")));
    let project = setup.path(folder).display().to_string();
    let words = entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    command.args(words.map(|word| word.replace("${workspaceFolder}", &project)));
    let mut command = setup.at_home(command);
    let variables = entry["env"].as_object().into_iter().flatten();
    command.envs(variables.map(|(name, value)| (name, value.as_str().unwrap())));
    Client::new(command.current_dir(project).spawn().unwrap()).speaking("2025-11-25")
}

impl Setup {
    pub(crate) fn servers(self, servers: Value) -> Self {
        self.put(FILE, format!("{:#}", json!({ "mcpServers": servers })))
    }

    /// Runs a line whose words have no spaces in them.
    pub(crate) fn run_in(&self, folder: &str, line: &str) -> Ran {
        Ran::of(self.command(&line.split(' ').collect::<Vec<_>>()).current_dir(self.path(folder)))
    }

    /// The content of each file in the runner's folder of secrets.
    pub(crate) fn stored_secrets(&self) -> Vec<String> {
        let files = fs::read_dir(self.data_dir().join("secrets-v1")).into_iter().flatten();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }
}
