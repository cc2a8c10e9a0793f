//! Where a path really leads, and what it depends on to get there.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::grants::{PathRule, Reason};

/// As on Linux.
const MAX_TURNS: usize = 40;

pub(super) struct Route {
    /// Canonical as far as it exists.
    pub end: PathBuf,
    /// Each link that is followed, and each folder that `..` leaves. With another in its place, the
    /// path would lead elsewhere.
    turns: Vec<PathBuf>,
}

impl Route {
    /// `path` is absolute.
    pub(super) fn of(path: &Path) -> Self {
        let mut turns = Vec::new();
        let end = follow(path, &mut turns);
        Self { end: canonical_so_far(&end).unwrap_or(end), turns }
    }

    pub(super) fn is_straight(&self) -> bool {
        self.turns.is_empty()
    }

    /// A rule for its end, and those that keep the way there as it is.
    pub(super) fn rules(&self, reason: Reason) -> Vec<PathRule> {
        let mut rules = self.rules_for_the_way(&reason);
        rules.push(PathRule::at(&self.end, reason));
        rules
    }

    pub(super) fn rules_for_the_way(&self, reason: &Reason) -> Vec<PathRule> {
        let reason = match reason {
            Reason::Denied(_) | Reason::ReadOnlyGrant(_) => return Vec::new(),
            Reason::RunnersOwn(what) => Reason::RunnerTrusts(what),
            Reason::Secret => Reason::RunnerTrusts("the file of a secret"),
            Reason::RunnerTrusts(_) | Reason::RunsCode(_) => reason.clone(),
        };
        self.turns.iter().map(|turn| PathRule::at(turn, reason.clone()).only_the_entry()).collect()
    }
}

/// An absolute path, with as much of it as exists in its canonical form.
pub(super) fn canonical_so_far(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(Some(path).filter(|path| path.is_absolute())?).ok()?;
    let existing = path.ancestors().find(|ancestor| ancestor.exists())?;
    let mut canonical = fs::canonicalize(existing).ok()?;
    canonical.extend(path.strip_prefix(existing).ok()?);
    Some(canonical)
}

fn follow(path: &Path, turns: &mut Vec<PathBuf>) -> PathBuf {
    let mut reached = PathBuf::new();
    for step in path.components() {
        if step == Component::ParentDir {
            turns.push(reached.clone());
            reached.pop();
            continue;
        }
        reached.push(step);
        if turns.len() < MAX_TURNS
            && let Ok(target) = fs::read_link(&reached)
        {
            turns.push(reached.clone());
            reached.pop();
            reached = follow(&reached.join(target), turns);
        }
    }
    reached
}
