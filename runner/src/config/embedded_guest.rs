//! One guest, as an app describes it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::{BadValue, Error};
use super::file::fault_in_name;
use super::keys::{Entry, KEYS, suggest};
use super::paths::{self, Named, unicode};
use crate::packages::Source;

/// A guest and its settings, for [`Builder::guest`](crate::Builder::guest).
///
/// Each method is one use of a key of `runner.toml`, and means what that does. Paths are relative to
/// the working directory. A mistake is reported when the runner starts.
#[derive(Clone)]
#[must_use]
pub struct GuestConfig {
    source: PathBuf,
    name: Option<String>,
    settings: Vec<(String, Value)>,
}

#[derive(Clone)]
enum Value {
    Text(String),
    Folder(PathBuf),
}

impl GuestConfig {
    /// `source` is a `.wasm` file or a package, such as `npm:NAME`, `pypi:NAME@VERSION` or
    /// `npm:./FOLDER`. Nothing is granted to it.
    pub fn new(source: impl Into<PathBuf>) -> Self {
        Self { source: source.into(), name: None, settings: Vec::new() }
    }

    /// What to call it, in place of the name of its file or its package.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Lets it read a folder, which it finds at the same absolute path.
    pub fn dir(self, folder: impl Into<PathBuf>) -> Self {
        self.with("dir", Value::Folder(folder.into()))
    }

    /// Lets it read and write a folder, which it finds at the same absolute path.
    pub fn dir_rw(self, folder: impl Into<PathBuf>) -> Self {
        self.with("dir-rw", Value::Folder(folder.into()))
    }

    /// Gives it an environment variable.
    pub fn env(self, name: &str, value: &str) -> Self {
        self.set("env", format!("{name}={value}"))
    }

    /// Adds an argument to its command line.
    pub fn arg(self, argument: impl Into<String>) -> Self {
        self.set("arg", argument)
    }

    /// Lets it make requests to `HOST[:PORT]`, `*.DOMAIN` or `public`.
    pub fn allow_host(self, host: impl Into<String>) -> Self {
        self.set("allow-host", host)
    }

    /// Fails a call that gives no answer or progress for this long.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.set("timeout", humantime::format_duration(timeout).to_string())
    }

    /// The most memory that each instance may have, in bytes.
    pub fn memory(self, bytes: u64) -> Self {
        self.set("memory", bytes.to_string())
    }

    /// Uses any key of `runner.toml`, with a value as its flag takes it.
    pub fn set(self, key: &str, value: impl Into<String>) -> Self {
        self.with(key, Value::Text(value.into()))
    }

    /// As if it stood in a file. Blocks.
    pub(crate) fn resolve(&self) -> Result<(Named, Vec<Entry>), Error> {
        let source = match paths::source(Path::new(""), &self.source) {
            Some(package) => package?,
            None => Source::File(paths::resolve(Path::new(""), &unicode(&self.source)?)?),
        };
        if let Source::File(path) = &source
            && !path.is_file()
        {
            return Err(Error::NotAFile(path.clone()));
        }
        let name = self.name.clone().unwrap_or_else(|| source.default_name());
        if let Some(fault) = fault_in_name(&name) {
            return Err(Error::Syntax { place: format!("`{name}`"), problem: fault.into() });
        }
        let entries = self.settings.iter().map(|(key, value)| entry(&name, key, value));
        let entries = entries.collect::<Result<_, _>>()?;
        Ok((Named::new(name, source), entries))
    }

    fn with(mut self, key: &str, value: Value) -> Self {
        self.settings.push((key.into(), value));
        self
    }
}

fn entry(guest: &str, key: &str, value: &Value) -> Result<Entry, Error> {
    let Some(key) = KEYS.iter().find(|known| known.name == key) else {
        let hint = suggest(key, KEYS.iter().map(|known| known.name));
        let problem = format!("unknown key `{key}`; {hint}");
        return Err(Error::Syntax { place: guest.into(), problem });
    };
    let origin = format!("{guest}: {}", key.name);
    let value = match value {
        Value::Text(text) => text.clone(),
        Value::Folder(path) => folder_as_text(path)
            .map_err(|problem| Error::Setting { place: origin.clone(), problem })?,
    };
    Ok(Entry { key, value, base: PathBuf::new(), origin })
}

/// What came before a `::` would be taken for the folder, and so another would be granted.
fn folder_as_text(path: &Path) -> Result<String, BadValue> {
    let text = unicode(path)?;
    if text.contains("::") {
        return Err(BadValue::Expected("a path with no `::`; give HOST::GUEST to `set`"));
    }
    Ok(text)
}
