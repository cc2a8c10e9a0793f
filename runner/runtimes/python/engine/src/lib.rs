//! The Python runtime's entry point.
//!
//! A package is started as `NAME KEY LAYOUT EXECUTABLE ARGUMENT...`. Before that, the runner has another
//! instance import the libraries that servers share, and gives this one its memory.
//!
//! `runner build` starts it as `runner:embed EXECUTABLE` and takes a snapshot when it returns. The
//! snapshot is a guest by itself, and is started as `NAME ARGUMENT...`.
//!
//! The last step in building the runtime starts it as `runner:compile-library`.

mod errors;
mod files;
mod garbage;
mod host;
mod interpreter;
mod network;
mod posix;
mod process;
mod saving;
mod streams;
mod threads;
mod tls;
mod zone;

use std::sync::atomic::{AtomicBool, Ordering};

use common::memory::Readiness;
use common::stdio;
use wasip2::cli::environment::get_arguments;

const EMBED: &str = "runner:embed";
const COMPILE_LIBRARY: &str = "runner:compile-library";

/// Set in a snapshot, where the interpreter is ready before `run` is called.
static IS_EMBEDDED: AtomicBool = AtomicBool::new(false);

/// Set in a saved memory.
static IS_PREPARED: AtomicBool = AtomicBool::new(false);

struct Engine;

wasip2::cli::command::export!(Engine);

impl wasip2::exports::cli::run::Guest for Engine {
    fn run() -> Result<(), ()> {
        if IS_EMBEDDED.load(Ordering::Relaxed) {
            return interpreter::call("run_embedded").map(drop);
        }
        let first = get_arguments().into_iter().next().unwrap_or_default();
        if first == COMPILE_LIBRARY {
            interpreter::initialize(None)?;
            return interpreter::call("compile_library").map(drop);
        }
        if first == EMBED {
            interpreter::initialize(None)?;
            interpreter::call("embed")?;
            if threads::has_started_any() {
                stdio::log("A library started a thread as it was imported, which cannot be saved.");
                return Err(());
            }
            saving::forget_instance();
            IS_EMBEDDED.store(true, Ordering::Relaxed);
            return Ok(());
        }
        if !IS_PREPARED.load(Ordering::Relaxed) {
            initialize_for_package()?;
        }
        interpreter::call("run_package").map(drop)
    }
}

#[unsafe(export_name = "runner:runtime/memory#prepare")]
extern "C" fn prepare_memory() -> &'static [usize; 3] {
    prepare().into_result()
}

fn prepare() -> Readiness {
    let preloaded = initialize_for_package().and_then(|()| interpreter::call("preload"));
    let Ok(Some(variables)) = preloaded else { return Readiness::Never };
    if threads::has_started_any() {
        return Readiness::Never;
    }
    saving::forget_instance();
    saving::fill_free_blocks();
    IS_PREPARED.store(true, Ordering::Relaxed);
    Readiness::Ready { unset_variables: variables.join("\n") }
}

fn initialize_for_package() -> Result<(), ()> {
    saving::clear_environment();
    interpreter::initialize(get_arguments().get(1).map(String::as_str))?;
    interpreter::call("prepare").map(drop)
}
