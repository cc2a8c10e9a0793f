//! Compiles SQLite as the Python runtime does, from the sources that the recipe names.

/// What Node.js's build has beyond `library.c`'s options.
const OPTIONS: [&str; 4] = [
    "SQLITE_ENABLE_GEOPOLY",
    "SQLITE_ENABLE_PERCENTILE",
    "SQLITE_ENABLE_PREUPDATE_HOOK",
    "SQLITE_ENABLE_SESSION",
];

/// These are in `src/system.rs`, under names that do not clash with wasi-libc's own.
const SUPPLIED: [&str; 22] = [
    "access",
    "close",
    "fchmod",
    "fchown",
    "fcntl",
    "fstat",
    "fsync",
    "ftruncate",
    "getcwd",
    "geteuid",
    "getpid",
    "localtime_r",
    "lstat",
    "mkdir",
    "open",
    "pread",
    "pwrite",
    "readlink",
    "rmdir",
    "stat",
    "unlink",
    "utimes",
];

fn main() {
    let library = "../../common/sqlite/library.c";
    println!("cargo::rerun-if-changed={library}");
    println!("cargo::rerun-if-env-changed=SQLITE_SOURCES");
    let sources = std::env::var_os("SQLITE_SOURCES").expect("the recipe sets SQLITE_SOURCES");
    let mut build = cc::Build::new();
    build.file(library).include(sources).warnings(false);
    // wasi-libc declares `mmap` and `getpid` only with these. Neither emulation is linked.
    build.define("_WASI_EMULATED_MMAN", None).define("_WASI_EMULATED_GETPID", None);
    for option in OPTIONS {
        build.define(option, "1");
    }
    for name in SUPPLIED {
        build.define(name, format!("supplied_{name}").as_str());
    }
    build.compile("sqlite3");
}
