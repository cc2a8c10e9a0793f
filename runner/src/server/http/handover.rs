//! Lets a legacy session go on at another replica, when its own is drained.
//!
//! Few clients begin a new session by themselves. So a runner that drains leaves each of its own
//! as a file, `sessions-v1/ID`, among its caller's artifacts. The runner that is next asked for that
//! session takes the file. Its guests' state is not handed over.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use super::reply::Refusal;
use super::sessions::Live;
use super::tenant::Tenant;
use crate::gateway::{Remembered, Session};
use crate::{atomic_file, blocking, platform};

const FOLDER: &str = "sessions-v1";

impl Tenant {
    pub(super) async fn hand_over_sessions(&self) {
        self.hand_over(self.sessions.ids()).await;
    }

    pub(super) async fn hand_over(&self, ids: Vec<String>) {
        let remembered = |id: String| {
            let remembered = self.sessions.find(&id).ok()?.session.client.remembered()?;
            Some((id, remembered))
        };
        let sessions: Vec<_> = ids.into_iter().filter_map(remembered).collect();
        if sessions.is_empty() {
            return;
        }
        let (folder, lifetime) = (self.handover_folder(), self.sessions.idle_timeout);
        if let Err(error) = blocking::run(move || write(&folder, &sessions, lifetime)).await {
            tracing::warn!(
                "cannot leave sessions for another replica in the artifact folder: {error}"
            );
        }
    }

    /// One of its own, or one that has been left for it. A runner that is draining leaves that again.
    pub(super) async fn session(
        &self,
        id: &str,
        is_handing_over: bool,
    ) -> Result<Arc<Live>, Refusal> {
        let found = self.sessions.find(id);
        if found.is_ok() || id.len() != 32 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return found;
        }
        // A second request for it must wait until it is among ours.
        let _turn = self.sessions.adopting.lock().await;
        let (file, lifetime) = (self.handover_folder().join(id), self.sessions.idle_timeout);
        if let Some(remembered) = blocking::run(move || take(&file, lifetime)).await {
            let session = Session::new(self.gateway.clone());
            if session.client.resume(remembered).is_some() {
                self.sessions.open_as(id.into(), session)?;
                tracing::info!("took over a session from a runner that was drained");
                if is_handing_over {
                    self.hand_over(vec![id.into()]).await;
                }
            }
        }
        self.sessions.find(id)
    }

    /// `id` is that of a session which it has had.
    pub(super) async fn take_back(&self, id: &str) {
        let file = self.handover_folder().join(id);
        // Another replica may have taken it.
        let _ = blocking::run(move || fs::remove_file(file)).await;
    }

    fn handover_folder(&self) -> PathBuf {
        self.gateway.settings.artifacts.folder().join(FOLDER)
    }
}

fn write(folder: &Path, sessions: &[(String, Remembered)], lifetime: Duration) -> io::Result<()> {
    platform::private_dir(folder.parent().unwrap_or(folder))?;
    platform::private_dir(folder)?;
    for entry in
        fs::read_dir(folder)?.flatten().filter(|entry| has_expired(&entry.path(), lifetime))
    {
        // Another replica may have been first.
        let _ = fs::remove_file(entry.path());
    }
    sessions.iter().try_for_each(|(id, remembered)| {
        let file = folder.join(id);
        atomic_file::replace_privately(&file, &serde_json::to_vec(remembered)?, &file)
    })
}

/// Of two replicas that try, only the one that removes the file has it.
fn take(file: &Path, lifetime: Duration) -> Option<Remembered> {
    let (text, is_stale) = (fs::read(file).ok()?, has_expired(file, lifetime));
    fs::remove_file(file).ok().filter(|()| !is_stale)?;
    serde_json::from_slice(&text).ok()
}

fn has_expired(file: &Path, lifetime: Duration) -> bool {
    let age = fs::metadata(file).ok().and_then(|file| file.modified().ok()?.elapsed().ok());
    age.is_some_and(|age| age > lifetime)
}
