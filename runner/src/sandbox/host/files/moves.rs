//! Moving a folder moves all that is in it, which no rule may then lose or gain.

use super::denial::Denial;
use super::error::{ErrorCode, FileError, Outcome};
use super::place::Place;

/// Whether the same rules hold for what is within either place.
pub(super) fn have_same_rules(source: &Place<'_>, target: &Place<'_>) -> bool {
    !crosses_into_or_out_of_data(source, target)
        && source.progress.differs_from(&target.progress, source.rules).is_none()
}

/// For places that do not have the same rules.
pub(super) fn refusal_to_move(source: &Place<'_>, target: &Place<'_>) -> FileError {
    // As between two disks. Programs then copy each file, and each is judged.
    if crosses_into_or_out_of_data(source, target) {
        return ErrorCode::CrossDevice.into();
    }
    let Some(rule) = source.progress.differs_from(&target.progress, source.rules) else {
        return ErrorCode::CrossDevice.into();
    };
    let is_at_source = source.progress.begun(source.rules).any(|begun| begun == rule);
    if is_at_source { source } else { target }.deny(Denial::OnTheWay(&rule.reason))
}

/// Another instance may have put a folder at `source` since we looked. A rename would move that, but no
/// system links one. Where a link cannot be made, the guest is told to copy.
pub(super) fn move_unless_folder(source: &Place<'_>, target: &Place<'_>) -> Outcome<()> {
    let is_same_file =
        target.status.is_some_and(|old| Some(old.id) == source.status.map(|new| new.id));
    if is_same_file {
        return Ok(());
    }
    let halfway = format!(".moving-{:016x}", rand::random::<u64>()).into_bytes();
    let linked = source.folder.hard_link(&source.name, &target.folder, &halfway);
    linked.map_err(|_| ErrorCode::CrossDevice)?;
    if let Err(error) = target.folder.rename(&halfway, &target.folder, &target.name) {
        target.folder.remove_file(&halfway)?;
        return Err(error.into());
    }
    Ok(source.folder.remove_file(&source.name)?)
}

fn crosses_into_or_out_of_data(source: &Place<'_>, target: &Place<'_>) -> bool {
    source.data().is_some() != target.data().is_some()
}
