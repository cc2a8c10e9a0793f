//! Turns a guest's file into code that is ready to run.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use wasmtime::component::{self, Component};
use wasmtime::{Config, InstancePre, Linker, Module};
use wasmtime_wasi::p2::bindings::CommandPre;

use super::{compiler_process, shipped, threading};
use crate::grants::Need;
use crate::sandbox::host::state::Host;
use crate::sandbox::host::{imports, preview1};
use crate::sandbox::run::ticker::Ticker;
use crate::sandbox::{Binary, Contents, Image, LoadError};
use crate::store::{Cache, Entry};
use crate::units::{KIB, MIB};
use crate::{platform, text};

const PULLEY: &str = if cfg!(target_pointer_width = "64") { "pulley64" } else { "pulley32" };

/// What a command for WASI 0.3 exports. Its function is `async`, so the component does not compile.
const WASI_3_ENTRY: &[u8] = b"wasi:cli/run@0.3";

/// Enough for the Node.js runtime to recurse as deep as Node does. Only what is used is resident.
const MAX_STACK: usize = 32 * MIB;

/// A file of this size takes a second or so to compile.
const LARGE_FILE: u64 = 4 * MIB as u64;

const FIXED: &str = "the host's imports are fixed, and have distinct names";

/// The compiler, its cache and the imports, shared by all guests.
pub(crate) struct Engine {
    plain: Compiler,
    /// For a runtime that has threads.
    threaded: Compiler,
    ticker: Option<Arc<Ticker>>,
    cache: Option<Cache>,
}

/// One of wasmtime's engines, and the imports for what it compiles.
struct Compiler {
    engine: wasmtime::Engine,
    components: OnceLock<component::Linker<Host>>,
    modules: OnceLock<Linker<Host>>,
}

/// What guests are compiled for.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    /// To be interrupted by the wall clock.
    Serve,
    /// To count fuel, and to compute the same bits everywhere.
    Simulate { interpreted: bool },
}

/// A compiled and linked guest, from which any number of processes can be started.
#[derive(Clone)]
pub(crate) struct Program {
    /// What was compiled: the file may have changed since it was first read.
    pub binary: Binary,
    /// The package that it is to run, if it is a shared runtime.
    pub contents: Option<Arc<Contents>>,
    /// Where it was found.
    pub(crate) file: Arc<Path>,
    pub(crate) code: Code,
    pub(crate) engine: wasmtime::Engine,
    pub(crate) ticker: Option<Arc<Ticker>>,
}

#[derive(Clone)]
pub(crate) enum Code {
    Component(CommandPre<Host>),
    Module(InstancePre<Host>),
}

/// Where code came from that was not in the cache.
pub(crate) enum Made {
    Compiled,
    Unpacked,
    ByAnotherRunner,
}

enum Compiled {
    Component(Component),
    Module(Module),
}

impl Engine {
    pub(crate) fn new(mode: Mode, cache: Option<Cache>) -> io::Result<Self> {
        let mut config = configure(mode)?;
        let plain = Compiler::new(threading::allow(&mut config, false))?;
        let threaded = Compiler::new(threading::allow(&mut config, true))?;
        let ticker = matches!(mode, Mode::Serve)
            .then(|| Ticker::spawn([plain.engine.clone(), threaded.engine.clone()]))
            .transpose()?
            .map(Arc::new);
        Ok(Self { plain, threaded, ticker, cache })
    }

    pub(crate) fn cache(&self) -> Option<&Cache> {
        self.cache.as_ref()
    }

    /// Does now what the first component to be loaded would have to. Blocks briefly.
    pub(crate) fn warm_up(&self) {
        self.plain.component_linker();
    }

    /// The program for `binary`, if the cache has its code intact. Blocks briefly.
    pub(crate) fn load_cached(&self, binary: &Binary) -> Option<Result<Program, LoadError>> {
        let entry = self.entry(binary)?;
        let path = self.cache.as_ref()?.verified_path(&entry, SystemTime::now())?;
        // A file cannot be mapped as code on a disk that is mounted `noexec`, or under Wine.
        let compiled = self.map(binary, path).ok();
        let compiled = compiled.or_else(|| self.deserialize(binary, &entry.read()?))?;
        Some(self.link(binary.clone(), compiled))
    }

    /// From the cache if it can be, and compiled otherwise. Blocks.
    pub(crate) fn load(&self, image: &Image) -> Result<Program, LoadError> {
        let program = match self.load_cached(&image.binary) {
            Some(cached) => cached?,
            None => self.make(image)?.0,
        };
        Ok(program.for_image(image))
    }

