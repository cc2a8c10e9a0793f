//! Starts the guests that have been planned.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::SetOnce;

use super::collector;
use crate::config::Config;
use crate::flags::HttpOptions;
use crate::gateway::{self, Gateway, Wanted};
use crate::guest::{InstanceLimit, Services};
use crate::json::Json;
use crate::sandbox::{Engine, Mode};
use crate::server::http::{Roster, Service};
use crate::store::artifact::{Limits, Store};
use crate::telemetry::Telemetry;
use crate::telemetry::history::History;
use crate::telemetry::metrics::Metrics;
use crate::{blocking, platform, server};

/// Who the guests are run for.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// A client, which can learn of failures only from the log.
    Server { prefixed: bool, watches: bool, searches_tools: bool },
    /// A command, which prints them.
    Command { prefixed: bool },
    /// A command that calls a tool, and can answer no question.
    Caller,
    /// A command that must see them start, whatever the cache remembers.
    Trial,
}

pub(crate) fn start(config: &Config, guests: Vec<Wanted>, role: Role) -> io::Result<Arc<Gateway>> {
    let (mut services, settings) = prepare(config, role)?;
    services.telemetry = telemetry(config, role).into();
    match role {
        // There is one client, and its first request will say what they are.
        Role::Server { .. } => services.capabilities = SetOnce::new(),
        Role::Caller => services.capabilities = SetOnce::from(Json::literal("{}")),
        Role::Command { .. } => {}
        Role::Trial => services.warns_of_needs = false,
    }
    let engine = services.engine.clone();
    tokio::spawn(blocking::run(move || engine.warm_up()));
    Ok(Gateway::start(guests, services.into(), settings))
}

pub(crate) fn start_http(
    config: &Config,
    roster: Roster,
    role: Role,
    http: &HttpOptions,
    settings: server::http::Settings,
) -> io::Result<Arc<Service>> {
    let tokens = http.tokens().map_err(io::Error::other)?;
    let (mut services, mut presentation) = prepare(config, role)?;
    services.instance_limit = Some(InstanceLimit::new(http.max_instances));
    services.telemetry =
        Telemetry { metrics: Some(Metrics::new()), ..telemetry(config, role) }.into();
    match presentation.artifacts.shared_key() {
        Ok(key) => presentation.key = key,
        Err(error) => tracing::warn!(
            "the artifact folder cannot be written ({error}), so other replicas will refuse this one's requestState"
        ),
    }
    Ok(Service::start(roster, tokens, services.into(), presentation, settings))
}

pub(super) fn prepare(config: &Config, role: Role) -> io::Result<(Services, gateway::Settings)> {
    let (prefixed, log_failures, eager) = match role {
        // A guest that is only on disk could not go on serving once its file is broken.
        Role::Server { prefixed, watches, .. } => (prefixed, true, watches),
        Role::Command { prefixed } => (prefixed, false, false),
        Role::Caller => (true, false, false),
        Role::Trial => (true, false, true),
    };
    platform::raise_file_limit();
    let limits = Limits { quota: config.artifact_quota, expiry: config.artifact_expiry };
    let artifacts = Arc::new(Store::new(&config.artifact_dir.path(), limits)?);
    let engine = Engine::new(Mode::Serve, config.folders.open_cache())?;
    let settings = gateway::Settings {
        prefixed,
        max_line: config.max_inline,
        artifacts,
        log_failures,
        key: rand::random(),
        searches_tools: matches!(role, Role::Server { searches_tools: true, .. }),
        tenancy: None,
    };
    let mut services = Services::new(engine, config.folders.packages(), eager);
    services.records = matches!(role, Role::Server { .. } | Role::Caller);
    services.has_clients = matches!(role, Role::Server { .. });
    Ok((services, settings))
}

/// Only `serve` and `call` have any. An app that embeds the runner has a record of its own.
fn telemetry(config: &Config, role: Role) -> Telemetry {
    let patience = match role {
        // On stdio it is cut short if the calls have used up the time for shutting down.
        Role::Server { .. } => Duration::from_secs(1),
        Role::Caller => Duration::from_secs(5),
        Role::Command { .. } | Role::Trial => return Telemetry::default(),
    };
    let history = config.folders.history().ok().map(|folder| History::new(folder, patience));
    Telemetry { history, metrics: None, tracer: collector::tracer() }
}
