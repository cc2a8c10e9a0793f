//! What a guest can reach: the state behind its imports.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use wasmtime::{Engine, Result, Store, format_err};
use wasmtime_wasi::filesystem::WasiFilesystemCtx;
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::{FsPerms, WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::access_log::AccessLog;
use super::http::Network;
use super::stdio::{Input, Output};
use super::tcp::TcpGuard;
use crate::grants::{Folder, Grants};
use crate::net;
use crate::pipe::{self, MAX_WRITE};
use crate::sandbox::host::files::meter::Meter;
use crate::sandbox::host::files::replacement::NewFiles;
use crate::sandbox::run::activity::Activity;
use crate::sandbox::run::memory::Budget;
use crate::sandbox::{Contents, HOME, PrivateData, Settings, Storage};
use crate::units::MIB;

const MAX_RANDOM_BYTES: u64 = MIB as u64;

/// The data of one instance's store.
pub(crate) struct Host {
    /// Serves components too: it is a WASI context and a resource table, plus descriptors.
    pub wasi: WasiP1Ctx,
    pub activity: Arc<Activity>,
    pub stdin: pipe::Reader,
    /// Whether a preview 1 guest has made its stdin non-blocking.
    pub nonblocking_stdin: bool,
    pub storage: Storage,
    pub open_writers: usize,
    pub meter: Option<Arc<Meter>>,
    pub new_files: NewFiles,
    /// To open files for reading with, if every folder is ours. They are then read with no thread hop.
    pub own_files: Option<WasiFilesystemCtx>,
    pub lookups: Lookups,
    pub tcp: Arc<TcpGuard>,
    pub access_log: Arc<AccessLog>,
    pub budget: Budget,
    pub grants: Arc<Grants>,
    http: WasiHttpCtx,
    pub network: Network,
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
        stdio: (Input, Output, Output),
        access_log: Arc<AccessLog>,
        has_own_thread: bool,
    ) -> Result<Store<Self>> {
        let ((stdin, stdout, stderr), grants) = (stdio, &settings.grants);
        let mut builder = WasiCtxBuilder::new();
        builder.stdin(stdin.clone()).stdout(stdout).stderr(stderr);
        builder.arg(&settings.name);
        let meter = settings.data.as_ref().map(|data| add_data(&mut builder, data, &access_log));
        let meter = meter.transpose()?;
        if let Some(contents) = contents {
            add_contents(&mut builder, contents, grants)?;
        }
        builder.allow_blocking_current_thread(has_own_thread);
        builder.args(&grants.args).envs(&grants.env);
        for folder in &grants.folders {
            let access = if folder.writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
            builder.preopened_dir(folder.pinned.path()?, &folder.guest, access)?;
        }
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
        let has_only_our_folders = grants.folders.is_empty()
            && contents.is_some_and(|contents| contents.trees.iter().all(|tree| tree.is_ours));
        let host = Self {
            wasi,
            activity: stdin.activity,
            stdin: stdin.pipe,
            nonblocking_stdin: false,
            storage: settings.storage.clone(),
            open_writers: 0,
            meter,
            new_files: NewFiles::default(),
            own_files: has_only_our_folders.then(blocking_context),
            lookups: Lookups::default(),
            tcp,
            http,
            network: Network::new(settings, access_log.clone()),
            access_log,
            grants: grants.clone(),
            budget: Budget::new(settings.memory),
        };
        let mut store = Store::new(engine, host);
        store.limiter(|host| &mut host.budget);
        store.set_hostcall_fuel(largest_write.saturating_add(MIB));
        Ok(store)
    }

    /// Notes that `path`, within a granted folder, was not permitted.
    pub(crate) fn deny_path(&self, path: &str, for_writing: bool) {
        let log = &self.access_log;
        if for_writing {
            let what = format!("a change to {path}, in a read-only folder");
            let folder = self.grants.read_only_folder_of(path);
            log.deny_without("dir-rw", folder.map_or("FOLDER".into(), Folder::setting), what);
        } else if let Some(target) = self.grants.absolute_link_on(path) {
            log.deny(format!(
                "access to {path}, since WASI follows no symbolic link whose target is absolute; \
                 make the link relative, or go by its target, {target}"
            ));
        } else {
            let what = format!("access to {path}, which leads out of its folder to another");
            log.deny_without("dir", "FOLDER", what);
        }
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
            hooks: &mut self.network,
            table: self.wasi.ctx().table,
            ctx: &mut self.http,
        }
    }
}

/// Whether a package may find this variable set.
pub(crate) fn sets_variable(grants: &Grants, name: &str) -> bool {
    ["HOME", "PWD"].contains(&name) || grants.env.iter().any(|(granted, _)| granted == name)
}

/// These must be the first folders, which is how the meter knows them.
fn add_data(
    builder: &mut WasiCtxBuilder,
    data: &Arc<PrivateData>,
    access_log: &Arc<AccessLog>,
) -> Result<Arc<Meter>> {
    let folders = data.create_folders()?;
    for (host, guest) in &folders {
        add_folder(builder, host, guest, FsPerms::ReadWrite, true)?;
    }
    Ok(Meter::new(data.clone(), folders.len(), access_log.clone()).into())
}

fn add_contents(builder: &mut WasiCtxBuilder, contents: &Contents, grants: &Grants) -> Result<()> {
    for tree in &contents.trees {
        add_folder(builder, &tree.host, tree.guest, FsPerms::ReadOnly, tree.is_ours)?;
    }
    let working_folder = std::fs::canonicalize(".").ok().and_then(|host| grants.path_of(&host));
    for (name, value) in [("HOME", Some(HOME)), ("PWD", working_folder.as_deref())] {
        if let Some(value) = value
            && !grants.env.iter().any(|(granted, _)| granted == name)
        {
            builder.env(name, value);
        }
    }
    builder.args(&[&contents.cache_key, &contents.executable]);
    Ok(())
}

/// No guest can put a FIFO in a folder that `is_ours`, so its files are worked on with no thread hop.
fn add_folder(
    builder: &mut WasiCtxBuilder,
    host: &Path,
    guest: &str,
    access: FsPerms,
    is_ours: bool,
) -> Result<()> {
    let opened = builder.allow_blocking_current_thread(is_ours).preopened_dir(host, guest, access);
    let builder = opened.map_err(|error| format_err!("cannot open {}: {error}", host.display()))?;
    builder.allow_blocking_current_thread(false);
    Ok(())
}

/// What is opened goes by the context's setting, and not by that of the folder that it is in.
fn blocking_context() -> WasiFilesystemCtx {
    WasiCtxBuilder::new().allow_blocking_current_thread(true).build().filesystem().clone()
}