    /// Gets code that the cache lacks, once among all runners. Blocks for up to many seconds.
    pub(crate) fn make(&self, image: &Image) -> Result<(Program, Made), LoadError> {
        let Image { file, binary, .. } = image;
        let turn = self.entry(binary).and_then(|entry| entry.take_turn());
        if let Some(cached) = self.load_cached(binary) {
            return Ok((cached?, Made::ByAnotherRunner));
        }
        if self.serves() {
            if let Some(unpacked) = self.unpack(binary) {
                return Ok((unpacked?, Made::Unpacked));
            }
            // If that process fails, compiling here finds out why.
            if let (Some(cache), Some(turn)) = (&self.cache, &turn)
                && file.metadata()?.len() >= LARGE_FILE
                && compiler_process::run(file, cache, turn).is_ok()
                && let Some(cached) = self.load_cached(binary)
            {
                return Ok((cached?, Made::Compiled));
            }
        }
        let program = self.compile(file)?;
        // What is mapped from the cache is shared with other runners, and the system can drop it.
        let program = self.load_cached(&program.binary).and_then(Result::ok).unwrap_or(program);
        platform::release_free_memory();
        Ok((program, Made::Compiled))
    }

    /// Compiles the file in this process, and caches the code. Blocks for up to many seconds.
    pub(crate) fn compile(&self, path: &Path) -> Result<Program, LoadError> {
        let (binary, wasm) = Binary::read(path)?;
        // Threads of its own: in a shared pool, a small guest would wait for a large one.
        let pool = rayon::ThreadPoolBuilder::new()
            .start_handler(|_| platform::deprioritize_thread())
            .build()
            .map_err(io::Error::other)?;
        let engine = &self.compiler(&binary).engine;
        let compiled = pool.install(|| match binary.is_component {
            true => Component::from_binary(engine, &wasm).map(Compiled::Component),
            false => Module::from_binary(engine, &wasm).map(Compiled::Module),
        });
        let compiled =
            compiled.map_err(|error| match memchr::memmem::find(&wasm, WASI_3_ENTRY) {
                Some(_) => LoadError::Wasi3,
                None => LoadError::Invalid(brief(error.root_cause())),
            })?;
        if let Some(entry) = self.entry(&binary) {
            let serialized = match &compiled {
                Compiled::Component(component) => component.serialize(),
                Compiled::Module(module) => module.serialize(),
            };
            entry.write(&serialized.map_err(io::Error::other)?[..]);
        }
        self.link(binary, compiled)
    }

    pub(crate) fn has_shipped_code(&self, binary: &Binary) -> bool {
        self.serves() && shipped::find(binary).is_some()
    }

    fn serves(&self) -> bool {
        self.ticker.is_some()
    }

    /// The code that was shipped for it, if there is any and it suits this machine.
    fn unpack(&self, binary: &Binary) -> Option<Result<Program, LoadError>> {
        if let Some(entry) = self.entry(binary) {
            entry.write(shipped::find(binary)?);
        }
        // The cache may be absent, or on a disk that is full.
        self.load_cached(binary).or_else(|| {
            let mut code = Vec::new();
            shipped::find(binary)?.read_to_end(&mut code).ok()?;
            Some(self.link(binary.clone(), self.deserialize(binary, &code)?))
        })
    }

    fn entry(&self, binary: &Binary) -> Option<Entry> {
        let key = (&binary.digest, self.compiler(binary).engine.precompile_compatibility_hash());
        Some(self.cache.as_ref()?.entry("code", key))
    }

    #[expect(unsafe_code, reason = "wasmtime must be trusted to run only code that it compiled")]
    fn map(&self, binary: &Binary, path: &Path) -> wasmtime::Result<Compiled> {
        let engine = &self.compiler(binary).engine;
        // SAFETY: the file is in a folder that only this user can enter and no guest can reach,
        // its HMAC shows it is what `serialize` produced, and entries are replaced by renaming,
        // never changed in place.
        unsafe {
            match binary.is_component {
                true => Component::deserialize_file(engine, path).map(Compiled::Component),
                false => Module::deserialize_file(engine, path).map(Compiled::Module),
            }
        }
    }

    /// `code` must be from an entry whose HMAC has been checked, or from this binary.
    #[expect(unsafe_code, reason = "wasmtime must be trusted to run only code that it compiled")]
    fn deserialize(&self, binary: &Binary, code: &[u8]) -> Option<Compiled> {
        let engine = &self.compiler(binary).engine;
        // SAFETY: either way these very bytes are what wasmtime produced.
        unsafe {
            match binary.is_component {
                true => Component::deserialize(engine, code).map(Compiled::Component).ok(),
                false => Module::deserialize(engine, code).map(Compiled::Module).ok(),
            }
        }
    }

    fn compiler(&self, binary: &Binary) -> &Compiler {
        if binary.has_threads { &self.threaded } else { &self.plain }
    }

