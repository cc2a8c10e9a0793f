//! Runs a component once, as a step of a build, with no supervisor, environment or network.

use std::path::Path;
use std::sync::Arc;

use wasmtime::component::{Component, HasSelf, Instance, Linker, ResourceTable};
use wasmtime::{Config, Engine, OptLevel, Result, Store, bail};
use wasmtime_wasi::p2::bindings::Command;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::engine::set_memory;
use super::threading;
use crate::grants::Grants;
use crate::sandbox::host::bindings::system::{lacks, limits};
use crate::sandbox::host::browser;
use crate::sandbox::host::files::{self, Files, FilesView, Mounts, Overwrites};
use crate::sandbox::host::network::{self, NetworkState, NetworkView};
use crate::sandbox::{PrivateData, Settings, Tree};
use crate::units::{GIB, KIB};
use crate::{file_tree, text};

const MAX_LOG: usize = 64 * KIB;

/// Why the step failed, with the guest's own log if it has one.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct BuildError(String);

pub(super) struct Finished {
    pub store: Store<Bare>,
    pub instance: Instance,
}

pub(super) struct Bare {
    wasi: WasiCtx,
    files: Files,
    http: WasiHttpCtx,
    network: NetworkState,
    table: ResourceTable,
}

/// Has a runtime write bytecode, and copies that to the new folder `out`. Blocks for many seconds.
pub(crate) fn make_bytecode(
    runtime: &[u8],
    args: &[String],
    trees: &[Tree],
    out: &Path,
) -> std::result::Result<(), BuildError> {
    const KEY: &str = "built";
    with_log(async |log| {
        let data = Arc::new(PrivateData::temporary(GIB, None)?);
        run(runtime, args, trees, Some((&data, KEY)), log).await?;
        Ok(file_tree::copy(&data.bytecode_folder(KEY), out)?)
    })
}

/// Blocks until `step` has ended. If that fails, what its guest has logged says why.
pub(super) fn with_log<T>(
    step: impl AsyncFnOnce(MemoryOutputPipe) -> Result<T>,
) -> std::result::Result<T, BuildError> {
    let log = MemoryOutputPipe::new(MAX_LOG);
    futures::executor::block_on(step(log.clone())).map_err(|error| {
        let log = String::from_utf8_lossy(&log.contents()).trim().to_owned();
        let cause = if log.is_empty() { error.root_cause().to_string() } else { log };
        BuildError(text::abridged(&cause, 2000).into())
    })
}

/// `data` is as for [`Mounts::new`].
pub(super) async fn run(
    wasm: &[u8],
    args: &[String],
    trees: &[Tree],
    data: Option<(&Arc<PrivateData>, &str)>,
    log: MemoryOutputPipe,
) -> Result<Finished> {
    let mut config = Config::new();
    // It runs once, so compiling it is most of the time.
    set_memory(&mut config).cranelift_opt_level(OptLevel::None);
    let engine = Engine::new(threading::allow(&mut config, true))?;
    let component = Component::from_binary(&engine, wasm)?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    files::system::add_to_linker(&mut linker, |bare: &mut Bare| FilesView {
        files: &mut bare.files,
        table: &mut bare.table,
    })?;
    network::add_to_linker(&mut linker, |bare: &mut Bare| NetworkView {
        network: &mut bare.network,
        table: &mut bare.table,
    })?;
    lacks::add_to_linker::<_, HasSelf<_>>(&mut linker, |bare| bare)?;
    limits::add_to_linker::<_, HasSelf<_>>(&mut linker, |bare| bare)?;
    browser::add_absent_to_linker(&mut linker)?;

    let mut wasi = WasiCtx::builder();
    wasi.args(args)
        .stderr(log)
        .allow_tcp(false)
        .allow_udp(false)
        .allow_blocking_current_thread(true);
    let grants = Arc::<Grants>::default();
    let mounts = Mounts::new(data, trees, &grants)?;
    let overwrites = Overwrites::new(None).into();
    let files = Files::new(mounts, grants, Arc::default(), overwrites, Arc::default(), false);
    let wasi = wasi.build();
    let network = NetworkState::new(&Settings::new(""), Arc::default(), false);
    let bare = Bare { wasi, files, http: WasiHttpCtx::new(), network, table: ResourceTable::new() };
    let mut store = Store::new(&engine, bare);
    store.set_hostcall_fuel(GIB as usize);
    threading::limit(&mut store);
    let instance = linker.instantiate_async(&mut store, &component).await?;
    if Command::new(&mut store, &instance)?.wasi_cli_run().call_run(&mut store).await?.is_err() {
        bail!("it failed");
    }
    Ok(Finished { store, instance })
}

impl lacks::Host for Bare {
    /// Its log says the same, and is all that a build shows.
    fn report(&mut self, _need: String, _advice: String, _role: lacks::Role) -> Result<()> {
        Ok(())
    }
}

impl limits::Host for Bare {
    /// It has no limit but what it can address.
    fn memory(&mut self) -> Result<u64> {
        Ok(4 * GIB)
    }
}

impl WasiView for Bare {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Bare {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView {
            hooks: &mut self.network.http,
            table: &mut self.table,
            ctx: &mut self.http,
        }
    }
}
