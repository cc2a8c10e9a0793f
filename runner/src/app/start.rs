//! Starts the guests that have been planned.

use std::io;
use std::sync::Arc;

use crate::config::{Config, HttpOptions};
use crate::gateway::{self, Gateway, Wanted};
use crate::guest::{InstanceLimit, Services};
use crate::sandbox::{Engine, Mode};
use crate::server::http::Tenants;
use crate::store::artifact::{Limits, Store};
use crate::telemetry::metrics::Metrics;
use crate::{platform, server};

/// Who the guests are run for.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// A client, which can learn of failures only from the log.
    Server { prefixed: bool, watches: bool },
    /// A command, which prints them.
    Command { prefixed: bool },
    /// A command that must see them start, whatever the cache remembers.
    Trial,
}

pub(crate) fn start(config: &Config, guests: Vec<Wanted>, role: Role) -> io::Result<Arc<Gateway>> {
    let (services, settings) = prepare(config, role)?;
    Ok(Gateway::start(guests, services.into(), settings))
}

pub(crate) fn start_tenants(
    config: &Config,
    guests: Vec<Wanted>,
    role: Role,
    http: &HttpOptions,
    settings: server::http::Settings,
) -> io::Result<Arc<Tenants>> {
    let (tokens, (mut services, mut presentation)) =
        (http.tokens().map_err(io::Error::other)?, prepare(config, role)?);
    for token in tokens.iter().flatten() {
        for name in token
            .guests
            .iter()
            .flatten()
            .filter(|name| !guests.iter().any(|it| it.spec.sandbox.name == **name))
        {
            tracing::warn!(
                "the token {} names the guest `{name}`, which is not served",
                token.name
            );
        }
    }
    (services.instance_limit, services.metrics) =
        (Some(InstanceLimit::new(http.max_instances)), Some(Metrics::new()));
    match presentation.artifacts.shared_key() {
        Ok(key) => presentation.key = key,
        Err(error) => tracing::warn!(
            "the artifact folder cannot be written ({error}), so other replicas will refuse this one's requestState"
        ),
    }
    Ok(Tenants::start(guests, tokens, services.into(), presentation, settings))
}

pub(super) fn prepare(config: &Config, role: Role) -> io::Result<(Services, gateway::Settings)> {
    let (prefixed, log_failures, eager) = match role {
        // A guest that is only on disk could not go on serving once its file is broken.
        Role::Server { prefixed, watches } => (prefixed, true, watches),
        Role::Command { prefixed } => (prefixed, false, false),
        Role::Trial => (true, false, true),
    };
    platform::raise_file_limit();
    let limits = Limits { quota: config.artifact_quota, expiry: config.artifact_expiry };
    let artifacts = Arc::new(Store::new(&config.artifact_dir.path(), limits)?);
    let (engine, spill) =
        (Engine::new(Mode::Serve, config.folders.cache.open())?, artifacts.clone());
    let settings = gateway::Settings {
        prefixed,
        max_line: config.max_inline,
        artifacts,
        log_failures,
        key: rand::random(),
        tenant: None,
    };
    let (packages, scratch) = (config.folders.packages(), Arc::new(move || spill.scratch()));
    Ok((Services::new(engine, packages, scratch, eager), settings))
}