    fn link(&self, binary: Binary, compiled: Compiled) -> Result<Program, LoadError> {
        let compiler = self.compiler(&binary);
        let engine = &compiler.engine;
        let import = |error: wasmtime::Error| LoadError::Import(brief(format_args!("{error:#}")));
        let code = match compiled {
            Compiled::Component(component) => {
                let library = || LoadError::Library("wasi:cli/run@0.2");
                component.get_export_index(None, "wasi:cli/run@0.2.0").ok_or_else(library)?;
                let linked =
                    compiler.component_linker().instantiate_pre(&component).map_err(import)?;
                Code::Component(CommandPre::new(linked).map_err(|_| library())?)
            }
            Compiled::Module(module) => {
                module.get_export("_start").ok_or(LoadError::Library("_start"))?;
                let linker =
                    compiler.modules.get_or_init(|| preview1::linker(engine).expect(FIXED));
                Code::Module(linker.instantiate_pre(&module).map_err(import)?)
            }
        };
        let (engine, ticker) = (engine.clone(), self.ticker.clone());
        Ok(Program { binary, contents: None, file: Path::new("").into(), code, engine, ticker })
    }
}

impl Compiler {
    fn new(config: &Config) -> io::Result<Self> {
        let engine = wasmtime::Engine::new(config).map_err(io::Error::other)?;
        Ok(Self { engine, components: OnceLock::new(), modules: OnceLock::new() })
    }

    fn component_linker(&self) -> &component::Linker<Host> {
        self.components.get_or_init(|| imports::linker(&self.engine).expect(FIXED))
    }
}

impl Program {
    /// What it says that it needs.
    pub(crate) fn needs(&self) -> &[Need] {
        self.contents.as_ref().map_or(&self.binary.needs, |contents| &contents.needs)
    }

    /// The same code, to run what `image` holds.
    pub(crate) fn for_image(&self, image: &Image) -> Self {
        Self { contents: image.contents.clone(), file: image.file.as_path().into(), ..self.clone() }
    }

    /// The interfaces that a component imports, or the functions that a module does.
    pub(crate) fn imports(&self) -> Vec<String> {
        match &self.code {
            Code::Component(command) => {
                let kind = command.instance_pre().component().component_type();
                kind.imports(&self.engine).map(|(name, _)| name.into()).collect()
            }
            Code::Module(module) => module.module().imports().map(|it| it.name().into()).collect(),
        }
    }
}

/// Writes the machine code of the component at `path` into `folder`, for `cargo xtask dist`.
pub(crate) fn compile_for_shipping(path: &Path, folder: &Path) -> Result<(), LoadError> {
    let (binary, wasm) = Binary::read(path)?;
    let mut config = configure(Mode::Serve)?;
    shipped::target_most_processors(&mut config).map_err(io::Error::other)?;
    let compiler = Compiler::new(threading::allow(&mut config, binary.has_threads))?;
    let code = compiler.engine.precompile_component(&wasm).map_err(io::Error::other)?;
    Ok(shipped::write(folder, &binary, &code)?)
}

fn configure(mode: Mode) -> io::Result<Config> {
    let mut config = Config::new();
    // With no backtraces, the map from machine code back to the guest's would only take memory.
    set_memory(&mut config).wasm_backtrace_max_frames(None).generate_address_map(false);
    // So would the tables for a native unwinder, which only Windows insists on.
    config.native_unwind_info(cfg!(windows));
    match mode {
        Mode::Serve => config.epoch_interruption(true),
        Mode::Simulate { .. } => config
            .consume_fuel(true)
            // Copying a guest's data takes fuel and mapping it takes none, but Windows cannot map it.
            .memory_init_cow(false)
            .cranelift_nan_canonicalization(true)
            .relaxed_simd_deterministic(true),
    };
    if let Mode::Simulate { interpreted: true } = mode {
        config.target(PULLEY).map_err(io::Error::other)?;
    }
    Ok(config)
}

/// Sizes the stack, and fits memories into the address space that there is.
pub(crate) fn set_memory(config: &mut Config) -> &mut Config {
    // wasmtime reserves over 4 GiB for each memory, which spares it a check at every access.
    if platform::address_space_limit().is_some() {
        let (guard, growth) = (64 * KIB as u64, 64 * MIB as u64);
        config.memory_reservation(0).memory_guard_size(guard).memory_reservation_for_growth(growth);
        config.gc_heap_reservation(0).gc_heap_guard_size(guard);
        config.gc_heap_reservation_for_growth(growth);
    }
    // The host's own frames get what they have by default, beyond the guest's.
    config.max_wasm_stack(MAX_STACK).async_stack_size(MAX_STACK + MIB)
}

fn brief(error: impl std::fmt::Display) -> String {
    text::abridged(&error.to_string(), 400).into()
}
