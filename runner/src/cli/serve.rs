//! `runner serve`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use futures::FutureExt;
use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::served::Served;
use super::{Result, clean};
use crate::app::{self, Changes, FolderWatch, Role, Watch};
use crate::flags::{Guests, HttpOptions};
use crate::gateway::Wanted;
use crate::guest::Spec;
use crate::packages::Packages;
use crate::plan::{Plan, Planner, Selection};
use crate::server::http::{self, Roster, Service};
use crate::server::stdio;
use crate::{blocking, json, platform};

#[derive(Args)]
pub(super) struct Serve {
    #[command(flatten)]
    http: HttpOptions,

    #[command(flatten, next_help_heading = None::<&str>)]
    pub served: Served,
}

/// What a reload is brought about by.
struct Watches {
    _files: Option<Watch>,
    folders: FolderWatch,
}

impl Serve {
    /// One client is served soonest by one thread. Many are served on every core.
    pub(super) fn runtime(&self) -> Builder {
        if !self.http.is_on() {
            return Builder::new_current_thread();
        }
        let mut runtime = Builder::new_multi_thread();
        runtime.on_thread_unpark(json::mark_io_thread);
        runtime
    }

    pub(super) async fn run(mut self) -> Result<u8> {
        self.served.narrow();
        self.served.enter_project()?;
        let Guests { paths, config, .. } = &mut self.served.guests;
        // On a reload its absence is then a mistake, and removes no guest.
        config.guests.file = Planner::new(config).file_for(Selection::All(paths));
        json::mark_io_thread();
        let (this, stop, changes) =
            (Arc::new(self), platform::shutdown_signal()?, Changes::default());
        let Guests { paths, no_prefix, config } = &this.served.guests;
        let (watch, roster) = this.plan(Selection::All(paths), &changes)?;
        let role = Role::Server {
            prefixed: !no_prefix,
            watches: this.served.watch,
            searches_tools: this.served.tool_search,
        };
        let _pruning = AbortOnDropHandle::new(tokio::spawn(prune_later(config.folders.packages())));
        if let Some(settings) = this.http.settings()? {
            let token_changes = Changes::default();
            let _watch = this
                .http
                .token_file()
                .map(|file| Watch::new(&[file], &token_changes))
                .transpose()?;
            let service = app::start_http(config, roster, role, &this.http, settings)?;
            tokio::select! {
                served = http::serve(service.clone(), stop) => served?,
                () = this.reload(watch, &changes, async |roster| service.reload(roster).await) => {}
                () = this.reload_tokens(&service, &token_changes) => {}
            }
        } else {
            let gateway = app::start(config, roster.guests, role)?;
            let platform::Stdio { input, output, restore: _restore } = platform::stdio()?;
            // As a task of its own it takes turns with the guests', with no system call in between.
            let (stopping, stopped) = oneshot::channel::<()>();
            let mut serving =
                tokio::spawn(stdio::serve(gateway.clone(), input, output, stopped.map(drop)));
            tokio::select! {
                served = &mut serving => return Ok(served?.map(|()| 0)?),
                () = stop => drop(stopping),
                () = this.reload(watch, &changes, async |roster| {
                    roster.into_iter().for_each(|roster| gateway.reload(roster.guests));
                }) => {}
            }
            serving.await??;
        }
        Ok(0)
    }

    /// Blocks.
    fn plan(&self, selection: Selection<'_>, changes: &Changes) -> io::Result<(Watches, Roster)> {
        let Served { watch: watches_code, guests, .. } = &self.served;
        let mut planner = Planner::new(&guests.config);
        planner.trusted.extend(self.http.token_file());
        planner.has_callers = self.http.is_on();
        let resolved = planner.resolve(selection).map_err(io::Error::other)?;
        let mut plan = resolved.without_absent_folders().keep_all();
        // On a reload, a guest must lose what is revoked even if it can then not start.
        if !matches!(selection, Selection::Remaining(_)) {
            plan = plan.require_any_met().map_err(io::Error::other)?;
        }
        let Plan {
            specs, warnings, config, sources, settings, folders, rules, own_secrets, ..
        } = plan;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        // Watching first, so that a file that changes as it is read is read again.
        let files = match (watches_code, config.or(settings.first().map(|file| file.path.clone())))
        {
            (true, _) => Some(Watch::new(&sources, changes).map_err(io::Error::other)?),
            (false, Some(file)) => Watch::new(&settings, changes)
                .inspect_err(|error| {
                    let file = file.display();
                    tracing::warn!(
                        "cannot watch {file}: {error}; a change to it will need a restart"
                    );
                })
                .ok(),
            (false, None) => None,
        };
        let watches = Watches { _files: files, folders: FolderWatch::new(folders) };
        let roster = Roster {
            guests: specs.into_iter().map(|spec| fingerprinted(spec, *watches_code)).collect(),
            rules,
            with_secrets: Box::new(move |spec, secrets, caller| {
                own_secrets.apply(spec, secrets, caller)
            }),
        };
        Ok((watches, roster))
    }

    /// Never returns. `apply` is given nothing if the configuration has a mistake.
    async fn reload(
        self: &Arc<Self>,
        mut watches: Watches,
        changes: &Changes,
        apply: impl AsyncFn(Option<Roster>),
    ) {
        loop {
            tokio::select! {
                () = changes.settled() => {}
                () = watches.folders.changed() => {}
            }
            let (this, changes) = (self.clone(), changes.clone());
            match blocking::run(move || {
                this.plan(Selection::Remaining(&this.served.guests.paths), &changes)
            })
            .await
            {
                Ok((renewed, roster)) => {
                    watches = renewed;
                    apply(Some(roster)).await;
                }
                Err(error) => {
                    apply(None).await;
                    tracing::error!(
                        "{error}; nothing was reloaded, so the previous grants still hold"
                    );
                }
            }
        }
    }

    /// Never returns.
    async fn reload_tokens(self: &Arc<Self>, service: &Service, changes: &Changes) {
        loop {
            changes.settled().await;
            let this = self.clone();
            match blocking::run(move || this.http.tokens()).await {
                Ok(tokens) => {
                    service.set_tokens(tokens.unwrap_or_default());
                    tracing::info!("reloaded the tokens");
                }
                Err(error) => tracing::error!("{error}; the previous tokens stay"),
            }
        }
    }
}

/// By then the guests have been started, and hold what they need.
async fn prune_later(packages: Packages) {
    tokio::time::sleep(Duration::from_secs(120)).await;
    blocking::run(move || clean::prune(&packages)).await;
}

/// Blocks, if it `reads_code`.
fn fingerprinted(spec: Spec, reads_code: bool) -> Wanted {
    let mut hasher = DefaultHasher::new();
    (&spec, reads_code.then(|| spec.source.fingerprint())).hash(&mut hasher);
    Wanted { spec, fingerprint: hasher.finish() }
}
