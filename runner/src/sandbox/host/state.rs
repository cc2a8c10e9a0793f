//! What a guest can reach: the state behind its imports.

use std::collections::HashMap;
use std::sync::Arc;

use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Result, Store};
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::{WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::access_log::AccessLog;
use super::artifacts::ArtifactsView;
use super::browsers::Browsers;
use super::files::preview1::Descriptors;
use super::files::private::HOME;
use super::files::{Files, FilesView};
use super::journal::Journal;
use super::network::wasi_sockets::TcpGuard;
use super::network::{NetworkState, NetworkView};
use super::stdio::{Input, Output};
use crate::grants::Grants;
use crate::pipe::{self, MAX_WRITE};
use crate::sandbox::compile::threading;
use crate::sandbox::run::activity::Activity;
use crate::sandbox::run::memory::Budget;
use crate::sandbox::{Contents, Settings, Storage};
use crate::units::MIB;
use crate::{browser, net};

const MAX_RANDOM_BYTES: u64 = MIB as u64;

/// Tells the guest of a remote server what the user must type to sign in.
const LOGIN_VARIABLE: &str = "RUNNER_LOGIN";

/// The data of one instance's store.
pub(crate) struct Host {
    /// Serves components too: it is a WASI context and a resource table. It has no files.
    pub wasi: WasiP1Ctx,
    pub activity: Arc<Activity>,
    pub stdin: pipe::Reader,
    /// Whether a preview 1 guest has made its stdin non-blocking.
    pub nonblocking_stdin: bool,
    pub storage: Storage,
    pub open_writers: usize,
    pub files: Files,
    /// Only a preview 1 guest has any.
    pub descriptors: Descriptors,
    pub is_package: bool,
    pub lookups: Lookups,
    pub tcp: Arc<TcpGuard>,
    pub access_log: Arc<AccessLog>,
    pub budget: Budget,
    pub grants: Arc<Grants>,
    http: WasiHttpCtx,
    pub network: NetworkState,
    pub(super) browsers: Browsers,
    /// Set while it is recorded or replayed.
    pub journal: Option<Box<Journal>>,
}

/// What a guest is given if it is Node.js or Python, whether as a package or from `runner build`.
pub(crate) struct Runtime {
    /// The machine's time zone, unless the user has chosen one.
    pub zone: Option<String>,
}

/// The name lookups whose end a guest has not seen. One that it drops counts for good, since
/// dropping it does not stop its thread.
#[derive(Default)]
pub(crate) struct Lookups {
    pub unfinished: usize,
    /// By their handles.
    pub awaited: HashMap<u32, Lookup>,
}

pub(crate) struct Lookup {
    pub name: url::Host,
    /// Whether the resolver has finished with it.
    pub is_answered: bool,
}

impl Host {
    pub(crate) fn store(
        engine: &Engine,
        contents: Option<&Contents>,
        settings: &Settings,
        runtime: Option<Runtime>,
        stdio: (Input, Output, Output),
        access_log: Arc<AccessLog>,
        files: Files,
    ) -> Result<Store<Self>> {
        let ((stdin, stdout, stderr), grants) = (stdio, &settings.grants);
        let mut builder = WasiCtxBuilder::new();
        builder.stdin(stdin.clone()).stdout(stdout).stderr(stderr);
        builder.arg(&settings.name);
        if let Some(contents) = contents {
            builder.args(&contents.arguments(grants));
            builder.envs(&places_of_package(grants));
            // By this a server knows that it can ask for a window.
            if grants.browser.is_some() && !grants.has_variable("DISPLAY") && browser::has_display()
            {
                builder.env("DISPLAY", ":0");
            }
        }
        if let Some(Runtime { zone: Some(zone) }) = &runtime {
            builder.env("TZ", zone);
        }
        if let Some(sign_in) = &settings.sign_in {
            builder.env(LOGIN_VARIABLE, &sign_in.command);
        }
        builder.args(&grants.args).envs(&grants.env);
        // `names` holds each lookup to the grants.
        builder.allow_udp(false).allow_ip_name_lookup(true);
        let tcp = TcpGuard::install(&mut builder, grants, &access_log);
        builder.max_random_size(MAX_RANDOM_BYTES);
        if let Some(simulated) = settings.simulated {
            simulated.configure(&mut builder);
        }
        let mut wasi = builder.build_p1();
        wasi.ctx().table.set_max_capacity(settings.max_handles);
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(net::BUFFER);

        // Host call fuel caps the bytes that one call may pass. A component's write stops at the
        // permit; a preview 1 write has no permit, and may be as long as memory.
        let largest_write = if stdin.is_preview1 { settings.memory } else { MAX_WRITE };
        let descriptors = match stdin.is_preview1 {
            true => Descriptors::new(&files, settings.max_handles),
            false => Descriptors::default(),
        };
        let network = NetworkState::new(settings, access_log.clone(), runtime.is_some());
        let host = Self {
            wasi,
            activity: stdin.activity,
            stdin: stdin.pipe,
            nonblocking_stdin: false,
            storage: settings.storage.clone(),
            open_writers: 0,
            files,
            descriptors,
            is_package: contents.is_some(),
            lookups: Lookups::default(),
            tcp,
            http,
            browsers: Browsers::new(settings, access_log.clone(), network.http.clone()),
            network,
            access_log,
            grants: grants.clone(),
            journal: None,
            budget: Budget::new(settings.memory),
        };
        let mut store = Store::new(engine, host);
        store.limiter(|host| &mut host.budget);
        store.set_hostcall_fuel(largest_write.saturating_add(MIB));
        threading::limit(&mut store);
        Ok(store)
    }

    pub(super) fn table(&mut self) -> &mut ResourceTable {
        self.wasi.ctx().table
    }

    pub(super) fn artifacts(&mut self) -> ArtifactsView<'_> {
        let Self { storage, open_writers, wasi, .. } = self;
        ArtifactsView { storage, open_writers, table: wasi.ctx().table }
    }

    pub(crate) fn files(&mut self) -> FilesView<'_> {
        FilesView { files: &mut self.files, table: self.wasi.ctx().table }
    }

    pub(crate) fn network(&mut self) -> NetworkView<'_> {
        NetworkView { network: &mut self.network, table: self.wasi.ctx().table }
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.ctx()
    }
}

