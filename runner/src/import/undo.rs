//! Puts moved entries back or takes them out, and removes what no entry needs any more.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::Error;
use super::record::{Move, Record, launch_of};
use crate::atomic_file;
use crate::clients::{Client, ClientFile, Document};
use crate::config::{Editor, Folders};
use crate::packages::{Packages, Progress};

/// One thing that the user is to be told.
pub(crate) enum Undone {
    /// With the entry's name.
    PutBack(String),
    /// No entry starts this guest any more.
    NoEntry(String),
    /// Another entry now has the name of one that was taken out.
    NameTaken(String),
    /// What a killed command left could not be dealt with, for this reason.
    Unsettled(Error),
    TakenOut {
        entry: String,
        file: PathBuf,
    },
    DataKept {
        guest: String,
        folder: PathBuf,
    },
    SecretKept {
        guest: String,
        file: PathBuf,
    },
}

/// `names` are the entries to put back; with none, all are.
pub(crate) fn put_back(
    client: Client,
    path: &Path,
    names: &[String],
    folders: &Folders,
    progress: Progress<'_>,
) -> Result<Vec<Undone>, Error> {
    settle(folders, progress)?;
    let turn = folders.packages().turn_to_configure(progress)?;
    let mut record = Record::read_in_turn(folders)?;
    let mut file = ClientFile::open(client, path)?;
    let is_named = |moved: &Move| moved.place.last().is_some_and(|name| names.contains(name));
    let is_chosen = |moved: &&mut Move| moved.file == path && (names.is_empty() || is_named(moved));
    let mut report = Vec::new();
    let mut forgotten = Vec::new();
    for moved in record.moves.iter_mut().rev().filter(is_chosen) {
        let name = moved.place.last().cloned().unwrap_or_default();
        match (moved.entry_in(&file.document), &moved.taken_out) {
            (Some(server), _) => {
                report.push(Undone::PutBack(server.name().into()));
                moved.place = server.place;
                moved.unsettled = true;
                file.document = restored(client, &file, moved)?;
            }
            (None, Some(entry)) if file.document.server_at(&moved.place).entry.is_null() => {
                report.push(Undone::PutBack(name));
                let added = file.document.change(&moved.place, entry.clone());
                added.map_err(|problem| file.untouched(problem))?;
                forgotten.push(moved.place.clone());
            }
            (None, Some(_)) => report.push(Undone::NameTaken(name)),
            (None, None) => {
                report.push(Undone::NoEntry(moved.guest.clone()));
                forgotten.push(moved.place.clone());
            }
        }
    }
    if report.is_empty() {
        return Err(Error::NothingMoved(path.into()));
    }
    record.save()?;
    if file.has_changed() {
        file.save()?;
    }
    record.moves.retain(|moved| moved.file != path || !forgotten.contains(&moved.place));
    record.save()?;
    drop(turn);
    report.reverse();
    report.extend(settle(folders, progress)?);
    Ok(report)
}

/// For a guest that is about to be removed from the file that `editor` has. Its entries are not put
/// back, since the server would then run with no sandbox. Unless it is to be `forgotten`, the record
/// keeps them for [`put_back`]. Once the guest is gone, [`settle`] deletes its secrets.
pub(crate) fn take_out(
    editor: &Editor,
    guest: &str,
    is_forgotten: bool,
    folders: &Folders,
) -> Result<Vec<Undone>, Error> {
    let mut record = Record::read_in_turn(folders)?;
    let mut report = Vec::new();
    for index in 0..record.moves.len() {
        let moved = &mut record.moves[index];
        if !moved.is_of(&editor.path, guest) || !moved.file.exists() {
            continue;
        }
        let client = moved.client();
        let mut file = ClientFile::open(client, &moved.file)?;
        let Some(server) = moved.entry_in(&file.document) else { continue };
        report.push(Undone::TakenOut { entry: server.name().into(), file: moved.file.clone() });
        moved.place = server.place;
        let original = restored(client, &file, moved)?.server_at(&moved.place).entry;
        moved.taken_out = (!is_forgotten).then_some(original);
        moved.unsettled = true;
        file.document
            .change(&moved.place, Value::Null)
            .map_err(|problem| file.untouched(problem))?;
        record.save()?;
        file.save()?;
    }
    Ok(report)
}

