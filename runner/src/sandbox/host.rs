//! What a guest can reach: the state behind its imports, and the imports of a component.

use std::sync::Arc;

use wasmtime::component::{Linker, Resource};
use wasmtime::{Engine, Store, StoreContextMut};
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::{WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_io::bindings::wasi::io::poll::Host as _;

use super::activity::{Activity, Mark};
use super::memory::Budget;
use super::stdio::{Input, Output};
use super::{Settings, Storage, artifacts};
use crate::pipe::{self, MAX_WRITE};
use crate::units::MIB;

const MAX_HANDLES: usize = 4096;
const MAX_RANDOM_BYTES: u64 = MIB as u64;

/// The data of one instance's store.
pub(super) struct Host {
    /// Serves components too: it is a WASI context and a resource table, plus descriptors.
    pub wasi: WasiP1Ctx,
    pub activity: Arc<Activity>,
    pub stdin: pipe::Reader,
    /// Whether a preview 1 guest has made its stdin non-blocking.
    pub nonblocking_stdin: bool,
    pub storage: Storage,
    pub open_writers: usize,
    budget: Budget,
}

impl Host {
    pub(super) fn store(
        engine: &Engine,
        settings: &Settings,
        stdio: (Input, Output, Output),
    ) -> Store<Self> {
        let (stdin, stdout, stderr) = stdio;
        let mut builder = WasiCtxBuilder::new();
        builder.arg(&settings.name).stdin(stdin.clone()).stdout(stdout).stderr(stderr);
        builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        builder.max_random_size(MAX_RANDOM_BYTES);
        settings.simulated.inspect(|simulated| simulated.configure(&mut builder));
        let mut wasi = builder.build_p1();
        wasi.ctx().table.set_max_capacity(MAX_HANDLES);

        // Host call fuel caps the bytes that one call may pass. A component's write stops at the
        // permit; a preview 1 write has no permit, and may be as long as memory.
        let largest_write = if stdin.closes { settings.memory } else { MAX_WRITE };
        let host = Self {
            wasi,
            activity: stdin.activity,
            stdin: stdin.pipe,
            nonblocking_stdin: false,
            storage: settings.storage.clone(),
            open_writers: 0,
            budget: Budget::new(settings.memory),
        };
        let mut store = Store::new(engine, host);
        store.limiter(|host| &mut host.budget);
        store.set_hostcall_fuel(largest_write.saturating_add(MIB));
        store
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.ctx()
    }
}

/// Our own interface and WASI 0.2, with `poll` wrapped to record how many things the guest is waiting for.
pub(super) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    artifacts::add_to_linker(&mut linker)?;
    linker.allow_shadowing(true).instance("wasi:io/poll@0.2.12")?.func_wrap_async(
        "poll",
        |mut store: StoreContextMut<'_, Host>, (list,): (Vec<Resource<DynPollable>>,)| {
            Box::new(async move {
                let Host { wasi, activity, .. } = store.data_mut();
                let _waiting = activity.mark(Mark::Poll(list.len()));
                Ok((wasi.ctx().table.poll(list).await?,))
            })
        },
    )?;
    Ok(linker)
}
