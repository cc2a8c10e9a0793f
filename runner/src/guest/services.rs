//! What all guests share.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SetOnce, broadcast, watch};

use super::roots::ClientRoots;
use super::turns::Turns;
use super::{GuestLine, InstanceLimit};
use crate::json::Json;
use crate::packages::Packages;
use crate::protocol::capabilities;
use crate::sandbox::{Engine, Program};
use crate::telemetry::Telemetry;

/// The code for one digest, once some guest has obtained it.
pub(super) type Shared = tokio::sync::Mutex<Option<Program>>;

pub(crate) struct Services {
    pub engine: Arc<Engine>,
    pub packages: Packages,
    pub instance_limit: Option<Arc<InstanceLimit>>,
    pub telemetry: Arc<Telemetry>,
    /// Where guests' logs go, besides `tracing`.
    pub lines: Option<broadcast::Sender<GuestLine>>,
    /// What guests are told that their client can do. None is started or listed until this is set.
    pub capabilities: SetOnce<Json>,
    pub roots: watch::Sender<ClientRoots>,
    /// Whether to log the variables that a guest needs and lacks. A command may say so itself.
    pub warns_of_needs: bool,
    /// Whether guests are recorded if their settings ask for it. Merely listing one records nothing.
    pub records: bool,
    /// Whether the guests are served, and not merely started by a command that reports on them.
    pub has_clients: bool,
    /// The first thing that has gone wrong with a recording, for a command that shows no log.
    pub recording_problem: OnceLock<String>,
    pub turns: Turns,
    /// It has a receiver for each dismissed instance that is still writing over a file, and for each
    /// recording that is still being written.
    pub last_saves: watch::Sender<()>,
    /// The programs in use, by digest, so that each is compiled and mapped once.
    pub(super) programs: Mutex<HashMap<String, Weak<Shared>>>,
    /// Whether to start guests at once, rather than trust a cached listing.
    pub(super) eager: bool,
    /// Each holds a whole guest's file in memory, and a compiler much more.
    pub(super) readers: Semaphore,
    pub(super) compilers: Semaphore,
}

impl Services {
    pub(crate) fn new(engine: Engine, packages: Packages, eager: bool) -> Self {
        Self {
            engine: Arc::new(engine),
            packages,
            instance_limit: None,
            telemetry: Arc::default(),
            lines: None,
            capabilities: SetOnce::new_with(Some(capabilities::EVERY)),
            roots: watch::Sender::default(),
            warns_of_needs: true,
            records: false,
            has_clients: false,
            recording_problem: OnceLock::new(),
            last_saves: watch::Sender::new(()),
            turns: Turns::default(),
            programs: Mutex::default(),
            eager,
            readers: Semaphore::new(4),
            compilers: Semaphore::new(4),
        }
    }
}
