//! Which clients start which guests, and which of their servers run with no sandbox.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Serialize;

use super::install::guests_served_by;
use crate::clients::{Client, ClientFile, Filled};
use crate::config::Folders;
use crate::import::Record;

/// One client's file.
#[derive(Serialize)]
pub(super) struct Usage {
    pub client: &'static str,
    pub file: PathBuf,
    /// Those of the configuration that it starts.
    pub guests: Vec<String>,
    /// The entries that start something else on this machine.
    pub outside: Vec<String>,
    /// Why the file could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// Looks at each client's own file, at the project that we are in, and at every file that was
/// imported. `all` are the names of the guests in `config`.
pub(super) fn find(config: &Path, all: &[String], folders: &Folders) -> Vec<Usage> {
    let here = env::current_dir().unwrap_or_default();
    let own = Client::ALL.map(|client| Some((client, client.file()?)));
    let of_project = Client::ALL.map(|client| Some((client, client.nearest_project_file(&here)?)));
    let imported = Record::read(folders).map(|record| record.files()).unwrap_or_default();
    let mut usages: Vec<Usage> = Vec::new();
    for (client, file) in own.into_iter().chain(of_project).flatten().chain(imported) {
        let Ok(file) = dunce::canonicalize(file) else { continue };
        if usages.iter().all(|usage| usage.file != file) {
            usages.push(read(client, file, config, all));
        }
    }
    usages
}

fn read(client: Client, file: PathBuf, config: &Path, all: &[String]) -> Usage {
    let mut usage = Usage {
        client: client.name(),
        file,
        guests: Vec::new(),
        outside: Vec::new(),
        problem: None,
    };
    let document = match ClientFile::read(client, &usage.file) {
        Ok(document) => document,
        Err(error) => return Usage { problem: Some(error.to_string()), ..usage },
    };
    let is_root = |root: &&Path| client.project_file(root).as_ref() == Some(&usage.file);
    let root = usage.file.ancestors().find(is_root).unwrap_or(Path::new("")).to_owned();
    for server in document
        .servers()
        .iter()
        .filter(|server| server.is_the_runner() && !document.is_disabled(server))
    {
        let fill = |word: String| match client.fill(&word, ".") {
            Filled::Fixed(filled) => filled,
            Filled::ByClient { .. } => word,
        };
        let words: Vec<_> = server.args().into_iter().map(fill).collect();
        let Some((file, named)) = guests_served_by(&words) else { continue };
        if fs::canonicalize(root.join(file)).ok() == fs::canonicalize(config).ok() {
            usage.guests.extend(
                all.iter().filter(|guest| named.is_empty() || named.contains(guest)).cloned(),
            );
        }
    }
    usage.outside =
        document.outside_the_sandbox().iter().map(|server| server.name().into()).collect();
    usage
}
