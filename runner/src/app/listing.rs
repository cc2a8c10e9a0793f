//! Waits for guests to list their tools, and says what is taking the time.

use std::time::Duration;

use tokio::time::timeout;

use crate::gateway::{Gateway, Member, Status};
use crate::packages::Progress;

/// How long a wait goes unremarked, and how often it is reported after that.
const PAUSE: Duration = Duration::from_millis(500);

/// Returns once every guest has listed its tools or failed, however long compiling takes.
pub(crate) async fn until_listed(gateway: &Gateway, progress: Progress<'_>) {
    let describe = |member: &Member| match &member.status {
        Status::Preparing(step) => (0, format!("{}: {step}", member.name)),
        Status::Compiling => (1, format!("compiling {}", member.name)),
        _ => (2, format!("starting {}", member.name)),
    };
    let mut catalog = gateway.catalog();
    while timeout(PAUSE, catalog.wait_for(|catalog| catalog.is_complete())).await.is_err() {
        let catalog = catalog.borrow();
        let pending = catalog.guests().iter().filter(|member| member.is_pending());
        // The slowest step is the one worth knowing of.
        if let Some((_, status)) = pending.map(describe).min() {
            progress(&status);
        }
    }
}
