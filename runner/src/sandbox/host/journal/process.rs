//! `wasi:cli`, `wasi:clocks` and `wasi:random`, through the journal.

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::cli::WasiCliView;
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::bindings::cli::terminal_input::{self, TerminalInput};
use wasmtime_wasi::p2::bindings::cli::terminal_output::{self, TerminalOutput};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::{cli, clocks, random};
use wasmtime_wasi::random::WasiRandomView;

use super::io::{Input, Output, Pollable};
use super::journaled;
use crate::recording::wire::records;
use crate::sandbox::host::state::Host;

impl terminal_input::Host for Host {}
impl terminal_output::Host for Host {}

journaled! {
    impl cli::environment::Host as "environment" by Host::cli {
        fn get_environment() -> Result<Vec<(String, String)>>;
        fn get_arguments() -> Result<Vec<String>>;
        fn initial_cwd() -> Result<Option<String>>;
    }

    impl cli::exit::Host as "exit" by Host::cli {
        fn exit(status: Result<(), ()>) -> Result<()>;
        fn exit_with_code(status_code: u8) -> Result<()>;
    }

    impl cli::stdin::Host as "stdin" by Host::cli {
        fn get_stdin() -> Result<Input>;
    }

    impl cli::stdout::Host as "stdout" by Host::cli {
        fn get_stdout() -> Result<Output>;
    }

    impl cli::stderr::Host as "stderr" by Host::cli {
        fn get_stderr() -> Result<Output>;
    }

    impl cli::terminal_stdin::Host as "terminal-stdin" by Host::cli {
        fn get_terminal_stdin() -> Result<Option<Resource<TerminalInput>>>;
    }

    impl cli::terminal_stdout::Host as "terminal-stdout" by Host::cli {
        fn get_terminal_stdout() -> Result<Option<Resource<TerminalOutput>>>;
    }

    impl cli::terminal_stderr::Host as "terminal-stderr" by Host::cli {
        fn get_terminal_stderr() -> Result<Option<Resource<TerminalOutput>>>;
    }

    impl terminal_input::HostTerminalInput as "terminal-input" by Host::cli {
        fn drop(terminal: Resource<TerminalInput>) -> Result<()>;
    }

    impl terminal_output::HostTerminalOutput as "terminal-output" by Host::cli {
        fn drop(terminal: Resource<TerminalOutput>) -> Result<()>;
    }

    impl clocks::wall_clock::Host as "wall-clock" by Host::clocks {
        fn now() -> Result<Datetime>;
        fn resolution() -> Result<Datetime>;
    }

    impl clocks::monotonic_clock::Host as "monotonic-clock" by Host::clocks {
        fn now() -> Result<u64>;
        fn resolution() -> Result<u64>;
        fn subscribe_instant(when: u64) -> Result<Pollable>;
        fn subscribe_duration(duration: u64) -> Result<Pollable>;
    }

    impl random::random::Host as "random" by Host::random {
        fn get_random_bytes(len: u64) -> Result<Vec<u8>>;
        fn get_random_u64() -> Result<u64>;
    }

    impl random::insecure::Host as "insecure" by Host::random {
        fn get_insecure_random_bytes(len: u64) -> Result<Vec<u8>>;
        fn get_insecure_random_u64() -> Result<u64>;
    }

    impl random::insecure_seed::Host as "insecure-seed" by Host::random {
        fn insecure_seed() -> Result<(u64, u64)>;
    }
}

records! {
    Datetime { seconds, nanoseconds }
}
