//! `assemble INTERPRETER ENGINE EXTENSIONS OUT` writes `OUT/runtime.wasm` and `OUT/lib`.
//!
//! `INTERPRETER` is the folder of the componentize-py crate, which carries CPython built for WASI.

mod turns;

use std::fmt::Write;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ruzstd::decoding::StreamingDecoder;
use wit_component::{Linker, StringEncoding};

/// CPython raises a `RecursionError` a little short of this. The host's stack, of which a frame takes
/// several times as much, must not run out first.
const STACK_SIZE: u32 = 2 << 20;

const CPYTHON: &str = "libpython3.14.so";

const LIBRARIES: [&str; 5] = [
    "libc.so",
    "libwasi-emulated-getpid.so",
    "libwasi-emulated-mman.so",
    "libwasi-emulated-process-clocks.so",
    "libwasi-emulated-signal.so",
];

/// Parts of the standard library that need a display, or that only serve to build or install with.
const LEFT_OUT: [&str; 7] = [
    "config-3.14-wasm32-wasi",
    "ensurepip",
    "idlelib",
    "site-packages",
    "tkinter",
    "turtle.py",
    "turtledemo",
];

/// The module that tells the runtime which extensions it has.
const INDEX: &str = "_runner_extensions.py";

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let [interpreter, engine, extensions, out] = &arguments[..] else {
        bail!("usage: assemble INTERPRETER ENGINE EXTENSIONS OUT");
    };
    let lib = out.join("lib");
    unpack_standard_library(interpreter, &lib)?;

    // The first library to export a name provides it, so the engine can replace parts of libc.
    let mut linker = Linker::default().use_built_in_libdl(true).stack_size(STACK_SIZE);
    linker = linker.library("engine.so", &with_memory_interface(fs::read(engine)?)?, false)?;
    linker = linker.library(CPYTHON, &turns::add_to(&decompress(interpreter, CPYTHON)?)?, false)?;
    for name in LIBRARIES {
        linker = linker.library(name, &decompress(interpreter, name)?, false)?;
    }
    let mut index = String::from("DISTRIBUTIONS = {\n");
    for folder in sorted_entries(extensions)?.iter().filter(|path| path.is_dir()) {
        for file in sorted_entries(folder)? {
            let Some(module) = name_of(&file)?.strip_suffix(".so") else { continue };
            linker = linker.library(&format!("/{module}.so"), &fs::read(&file)?, true)?;
            writeln!(index, "    {module:?}: {:?},", name_of(folder)?)?;
        }
    }
    fs::write(lib.join(INDEX), index + "}\n")?;
    Ok(fs::write(out.join("runtime.wasm"), linker.encode()?)?)
}

/// Declares the exports that the engine has beyond a command's.
fn with_memory_interface(mut engine: Vec<u8>) -> Result<Vec<u8>> {
    let mut resolve = wit_parser::Resolve::new();
    let package = resolve.push_str("memory.wit", include_str!("../../../common/memory.wit"))?;
    let world = resolve.select_world(&[package], None)?;
    wit_component::embed_component_metadata(&mut engine, &resolve, world, StringEncoding::UTF8)?;
    Ok(engine)
}

fn unpack_standard_library(interpreter: &Path, lib: &Path) -> Result<()> {
    if lib.exists() {
        fs::remove_dir_all(lib)?;
    }
    fs::create_dir_all(lib)?;
    let archive = decompress(interpreter, "python-lib.tar")?;
    for entry in tar::Archive::new(&archive[..]).entries()? {
        let mut entry = entry?;
        let path = entry.path()?;
        if !LEFT_OUT.iter().any(|name| path.starts_with(name)) {
            entry.unpack_in(lib)?;
        }
    }
    Ok(())
}

fn decompress(interpreter: &Path, name: &str) -> Result<Vec<u8>> {
    let path = interpreter.join(format!("{name}.zst"));
    let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut content = Vec::new();
    StreamingDecoder::new(BufReader::new(file))?.read_to_end(&mut content)?;
    Ok(content)
}

/// Sorted, so that the same inputs give the same component.
fn sorted_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn name_of(path: &Path) -> Result<&str> {
    path.file_name().and_then(|name| name.to_str()).context("a file's name is not text")
}