impl WasiHttpView for Host {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView {
            hooks: &mut self.network.http,
            table: self.wasi.ctx().table,
            ctx: &mut self.http,
        }
    }
}

/// Whether a package may find this variable set.
pub(crate) fn sets_variable(grants: &Grants, name: &str) -> bool {
    ["HOME", "PWD"].contains(&name)
        || (name == "DISPLAY" && grants.browser.is_some())
        || grants.env.iter().any(|(granted, _)| granted == name)
}

/// `HOME` and `PWD`, unless the user has given them.
pub(crate) fn places_of_package(grants: &Grants) -> Vec<(&'static str, String)> {
    let is_granted_as_root =
        grants.folders.iter().any(|folder| [".", "/"].contains(&&*folder.guest));
    // Its own home is where a relative path has always led, even if `~` now leads to the user's.
    let own_home = grants.home.as_ref().filter(|_| !grants.has_variable("HOME")).map(|_| HOME);
    let fallback = if is_granted_as_root { Some("/") } else { own_home };
    let here = grants.project.clone().or_else(|| std::fs::canonicalize(".").ok());
    let here = here.and_then(|here| grants.working_folder(&here));
    let places = [
        ("HOME", Some(grants.home.as_deref().unwrap_or(HOME).into())),
        ("PWD", here.or(fallback.map(String::from))),
    ];
    let unset = places.into_iter().filter(|(name, _)| !grants.has_variable(name));
    unset.filter_map(|(name, place)| Some((name, place?))).collect()
}
