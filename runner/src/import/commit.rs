//! Changes the files, in an order that leaves them consistent wherever it is stopped.
//!
//! The record comes first, with each move marked as unsettled. Then come the configuration, the
//! secrets that it names, and the client's file. [`settle`](super::undo::settle) deals with what an
//! interruption leaves.

use std::path::PathBuf;

use super::candidate::Candidate;
use super::error::Error;
use super::new_entry;
use super::record::{Move, Record, difference, inverse, launch_of};
use super::request::Request;
use crate::clients::ClientFile;
use crate::config::Editor;

/// Returns the files of data that were not copied, each with its guest.
pub(super) fn commit(
    request: &Request<'_>,
    candidates: &[Candidate],
    mut editor: Editor,
    mut record: Record,
) -> Result<Vec<(String, PathBuf)>, Error> {
    let mut file = ClientFile::open(request.client, &request.file)?;
    let mut not_copied = Vec::new();
    for candidate in candidates {
        let Candidate { server, guest, .. } = candidate;
        if launch_of(&file.document.server_at(&server.place)) != launch_of(server) {
            return Err(Error::ChangedMeanwhile(request.file.clone()));
        }
        let changes = new_entry::changes(request, candidate, &editor.path)?;
        let undoing = inverse(&changes, &server.entry);
        let before = file.document.text().to_owned();
        file.document.change(&server.place, changes).map_err(|problem| file.untouched(problem))?;
        let (removed, inserted) = difference(&before, file.document.text());
        let twin = record.twins_of(server, &editor.path).find(|twin| twin.guest == *guest);
        let secrets = twin
            .filter(|_| candidate.shared_grants.is_some())
            .map_or(candidate.secrets.paths(), |twin| twin.secrets.clone());
        record.moves.retain(|old| old.file != request.file || old.place != server.place);
        record.moves.push(Move {
            file: request.file.clone(),
            place: server.place.clone(),
            config: editor.path.clone(),
            guest: guest.clone(),
            launch: launch_of(server),
            removed: removed.into(),
            inserted: inserted.into(),
            secrets,
            undoing: Some(undoing),
            taken_out: None,
            unsettled: true,
        });
        let left = candidate.saved.carry_into(&candidate.data);
        let left = left.map_err(|error| Error::CopyData(guest.clone(), error))?;
        not_copied.extend(left.into_iter().map(|path| (guest.clone(), path.into())));
    }
    record.save()?;
    editor.save()?;
    candidates.iter().try_for_each(|candidate| candidate.secrets.save())?;
    file.save()?;
    record.moves.iter_mut().for_each(|moved| moved.unsettled = false);
    record.save()?;
    Ok(not_copied)
}
