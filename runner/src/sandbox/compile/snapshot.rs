//! Runs a component ahead of time, and makes a new one that begins where it ended.

use std::sync::Arc;

use wasmtime::component::{Component, HasSelf, Instance, Lift, Linker, ResourceTable, WasmList};
use wasmtime::{Config, Engine, OptLevel, Result, Store, bail};
use wasmtime_wasi::p2::bindings::Command;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};
use wasmtime_wizer::{ComponentInstanceState, Wizer};

use super::engine::set_memory;
use super::threading;
use crate::grants::Grants;
use crate::sandbox::host::bindings::system::{lacks, limits};
use crate::sandbox::host::browser;
use crate::sandbox::host::files::{self, Files, FilesView, Mounts, Overwrites};
use crate::sandbox::host::network::{self, NetworkState, NetworkView};
use crate::sandbox::{Settings, Tree};
use crate::text;
use crate::units::{GIB, KIB};

const MAX_LOG: usize = 64 * KIB;

/// Why there is no snapshot, with the guest's own log if it has one.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct SnapshotError(String);

struct Bare {
    wasi: WasiCtx,
    files: Files,
    http: WasiHttpCtx,
    network: NetworkState,
    table: ResourceTable,
}

struct Finished {
    store: Store<Bare>,
    instance: Instance,
}

/// The component gets `args`, `trees` to read, and no environment or network. Blocks for many seconds.
pub(crate) fn snapshot(
    wasm: &[u8],
    args: &[String],
    trees: &[Tree],
) -> std::result::Result<Vec<u8>, SnapshotError> {
    let log = MemoryOutputPipe::new(MAX_LOG);
    futures::executor::block_on(run(wasm, args, trees, log.clone())).map_err(|error| {
        let log = String::from_utf8_lossy(&log.contents()).trim().to_owned();
        let cause = if log.is_empty() { error.root_cause().to_string() } else { log };
        SnapshotError(text::abridged(&cause, 2000).into())
    })
}

async fn run(
    wasm: &[u8],
    args: &[String],
    trees: &[Tree],
    log: MemoryOutputPipe,
) -> Result<Vec<u8>> {
    let wizer = Wizer::new();
    let (context, instrumented) = wizer.instrument_component(wasm)?;
    let mut config = Config::new();
    // It runs once, so compiling it is most of the time.
    set_memory(&mut config).cranelift_opt_level(OptLevel::None);
    let engine = Engine::new(threading::allow(&mut config, true))?;
    let component = Component::from_binary(&engine, &instrumented)?;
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
    let mounts = Mounts::new(None, trees, &grants)?;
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
    wizer.snapshot_component(&context, &mut Finished { store, instance }).await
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

impl Finished {
    /// Calls one of the functions that Wizer has added to read the state.
    async fn read<T: Lift + 'static>(&mut self, interface: &str, name: &str) -> T {
        const ADDED: &str = "Wizer asks only for what it has added";
        let Self { store, instance } = self;
        let interface = instance.get_export_index(&mut *store, None, interface).expect(ADDED);
        let index = instance.get_export_index(&mut *store, Some(&interface), name).expect(ADDED);
        let function = instance.get_typed_func::<(), (T,)>(&mut *store, index).expect(ADDED);
        function.call_async(store, ()).await.expect(ADDED).0
    }
}

impl ComponentInstanceState for Finished {
    async fn call_func_ret_list_u8(
        &mut self,
        interface: &str,
        name: &str,
        contents: impl FnOnce(&[u8]) + Send,
    ) {
        let memory: WasmList<u8> = self.read(interface, name).await;
        contents(memory.as_le_slice(&self.store));
    }

    async fn call_func_ret_s32(&mut self, interface: &str, name: &str) -> i32 {
        self.read(interface, name).await
    }

    async fn call_func_ret_s64(&mut self, interface: &str, name: &str) -> i64 {
        self.read(interface, name).await
    }

    async fn call_func_ret_f32(&mut self, interface: &str, name: &str) -> u32 {
        self.read::<f32>(interface, name).await.to_bits()
    }

    async fn call_func_ret_f64(&mut self, interface: &str, name: &str) -> u64 {
        self.read::<f64>(interface, name).await.to_bits()
    }
}
