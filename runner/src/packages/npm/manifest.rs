//! A package's `package.json`, and which of its files is the server.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::resolution::Dependencies;
use crate::packages::{Error, local};
use crate::text_file;

/// The first bytes of a native program, on Linux, macOS and Windows.
const NATIVE: [&[u8]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90"];

const SCRIPT_ENDINGS: [&str; 6] = [".cjs", ".cts", ".js", ".mjs", ".mts", ".ts"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Manifest {
    #[serde(skip)]
    pub folder: PathBuf,
    pub name: Option<String>,
    version: Option<String>,
    pub dependencies: Dependencies,
    r#type: Value,
    bin: Value,
    main: Value,
    scripts: Value,
}

impl Manifest {
    pub(super) fn read(folder: &Path) -> Result<Self, Error> {
        let unusable = |problem| Error::Package {
            package: folder.display().to_string(),
            problem: format!("is not a package: {problem}"),
        };
        let text = text_file::read(&folder.join("package.json"))
            .map_err(|error| unusable(error.to_string()))?;
        let manifest: Self = serde_json::from_str(&text)
            .map_err(|error| unusable(format!("its package.json is not valid: {error}")))?;
        Ok(Self { folder: folder.into(), ..manifest })
    }

    pub(super) fn read_if_any(folder: &Path) -> Result<Option<Self>, Error> {
        folder.join("package.json").is_file().then(|| Self::read(folder)).transpose()
    }

    /// For a folder that has none.
    pub(super) fn empty(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    pub(super) fn module_type(&self) -> Option<&str> {
        self.r#type.as_str().filter(|name| ["commonjs", "module"].contains(name))
    }

    pub(super) fn title(&self) -> String {
        let name = self.name.clone().unwrap_or_else(|| self.folder.display().to_string());
        self.version.as_ref().map_or(name.clone(), |version| format!("{name}@{version}"))
    }

    /// Its path within the package. `wanted` is one of its executables' names, or such a path.
    pub(super) fn executable(&self, wanted: Option<&str>, is_local: bool) -> Result<String, Error> {
        let bins = self.bins();
        let names = bins.keys().copied().collect::<Vec<_>>().join(", ");
        let chosen = match wanted {
            Some(name) if bins.contains_key(name) => bins[name],
            Some(path) if self.folder.join(path).is_file() => path,
            Some(path) if local::file_within(&self.folder, path).is_some() => path,
            Some(path) if is_named_as_script(path) => {
                return Err(self.error(format!("has no file {path}")));
            }
            Some(name) => {
                let others = if bins.is_empty() { "none" } else { &names };
                return Err(self.error(format!("has no executable `{name}`; it has: {others}")));
            }
            None if bins.is_empty() => self.main_file().filter(|_| is_local).ok_or_else(|| {
                self.error("has no executable; if it is a server, name its file with --bin".into())
            })?,
            None => self.as_npx_chooses(&bins).ok_or_else(|| {
                self.error(format!("has several executables; name one with --bin: {names}"))
            })?,
        };
        self.require_script(chosen, is_local)
    }

    /// As npm does, it takes only the last part of a name, and names each file of a list after itself.
    fn bins(&self) -> BTreeMap<&str, &str> {
        let named: Vec<_> = match &self.bin {
            Value::String(file) => vec![(self.unscoped_name(), file.as_str())],
            Value::Array(all) => {
                all.iter().filter_map(Value::as_str).map(|file| (file, file)).collect()
            }
            Value::Object(all) => all
                .iter()
                .filter_map(|(name, file)| Some((name.as_str(), file.as_str()?)))
                .collect(),
            _ => Vec::new(),
        };
        let short = named.into_iter().filter_map(|(name, file)| {
            let file = file.trim_start_matches("./").trim_start_matches(".\\");
            Some((name.rsplit(['/', '\\']).next()?, file))
        });
        short.collect()
    }

    /// The only one, by whatever names, or else the one that is named as the package is.
    fn as_npx_chooses<'a>(&self, bins: &BTreeMap<&str, &'a str>) -> Option<&'a str> {
        let first = *bins.values().next()?;
        let is_only = bins.values().all(|&file| file == first);
        if is_only { Some(first) } else { bins.get(self.unscoped_name()).copied() }
    }

    /// What `npm start` or `node .` would run.
    fn main_file(&self) -> Option<&str> {
        let started = self.scripts["start"].as_str().and_then(|line| line.strip_prefix("node "));
        let candidates = [started, self.main.as_str(), Some("index.js"), Some("server.js")];
        candidates.into_iter().flatten().find(|file| self.folder.join(file).is_file())
    }

    fn require_script(&self, file: &str, is_local: bool) -> Result<String, Error> {
        let mut names = Vec::new();
        let file = file.replace('\\', "/");
        for component in Path::new(&file).components() {
            match component {
                Component::Normal(name) => names.push(name.to_string_lossy()),
                Component::CurDir => {}
                _ => return Err(self.error(format!("names an executable outside itself, {file}"))),
            }
        }
        let (file, mut start) = (names.join("/"), Vec::new());
        let read =
            File::open(self.folder.join(&file)).and_then(|it| it.take(200).read_to_end(&mut start));
        if read.is_err() {
            let advice =
                "it has to be built, or is made by an install script, and none is run here";
            return Err(self.error(format!("lacks its executable, {file}: {advice}")));
        }
        let text = String::from_utf8_lossy(&start);
        let interpreter = text.lines().next().and_then(|line| line.strip_prefix("#!"));
        let is_other =
            interpreter.is_some_and(|line| !["node", "tsx"].iter().any(|it| line.contains(it)));
        // An author's own file is run by `node FILE`, whatever its first line says.
        let is_other = is_other && !(is_local && is_named_as_script(&file));
        if is_other || NATIVE.iter().any(|magic| start.starts_with(magic)) {
            let problem = "is not JavaScript, and the sandbox runs no other programs";
            return Err(self.error(format!("cannot run here: its executable, {file}, {problem}")));
        }
        Ok(file)
    }

    fn unscoped_name(&self) -> &str {
        self.name.as_deref().and_then(|name| name.rsplit('/').next()).unwrap_or_default()
    }

    fn error(&self, problem: String) -> Error {
        Error::Package { package: self.title(), problem }
    }
}

pub(super) fn is_named_as_script(file: &str) -> bool {
    SCRIPT_ENDINGS.iter().any(|ending| file.ends_with(ending))
}
