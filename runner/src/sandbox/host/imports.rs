//! Every interface that a component can import.
//!
//! One that is not named here does not exist for a guest. Each is served by [`Host`], in `journal`.
//! `preview1` is the same for a module.

use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Engine, Result};
use wasmtime_wasi::p2::bindings::{cli, clocks, filesystem, random, sockets};
use wasmtime_wasi_http::p2::bindings::http;
use wasmtime_wasi_io::bindings::wasi::io;

use super::artifacts::artifacts;
use super::bindings::system;
use super::browser;
use super::state::Host;

pub(crate) fn linker(engine: &Engine) -> Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    macro_rules! add {
        ($($package:ident: $($interface:ident),*;)*) => {
            $($($package::$interface::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;)*)*
        };
    }
    add! {
        cli: environment, exit, stderr, stdin, stdout;
        cli: terminal_input, terminal_output, terminal_stderr, terminal_stdin, terminal_stdout;
        clocks: monotonic_clock, wall_clock;
        filesystem: preopens, types;
        http: outgoing_handler;
        io: error, poll, streams;
        random: insecure, insecure_seed, random;
        sockets: instance_network, ip_name_lookup, tcp, tcp_create_socket, udp, udp_create_socket;
        system: files, lacks, limits, pages, permissions, sockets, tls;
    }
    sockets::network::add_to_linker::<_, HasSelf<_>>(&mut linker, &Default::default(), |host| {
        host
    })?;
    http::types::add_to_linker::<_, HasSelf<_>>(&mut linker, &Default::default(), |host| host)?;
    artifacts::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
    browser::add_to_linker(&mut linker)?;
    Ok(linker)
}
