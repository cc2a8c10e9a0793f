//! A gateway, its supervisors and fake guests, under random calls, cancels, questions, listings,
//! subscriptions, reloads and faults, on a paused clock.
//!
//! Whatever happens, each request is answered once and in time, and nothing that a guest says for
//! one client's call reaches another client.

mod client;
mod guest;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use rand::RngExt;
use tokio::time::{Instant, sleep};

use self::client::Client;
use super::{Gateway, Key, Settings, Wanted};
use crate::guest::{Services, Spec, ToolFilter};
use crate::packages::{Packages, Source};
use crate::sandbox::{self, Engine, Mode, PrivateData};
use crate::store::artifact::{Limits, Store};
use crate::supervisor::Policy;
use crate::testing::{Rng, seeded};
use crate::units::MIB;

const MAX_TIME: Duration = Duration::from_secs(8);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);

/// How often clients look at what they have been sent.
const TICK: Duration = Duration::from_millis(100);

const URIS: [&str; 2] = ["fake://a", "fake://b"];

/// How often each thing has happened, to show that the runs reach it.
#[derive(Debug, Default)]
struct Seen {
    results: usize,
    failures: usize,
    questions: usize,
    updates: usize,
}

struct Model {
    gateway: Arc<Gateway>,
    clients: Vec<Client>,
    /// The file that every guest is said to come from.
    file: PathBuf,
    /// Until then a question may be open, and the time that those take counts against no call.
    asking_until: Instant,
}

#[test]
fn every_request_ends_once_and_in_time_and_nothing_reaches_another_session() {
    let (folder, seen) = (tempfile::tempdir().unwrap(), RefCell::<Seen>::default());
    seeded(40, |rng| {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_time().start_paused(true).build().unwrap();
        runtime.block_on(run(folder.path(), rng, &mut seen.borrow_mut()));
    });
    let Seen { results, failures, questions, updates } = seen.into_inner();
    let counts = [results, failures, questions, updates];
    assert!(counts.iter().all(|&count| count > 20), "{counts:?}");
}

#[tokio::test(start_paused = true)]
async fn a_client_that_is_long_in_speaking_is_still_given_its_guests_lists() {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut services, settings) = prepare(folder.path(), Key::default());
    services.capabilities = tokio::sync::SetOnce::new();
    let guest = guest("modern", &file, &mut rand::SeedableRng::seed_from_u64(0));
    let gateway = Gateway::start(vec![guest], services.into(), settings);
    sleep(Duration::from_secs(3600)).await;
    gateway.declare(|| None);
    gateway.listed().await;
    assert!(gateway.catalog().borrow().is_complete());
}

async fn run(folder: &Path, rng: &mut Rng, seen: &mut Seen) {
    let mut model = Model::new(folder, rng);
    for _ in 0..200 {
        if rng.random_ratio(1, 40) {
            model.gateway.reload(guests(&model.file, rng));
        }
        let index = rng.random_range(..model.clients.len());
        model.clients[index].act(rng);
        for _ in 0..rng.random_range(0..5) {
            model.tick(seen).await;
        }
    }
    while model.clients.iter().any(Client::is_waiting) {
        model.tick(seen).await;
    }
}

impl Model {
    fn new(folder: &Path, rng: &mut Rng) -> Self {
        let (file, services, settings) = prepare(folder, rng.random());
        let gateway = Gateway::start(guests(&file, rng), services.into(), settings);
        let clients = (0..3).map(|number| Client::new(&gateway, number, number == 0)).collect();
        Self { gateway, clients, file, asking_until: Instant::now() }
    }

    async fn tick(&mut self, seen: &mut Seen) {
        let elapsed = if Instant::now() < self.asking_until { Duration::ZERO } else { TICK };
        sleep(TICK).await;
        let questions = seen.questions;
        for client in &mut self.clients {
            client.receive(elapsed, seen);
        }
        if seen.questions > questions {
            self.asking_until = Instant::now() + ANSWER_TIMEOUT;
        }
    }
}

/// Returns the file that every guest is said to come from, too.
fn prepare(folder: &Path, key: Key) -> (PathBuf, Services, Settings) {
    let (file, code) = (folder.join("fake.wasm"), r#"(module (func (export "_start")))"#);
    std::fs::write(&file, wat::parse_str(code).unwrap()).unwrap();
    let engine = Engine::new(Mode::Simulate { interpreted: false }, None).unwrap();
    let services = Services::new(engine, Packages::new(Some(folder.into()), None), false);
    let limits = Limits { quota: 0, expiry: Duration::ZERO };
    let settings = Settings {
        prefixed: true,
        max_line: MIB as u64,
        artifacts: Store::new(folder, limits).unwrap().into(),
        log_failures: false,
        key,
        searches_tools: false,
        tenancy: Some(Default::default()),
    };
    (file, services, settings)
}

/// Each may be missing, changed, or have its tool revoked.
fn guests(file: &Path, rng: &mut Rng) -> Vec<Wanted> {
    let wanted = |name| rng.random_ratio(9, 10).then(|| guest(name, file, rng));
    ["legacy", "modern"].into_iter().filter_map(wanted).collect()
}

fn guest(name: &str, file: &Path, rng: &mut Rng) -> Wanted {
    let (mut sandbox, is_modern) = (sandbox::Settings::new(name), name == "modern");
    sandbox.fake = Some(Arc::new(move |console| guest::run(console, is_modern).boxed()));
    // With data, its versions take turns.
    let data = rng.random_bool(0.5).then(|| PrivateData::new(file.with_file_name(name), 0));
    sandbox.data = data.map(Arc::new);
    let isolates_calls = rng.random_ratio(1, 6);
    let policy = Policy {
        is_remote: false,
        must_start: false,
        timeout: Duration::from_secs(3),
        max_time: MAX_TIME,
        answer_timeout: ANSWER_TIMEOUT,
        max_queued: 6,
        instances: rng.random_range(1..=2),
        concurrency: if isolates_calls { 1 } else { rng.random_range(1..=3) },
        app_concurrency: 1,
        overlap: rng.random_range(1..=4),
        isolates_calls,
        prefers_legacy: false,
        idle_timeout: rng.random_bool(0.3).then_some(Duration::from_secs(2)),
    };
    let deny = Vec::from_iter(rng.random_ratio(1, 10).then(|| "run".parse().unwrap()));
    let spec = Spec {
        source: Source::File(file.into()),
        pin: None,
        sandbox,
        policy,
        max_message: MIB as u64,
        tools: ToolFilter { deny, ..ToolFilter::default() },
        descriptions: None,
        has_history: false,
        unmet: None,
        recording: Default::default(),
        own_secrets: Default::default(),
    };
    Wanted { spec, fingerprint: rng.random() }
}
