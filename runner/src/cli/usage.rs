//! Which clients start which guests, which of their entries cannot start, and which of their servers run with no sandbox.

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
    /// A sentence for each entry of the runner's that cannot start, with the remedy.
    pub broken: Vec<String>,
    /// Why the file could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// Looks at each client's own file, at the project that we are in, and at every file that was
/// imported. `all` are the names of the guests in `config`.
pub(super) fn find(config: Option<&Path>, all: &[String], folders: &Folders) -> Vec<Usage> {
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

fn read(client: Client, file: PathBuf, config: Option<&Path>, all: &[String]) -> Usage {
    let mut usage = Usage {
        client: client.name(),
        file,
        guests: Vec::new(),
        outside: Vec::new(),
        broken: Vec::new(),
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
        let mut note_broken = |fault: String| {
            let (client, name) = (usage.client, server.name());
            usage.broken.push(format!(
                "The entry `{name}` of {client}, in {}, {fault}.",
                usage.file.display()
            ));
        };
        let program = PathBuf::from(fill(server.command().unwrap_or_default().into()));
        if program.is_absolute() && !program.is_file() {
            let own = env::current_exe().unwrap_or_default();
            let (program, own) = (program.display(), own.display());
            note_broken(format!("starts {program}, which is gone; make its command {own}"));
        }
        let Some((file, named)) = guests_served_by(&words) else { continue };
        let file = root.join(file);
        // A path that is relative, or has a placeholder, is for the client to complete.
        if file.is_absolute() && !file.to_string_lossy().contains('$') && !file.exists() {
            note_broken(format!(
                "serves {}, which is gone; restore that, or remove the entry",
                file.display()
            ));
        } else if config
            .is_some_and(|config| fs::canonicalize(file).ok() == fs::canonicalize(config).ok())
        {
            if let [guest, ..] = &named[..]
                && !named.iter().any(|guest| all.contains(guest))
            {
                note_broken(format!(
                    "serves `{guest}`, which is no guest; add that with `runner add`, or remove the entry"
                ));
            }
            usage.guests.extend(
                all.iter().filter(|guest| named.is_empty() || named.contains(guest)).cloned(),
            );
        }
    }
    usage.outside =
        document.outside_the_sandbox().iter().map(|server| server.name().into()).collect();
    usage
}
