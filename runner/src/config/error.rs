//! What can be wrong with a configuration. Each message names the cause and the next step.

use std::io;
use std::path::PathBuf;

use crate::callers::NotARate;
use crate::grants::NotAHost;
use crate::packages::{self, LockError, NotASource};
use crate::text_file;
use crate::units::{BadAmount, Size};

/// Why the settings cannot be read, or why the file was not changed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    // Reading the settings. A `place` is a flag, or a file and a line.
    #[error(transparent)]
    File(#[from] text_file::Error),
    #[error("{0} {1}")]
    Lock(PathBuf, LockError),
    #[error("{place}: {problem}")]
    Syntax { place: String, problem: String },
    #[error("{place}: {problem}")]
    Setting { place: String, problem: BadValue },
    #[error(transparent)]
    Value(#[from] BadValue),

    // Finding the guests.
    #[error("cannot look for guests in {0}: {1}")]
    Search(PathBuf, io::Error),
    #[error("no guest matches {0}")]
    NoMatch(PathBuf),
    #[error("no guest matches {path}; {hint}")]
    NearMatch { path: PathBuf, hint: String },
    #[error("there is no file at {0}")]
    NotAFile(PathBuf),

    // Editing the file.
    #[error(transparent)]
    Packages(#[from] packages::Error),
    #[error("there is no home folder; name a file with --config")]
    NoHome,
    #[error("{0} is several guests; add them one at a time")]
    SeveralToAdd(PathBuf),
    #[error("{file} has no guest `{name}`; {hint}")]
    NotInFile { file: PathBuf, name: String, hint: String },
    #[error("`{name}` will not do: {fault}; choose a --name")]
    BadName { name: String, fault: &'static str },
    #[error("the settings are all for the guest that is named; leave out --for")]
    ScopedAddition,
    #[error(
        "`{name}` is {other} already; choose another --name, or run `runner remove {name}` first"
    )]
    NameTaken { name: String, other: String },
    #[error(
        "`{guest}` has no such {key}{hint}; nothing was changed, and `runner status` shows what it has"
    )]
    NotGranted { guest: String, key: &'static str, hint: &'static str },
    #[error(
        "with no allow-tool left, all of its tools would be allowed; grant --deny-tool instead"
    )]
    LastAllowedTool,
    #[error("the secret {0} is for that host, which keeps it granted; revoke --env {0} too")]
    HostOfSecret(String),
    #[error(
        "with no host left, the guest would be given {0} itself; revoke --env {0} to take it away, or --secret-host {0} to give it"
    )]
    LastSecretHost(String),
    #[error("{origin} names `{guest}`; take it out of there first")]
    InRule { origin: String, guest: String },
    #[error("{0} was changed meanwhile, and is left as it is; try again")]
    ChangedMeanwhile(PathBuf),
    #[error("cannot write {0}: {1}; nothing was changed")]
    Write(PathBuf, io::Error),
    #[error("cannot write {0}: {1}; give that secret again with `runner secret set`")]
    WriteSecret(PathBuf, io::Error),
}

/// What is wrong with the value of one setting.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BadValue {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("expected a whole number from 1 to {0}")]
    Count(usize),
    #[error("expected linux, macos, windows, sync, or a size up to {0}")]
    Pipe(Size),
    #[error("expected off, or a size of at least {0}")]
    TooSmall(Size),
    #[error("the most is {0}")]
    TooLarge(Size),
    #[error(transparent)]
    Amount(#[from] BadAmount),
    #[error(transparent)]
    Host(#[from] NotAHost),
    #[error(transparent)]
    Rate(#[from] NotARate),
    #[error(transparent)]
    Package(#[from] NotASource),
    #[error("{}", .0.msg)]
    Pattern(#[from] glob::PatternError),
    #[error(
        "expected env, off, or the address of an HTTP proxy, such as http://proxy.example:3128"
    )]
    Proxy,
    #[error("the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http:// or https:// one")]
    ProxyVariable,
    #[error("the path is empty")]
    EmptyPath,
    #[error("the path holds a control character; write a Windows path in single quotes")]
    ControlInPath,
    #[error("{0} is not Unicode, so no configuration can hold it")]
    NotUnicode(PathBuf),
    #[error(transparent)]
    Path(io::Error),
    #[error("the guest's path must be absolute, such as /data, or `.`")]
    GuestPath,
    #[error("the guest already finds {host} at {guest}")]
    GuestPathTaken { host: PathBuf, guest: String },
    #[error("{0} does not hold certificates in PEM or DER form")]
    NotCertificates(String),
    #[error("it names ${{var:{0}}}, and the guest has no variable {0}")]
    NoSuchVariable(String),
    #[error("it pins a file; `runner add` pins a package, in runner.lock")]
    PinOnPackage,
    #[error("{0} is not a remote server; put --for NAME before a setting that is for one guest")]
    NotRemote(String),
    #[error("a remote server runs elsewhere, and so could not use that")]
    UselessToRemote,
    #[error("{0} is not a package, and only a package has executables")]
    BinOnFile(String),
    #[error("{0} is not a pypi: package; put --for NAME before a setting that is for one guest")]
    NotPython(String),
}
