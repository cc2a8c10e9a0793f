//! Compiles guests and runs them, confined. This is the only module that names wasmtime.

mod compile;
mod host;
mod run;
mod settings;

pub(crate) use compile::bare::make_bytecode;
pub(crate) use compile::binary::{Binary, LoadError};
pub(crate) use compile::compiler_process::allow_compiler_process;
pub(crate) use compile::engine::{Engine, Made, Mode, Program, compile_for_shipping};
pub(crate) use compile::image::{Contents, Image, Language, Layout, PACKAGE, Tree};
pub(crate) use compile::snapshot::snapshot;
pub(crate) use host::access_log::News;
pub(crate) use host::files::private::{HOME, PrivateData};
pub(crate) use host::files::{SIGN_IN, SavedDocument};
pub(crate) use host::journal::{Difference, Verdict};
pub(crate) use host::stage::Stage;
pub(crate) use host::witness::Witness;
#[cfg(test)]
pub(crate) use run::fake;
pub(crate) use run::process::Process;
pub(crate) use run::replay::{load_recorded, replay};
pub(crate) use run::simulated::{FUEL_PER_SLICE, Simulated};
pub(crate) use run::threads::Threads;
pub(crate) use settings::{Settings, SignIn, Storage};
