//! `runner precompile`, which is for the runner itself and for `cargo xtask dist`.

use std::path::PathBuf;
use std::{process, thread};

use clap::Args;

use super::{FAILED, Result};
use crate::config::Folders;
use crate::sandbox::{self, Engine, Mode};
use crate::store::Turn;

#[derive(Args)]
pub(super) struct Precompile {
    file: PathBuf,

    /// Write code for most processors into this folder, and nothing into the cache
    #[arg(long, value_name = "DIR")]
    ship_in: Option<PathBuf>,

    #[command(flatten)]
    folders: Folders,
}

impl Precompile {
    pub(super) fn run(&self) -> Result<u8> {
        if let Some(folder) = &self.ship_in {
            sandbox::compile_for_shipping(&self.file, folder)?;
            return Ok(0);
        }
        // Whoever started it may be gone, and then nobody would stop it.
        thread::Builder::new().spawn(|| {
            thread::sleep(Turn::LONGEST);
            process::exit(FAILED.into());
        })?;
        Engine::new(Mode::Serve, self.folders.open_cache())?.compile(&self.file)?;
        Ok(0)
    }
}
