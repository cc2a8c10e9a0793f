//! `runner import --undo`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::record::{Move, Record, launch_of};
use crate::cli::{Result, progress, say};
use crate::clients::{Client, ClientFile, Document, Server};
use crate::config::{Editor, Folders};
use crate::packages::Packages;

/// `names` are the entries to put back; with none, all are.
pub(super) fn run(client: Client, path: &Path, names: &[String], folders: &Folders) -> Result<u8> {
    let packages = folders.packages();
    let turn = progress::showing(|progress| packages.turn_to_configure(progress))?;
    let mut record = Record::read(folders)?;
    let is_chosen = |it: &mut Move| {
        it.file == path
            && (names.is_empty() || it.place.last().is_some_and(|name| names.contains(name)))
    };
    let chosen: Vec<_> = record.moves.extract_if(.., is_chosen).collect();
    if chosen.is_empty() {
        return Err(format!("no such server has been moved out of {}", path.display()).into());
    }
    let (mut file, mut sentences, mut undone) =
        (ClientFile::open(client, path)?, Vec::new(), Vec::new());
    for mut moved in chosen.into_iter().rev() {
        let guest = moved.guest.clone();
        let is_its = |server: &Server| {
            let args = server.args();
            let named: Vec<_> =
                args.windows(2).filter(|it| it[0] == "--guest").map(|it| &it[1]).collect();
            // The user may have renamed it. But an entry from `runner install` may name the guest too.
            named == [&guest]
                && (server.place == moved.place || args.contains(&"--no-prefix".into()))
        };
        let mut servers =
            [file.document.server_at(&moved.place)].into_iter().chain(file.document.servers());
        let Some(server) = servers.find(is_its) else {
            sentences.push(format!(
                "No entry starts the guest `{guest}` now, so there is nothing to put back. It keeps its settings and its secrets; `runner remove` removes it."
            ));
            continue;
        };
        sentences.push(format!("`{}` is as it was.", server.name()));
        moved.place = server.place;
        file.document = restored(client, &file, &moved)?;
        undone.push(moved);
    }
    if file.has_changed() {
        file.save()?;
    }
    record.save()?;
    drop(turn);
    sentences.iter().rev().try_for_each(|sentence| say(sentence))?;
    for moved in undone.iter().rev() {
        let is_shared = |other: &Move| other.config == moved.config && other.guest == moved.guest;
        if !record.moves.iter().any(is_shared) {
            remove_guest(moved, &packages)?;
        }
    }
    say("Restart the client.")?;
    Ok(0)
}

/// To the byte if the entry's text is as we left it. The client may have written the file anew.
fn restored(client: Client, file: &ClientFile, moved: &Move) -> Result<Document> {
    let text = file.document.text();
    if text.matches(&moved.inserted).count() == 1
        && let Ok(exact) =
            Document::parse(client, text.replacen(&moved.inserted, &moved.removed, 1))
        && launch_of(&exact.server_at(&moved.place)) == moved.launch
    {
        return Ok(exact);
    }
    let mut changes = json!({ "command": moved.launch["command"], "args": moved.launch["args"] });
    if let Value::Object(variables) = &moved.launch["env"] {
        changes["env"] = variables.clone().into();
    }
    let mut document = Document::parse(client, text.into())?;
    document.change(&moved.place, changes).map_err(|problem| file.untouched(problem))?;
    Ok(document)
}

/// What cannot be had back from the client's file is kept, and pointed out.
fn remove_guest(moved: &Move, packages: &Packages) -> Result<()> {
    let guest = &moved.guest;
    let mut editor =
        progress::showing(|progress| Editor::open(Some(&moved.config), packages, progress))?;
    if let Ok(source) = editor.guest(guest) {
        editor.remove(guest);
        editor.save()?;
        let data =
            packages.data_of(guest, &source)?.map(|data| data.join(Packages::part_for(None)));
        let has_files =
            |folder: &PathBuf| fs::read_dir(folder).is_ok_and(|mut it| it.next().is_some());
        let places = data.iter().flat_map(|data| [data.join("home"), data.join("layer")]);
        for folder in places.filter(has_files) {
            say(&format!("What `{guest}` saved in the sandbox is kept in {}.", folder.display()))?;
        }
    }
    let originals: Vec<_> =
        moved.launch["env"].as_object().into_iter().flatten().map(|(_, it)| it).collect();
    for file in &moved.secrets {
        match fs::read_to_string(file) {
            Ok(secret) if originals.iter().any(|original| **original == secret) => {
                fs::remove_file(file)?
            }
            Ok(_) => say(&format!(
                "A secret of `{guest}` that is not in its entry is kept in {}.",
                file.display()
            ))?,
            Err(_) => {}
        }
    }
    Ok(())
}
