//! The machine code of the runtimes, which a download carries so that its user need not compile them.
//!
//! It is made for a wide class of processors. wasmtime refuses code that uses a feature which this
//! processor lacks, or that was made with other settings, and the runtime is then compiled as any guest is.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use wasmtime::Config;

use crate::prebuilt::Prebuilt;
use crate::sandbox::Binary;

/// The code that this binary has for `binary`.
pub(super) fn find(binary: &Binary) -> Option<impl Read + use<>> {
    let packed = Prebuilt::find(&format!("code/{}", file_name(binary)))?;
    Some(GzDecoder::new(packed.content()))
}

/// Writes `code` where `find` will look, if `folder` is the `code` of what is prebuilt.
pub(super) fn write(folder: &Path, binary: &Binary, code: &[u8]) -> io::Result<()> {
    let file = File::create(folder.join(file_name(binary)))?;
    let mut packer = GzEncoder::new(file, Compression::default());
    packer.write_all(code)?;
    packer.finish().map(drop)
}

/// Has the compiler make no use of what only this machine's processor may have.
#[expect(unsafe_code, reason = "code with features that a processor lacks must not be run on it")]
pub(super) fn target_most_processors(config: &mut Config) -> wasmtime::Result<()> {
    config.target(env!("RUNNER_TARGET"))?;
    if cfg!(target_arch = "x86_64") {
        // SAFETY: the code records its features, and wasmtime checks for each before it loads that.
        unsafe { config.cranelift_flag_enable("x86-64-v3") };
    }
    Ok(())
}

fn file_name(binary: &Binary) -> String {
    format!("{}.gz", binary.digest)
}
