//! Every interface that a component can import, and the part of its store that serves each.
//!
//! This is the one seam between a component and the host. An interface that is not named here does
//! not exist for a guest. `preview1` is the same for a module.

use wasmtime::component::{HasData, HasSelf, Linker, ResourceTable};
use wasmtime::{Engine, Result};
use wasmtime_wasi::WasiView;
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::clocks::{WasiClocks, WasiClocksView};
use wasmtime_wasi::p2::bindings::{cli, clocks, random, sockets};
use wasmtime_wasi::random::{WasiRandom, WasiRandomView};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsView};
use wasmtime_wasi_io::bindings::wasi::io;

use super::bindings::system::{lacks, limits};
use super::state::Host;
use super::{artifacts, browser, files, names, network, wrappers};

struct HasTable;

impl HasData for HasTable {
    type Data<'a> = &'a mut ResourceTable;
}

pub(crate) fn linker(engine: &Engine) -> Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    add_streams(&mut linker)?;
    add_process(&mut linker)?;
    add_network(&mut linker)?;
    files::wasi::add_to_linker(&mut linker, Host::files)?;
    files::system::add_to_linker(&mut linker, Host::files)?;
    artifacts::add_to_linker(&mut linker)?;
    browser::add_to_linker(&mut linker)?;
    // These replace single functions of wasmtime's, above.
    linker.allow_shadowing(true);
    wrappers::add_to_linker(&mut linker)?;
    names::add_to_linker(&mut linker)?;
    Ok(linker)
}

fn add_streams(linker: &mut Linker<Host>) -> Result<()> {
    io::error::add_to_linker::<_, HasTable>(linker, |host| host.ctx().table)?;
    io::poll::add_to_linker::<_, HasTable>(linker, |host| host.ctx().table)?;
    io::streams::add_to_linker::<_, HasTable>(linker, |host| host.ctx().table)?;
    cli::stdin::add_to_linker::<_, WasiCli>(linker, Host::cli)?;
    cli::stdout::add_to_linker::<_, WasiCli>(linker, Host::cli)?;
    cli::stderr::add_to_linker::<_, WasiCli>(linker, Host::cli)?;
    cli::terminal_input::add_to_linker::<_, WasiCli>(linker, Host::cli)?;
    cli::terminal_output::add_to_linker::<_, WasiCli>(linker, Host::cli)?;
    cli::terminal_stdin::add_to_linker::<_, WasiCli>(linker, Host::cli)?;
    cli::terminal_stdout::add_to_linker::<_, WasiCli>(linker, Host::cli)?;
    cli::terminal_stderr::add_to_linker::<_, WasiCli>(linker, Host::cli)
}

fn add_process(linker: &mut Linker<Host>) -> Result<()> {
    cli::environment::add_to_linker::<_, WasiCli>(linker, Host::cli)?;
    cli::exit::add_to_linker::<_, WasiCli>(linker, Host::cli)?;
    clocks::monotonic_clock::add_to_linker::<_, WasiClocks>(linker, Host::clocks)?;
    clocks::wall_clock::add_to_linker::<_, WasiClocks>(linker, Host::clocks)?;
    random::random::add_to_linker::<_, WasiRandom>(linker, Host::random)?;
    random::insecure::add_to_linker::<_, WasiRandom>(linker, Host::random)?;
    random::insecure_seed::add_to_linker::<_, WasiRandom>(linker, Host::random)?;
    lacks::add_to_linker::<_, HasSelf<_>>(linker, |host| host)?;
    limits::add_to_linker::<_, HasSelf<_>>(linker, |host| host)
}

fn add_network(linker: &mut Linker<Host>) -> Result<()> {
    let options = sockets::network::LinkOptions::default();
    sockets::network::add_to_linker::<_, WasiSockets>(linker, &options, Host::sockets)?;
    sockets::instance_network::add_to_linker::<_, WasiSockets>(linker, Host::sockets)?;
    sockets::ip_name_lookup::add_to_linker::<_, WasiSockets>(linker, Host::sockets)?;
    sockets::tcp::add_to_linker::<_, WasiSockets>(linker, Host::sockets)?;
    sockets::tcp_create_socket::add_to_linker::<_, WasiSockets>(linker, Host::sockets)?;
    sockets::udp::add_to_linker::<_, WasiSockets>(linker, Host::sockets)?;
    sockets::udp_create_socket::add_to_linker::<_, WasiSockets>(linker, Host::sockets)?;
    network::add_to_linker(linker, Host::network)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)
}

impl lacks::Host for Host {
    fn report(&mut self, need: String, advice: String, role: lacks::Role) -> Result<()> {
        self.access_log.report_lack(&need, &advice, role);
        Ok(())
    }
}

impl limits::Host for Host {
    fn memory(&mut self) -> Result<u64> {
        Ok(self.budget.limit() as u64)
    }
}
