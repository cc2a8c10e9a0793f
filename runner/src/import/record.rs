//! What `runner import` has changed in clients' files, so that it can be put back.
//!
//! It is one private JSON file, since the entries hold keys.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::Error;
use crate::clients::{Client, Document, Server};
use crate::config::Folders;
use crate::units::MIB;
use crate::{atomic_file, platform, text_file};

const MAX_LEN: u64 = 64 * MIB as u64;

/// Whoever saves one must have held the turn to change a configuration since it was read.
pub(crate) struct Record {
    path: PathBuf,
    /// In the order in which they were made.
    pub(super) moves: Vec<Move>,
}

/// One entry that was moved.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Move {
    /// The client's file, and the keys that lead to the entry.
    pub file: PathBuf,
    pub place: Vec<String>,
    /// The `runner.toml` that it went into, and its name there.
    pub config: PathBuf,
    pub guest: String,
    /// See [`launch_of`].
    pub launch: Value,
    /// The text that was taken out of the file, and the text that took its place.
    pub removed: String,
    pub inserted: String,
    /// The files that were made for its secrets.
    pub secrets: Vec<PathBuf>,
    /// A merge patch that makes the entry what it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoing: Option<Value>,
    /// The whole entry as it was, if `runner remove` has taken it out of the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken_out: Option<Value>,
    /// Whether a command has begun to change the entry, and has not finished.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unsettled: bool,
}

impl Record {
    pub(crate) fn read(folders: &Folders) -> Result<Self, Error> {
        let path = folders.imports()?.join("moves.json");
        if !path.exists() {
            return Ok(Self { path, moves: Vec::new() });
        }
        let moves = serde_json::from_str(&text_file::read_up_to(&path, MAX_LEN)?)
            .map_err(|error| Error::DamagedRecord { path: path.clone(), line: error.line() })?;
        Ok(Self { path, moves })
    }

    /// For whoever holds the turn, and so may clear away what a killed command left.
    pub(super) fn read_in_turn(folders: &Folders) -> Result<Self, Error> {
        Self::read(folders).inspect(|record| atomic_file::remove_leftovers(&record.path))
    }

    /// Each file that has been imported.
    pub(crate) fn files(&self) -> Vec<(Client, PathBuf)> {
        self.moves.iter().map(|moved| (moved.client(), moved.file.clone())).collect()
    }

    pub(super) fn save(&self) -> Result<(), Error> {
        let text = serde_json::to_string_pretty(&self.moves).expect("its keys are strings");
        platform::private_dir(self.path.parent().unwrap_or(&self.path))
            .and_then(|()| atomic_file::replace_privately(&self.path, text.as_bytes(), &self.path))
            .map_err(|error| Error::Write(self.path.clone(), error))
    }

    /// The earlier moves into `config` of servers that were started in just this way.
    pub(super) fn twins_of(&self, server: &Server, config: &Path) -> impl Iterator<Item = &Move> {
        let launch = launch_of(server);
        let standing = self.moves.iter().filter(|moved| moved.taken_out.is_none());
        standing.filter(move |moved| moved.config == config && moved.launch == launch)
    }
}

impl Move {
    pub(super) fn is_of(&self, config: &Path, guest: &str) -> bool {
        let real = |path: &Path| std::fs::canonicalize(path).unwrap_or(path.into());
        self.guest == guest && real(&self.config) == real(config)
    }

    /// The client whose file it is, or else one whose files are of the same shape.
    pub(super) fn client(&self) -> Client {
        let is_its_own = |client: &Client| {
            let in_project = client.project_file("".as_ref());
            client.file().and_then(|file| dunce::canonicalize(file).ok()).as_ref()
                == Some(&self.file)
                || in_project.is_some_and(|file| self.file.ends_with(file))
        };
        let is_alike = |client: &Client| {
            self.place.iter().rev().nth(1).is_none_or(|key| key == client.section())
        };
        let alike = || Client::ALL.into_iter().filter(is_alike);
        alike()
            .find(is_its_own)
            .or(alike().find(|client| *client != Client::ClaudeDesktop))
            .unwrap_or(Client::ClaudeCode)
    }

    /// The entry that starts its guest. The user may have renamed it.
    pub(super) fn entry_in(&self, document: &Document) -> Option<Server> {
        let is_its = |server: &Server| {
            let args = server.args();
            let named: Vec<_> =
                args.windows(2).filter(|pair| pair[0] == "--guest").map(|pair| &pair[1]).collect();
            // An entry from `runner install` may name the guest too.
            named == [&self.guest]
                && (server.place == self.place || args.contains(&"--no-prefix".into()))
        };
        [document.server_at(&self.place)].into_iter().chain(document.servers()).find(is_its)
    }

    /// A record with no patch is of a move that changed only the members in its launch.
    pub(super) fn undoing(&self) -> Value {
        self.undoing.clone().unwrap_or_else(|| {
            let mut changes =
                json!({ "command": self.launch["command"], "args": self.launch["args"] });
            if self.launch["env"].is_object() {
                changes["env"] = self.launch["env"].clone();
            }
            changes
        })
    }

    /// Whether the entry had this text in it.
    pub(super) fn held(&self, secret: &str) -> bool {
        self.launch.to_string().contains(Value::from(secret).to_string().trim_matches('"'))
    }
}

/// All that decides how a server is started.
pub(super) fn launch_of(server: &Server) -> Value {
    if server.is_remote() {
        return server.remote_members().into();
    }
    json!({
        "command": server.member("command"),
        "args": server.member("args"),
        "env": server.member(server.variables_key()),
        "cwd": server.member("cwd").as_str().or(server.project()),
    })
}

/// The merge patch that undoes `changes` to `old`.
pub(super) fn inverse(changes: &Value, old: &Value) -> Value {
    match changes.as_object().filter(|_| old.is_object()) {
        Some(members) => {
            let undo = |(key, change): (&String, &Value)| (key.clone(), inverse(change, &old[key]));
            Value::Object(members.iter().map(undo).collect())
        }
        None => old.clone(),
    }
}

/// The parts of two texts that differ, from the first such line to the last.
pub(super) fn difference<'a>(old: &'a str, new: &'a str) -> (&'a str, &'a str) {
    let lines = |text: &'a str| text.split_inclusive('\n');
    let same_len = |pairs: &mut dyn Iterator<Item = (&str, &str)>| -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(line, _)| line.len()).sum()
    };
    let start = same_len(&mut lines(old).zip(lines(new)));
    let (old, new) = (&old[start..], &new[start..]);
    let end = same_len(&mut lines(old).rev().zip(lines(new).rev()));
    (&old[..old.len() - end], &new[..new.len() - end])
}