/// Finishes each move that is unsettled, by what its client's file now says. If an entry there starts
/// the guest, the move stands. Otherwise the guest and its secrets go.
pub(crate) fn settle(folders: &Folders, progress: Progress<'_>) -> Result<Vec<Undone>, Error> {
    let mut report = Vec::new();
    for moved in Record::read(folders)?.moves.iter().filter(|moved| moved.unsettled) {
        // One file that cannot be read must not stop every command.
        match settle_one(moved, folders, progress) {
            Ok(events) => report.extend(events),
            Err(error) => report.push(Undone::Unsettled(error)),
        }
    }
    Ok(report)
}

fn settle_one(
    seen: &Move,
    folders: &Folders,
    progress: Progress<'_>,
) -> Result<Vec<Undone>, Error> {
    let packages = folders.packages();
    let mut editor = Editor::open(Some(&seen.config), &packages, progress)?;
    // Whoever had the turn before us may have settled it.
    let mut record = Record::read_in_turn(folders)?;
    let is_it =
        |moved: &Move| moved.unsettled && moved.file == seen.file && moved.place == seen.place;
    let Some(index) = record.moves.iter().position(is_it) else { return Ok(Vec::new()) };
    let mut moved = record.moves.remove(index);
    moved.unsettled = false;
    let has_entry = moved.file.exists()
        && moved.entry_in(&ClientFile::open(moved.client(), &moved.file)?.document).is_some();
    let is_needed =
        |other: &Move| other.is_of(&moved.config, &moved.guest) && other.taken_out.is_none();
    let mut report = Vec::new();
    if has_entry {
        moved.taken_out = None;
    } else if !record.moves.iter().any(is_needed) {
        report = remove_guest(&moved, &mut editor, &packages)?;
    }
    if has_entry || moved.taken_out.is_some() {
        record.moves.insert(index, moved);
    }
    record.save()?;
    Ok(report)
}

/// To the byte if the entry's text is as we left it. The client may have written the file anew.
fn restored(client: Client, file: &ClientFile, moved: &Move) -> Result<Document, Error> {
    let text = file.document.text();
    if text.matches(&moved.inserted).count() == 1
        && let Ok(exact) =
            Document::parse(client, text.replacen(&moved.inserted, &moved.removed, 1))
        && launch_of(&exact.server_at(&moved.place)) == moved.launch
    {
        return Ok(exact);
    }
    let patched = Document::parse(client, text.into())
        .and_then(|mut document| document.change(&moved.place, moved.undoing()).map(|()| document));
    Ok(patched.map_err(|problem| file.untouched(problem))?)
}

/// What cannot be had back from the entry is kept, and pointed out.
fn remove_guest(
    moved: &Move,
    editor: &mut Editor,
    packages: &Packages,
) -> Result<Vec<Undone>, Error> {
    let guest = &moved.guest;
    let mut report = Vec::new();
    if let Ok(source) = editor.guest(guest) {
        editor.remove(guest);
        editor.save()?;
        let data =
            packages.data_of(guest, &source)?.map(|data| data.join(Packages::part_for(None)));
        let has_files =
            |folder: &PathBuf| fs::read_dir(folder).is_ok_and(|mut all| all.next().is_some());
        let places = data.iter().flat_map(|data| [data.join("home"), data.join("layer")]);
        report.extend(
            places
                .filter(has_files)
                .map(|folder| Undone::DataKept { guest: guest.clone(), folder }),
        );
    }
    for file in &moved.secrets {
        atomic_file::remove_leftovers(file);
        match fs::read_to_string(file) {
            Ok(secret) if moved.held(&secret) => {
                fs::remove_file(file).map_err(|error| Error::Write(file.clone(), error))?;
            }
            Ok(_) => report.push(Undone::SecretKept { guest: guest.clone(), file: file.clone() }),
            Err(_) => {}
        }
    }
    Ok(report)
}
