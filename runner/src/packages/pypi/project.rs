//! A Python project or script on this machine: what it needs, and what to run.

use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item};

use super::installed::Scripts;
use super::requirements_file::RequirementsFile;
use super::resolution::{Requirements, Versions, Wanted, is_release};
use crate::packages::spelling::python_name;
use crate::packages::{Error, Package, is_requirement, local};
use crate::text_file;
use crate::units::MIB;

/// What is run of a project that declares no executable.
const USUAL_FILES: [&str; 4] = ["server.py", "main.py", "src/server.py", "__main__.py"];

const MANIFEST: &str = "pyproject.toml";
const LIST: &str = "requirements.txt";

const MAX_FILE: u64 = 16 * MIB as u64;

#[derive(Default)]
pub(super) struct Project {
    /// As the user named it.
    pub path: PathBuf,
    /// The canonical folder that it is, or that it is in.
    pub folder: PathBuf,
    /// The folder that says what it needs, if one does.
    pub root: Option<PathBuf>,
    /// The file to run, if it is one. It is within `folder`.
    pub file: Option<PathBuf>,
    /// Its name and version, if it states them.
    pub release: Option<(String, String)>,
    pub scripts: Scripts,
    requirements: Requirements,
    constraints: Requirements,
    /// The lock that uv keeps for it, which need not exist.
    lock: Option<PathBuf>,
    /// The packages that uv would take from somewhere other than the index.
    from_elsewhere: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error(transparent)]
    Unreadable(#[from] text_file::Error),
    #[error("{0} is not valid: {1}")]
    NotToml(&'static str, String),
    #[error("its `dependencies` are not a list of strings")]
    NotAList,
}

impl Project {
    pub(super) fn read(package: &Package, path: &Path) -> Result<Self, Error> {
        let real = local::canonical(path)?;
        let mut project = Self { path: path.into(), folder: real.clone(), ..Self::default() };
        if path.is_dir() {
            project.file = package.bin.as_deref().and_then(|bin| local::file_within(&real, bin));
        } else {
            project.folder.pop();
            project.file = Some(real);
        }
        let read = project.read_needs(package);
        read.map_err(|problem| project.error(format!("cannot be run: {problem}")))?;
        Ok(project)
    }

    /// What it needs, with no further requirement of the user's.
    pub(super) fn wanted(&self) -> Result<Wanted, Error> {
        let is_refused = |line: &&String| {
            !is_requirement(line) || self.from_elsewhere.contains(&python_name(line))
        };
        if let Some(other) = self.requirements.iter().chain(&self.constraints).find(is_refused) {
            let place = if is_requirement(other) { " from a source of its own" } else { "" };
            let problem =
                format!("needs `{other}`{place}, and only packages from an index are taken");
            return Err(self.error(problem));
        }
        let preferred =
            self.lock.as_deref().filter(|lock| lock.is_file()).map(versions_in).transpose();
        let preferred =
            preferred.map_err(|problem| self.error(format!("cannot be run: {problem}")))?;
        Ok(Wanted {
            own: self.requirements.clone(),
            constraints: self.constraints.clone(),
            preferred: preferred.unwrap_or_default(),
            ..Wanted::default()
        })
    }

    pub(super) fn title(&self) -> String {
        match &self.release {
            Some((name, version)) => format!("{name}@{version}"),
            None => self.path.display().to_string(),
        }
    }

    /// The text of its file.
    pub(super) fn script(&self, file: &Path) -> Result<String, Error> {
        let text = text_file::read_up_to(file, MAX_FILE);
        text.map_err(|problem| self.error(format!("cannot be run: {problem}")))
    }

    /// For one that has no `file`. `wanted` is as for [`Scripts::choose`].
    pub(super) fn entry_point(&self, wanted: Option<&str>) -> Result<String, Error> {
        match wanted {
            Some(file) if file.ends_with(".py") => Err(self.error(format!("has no file {file}"))),
            None if self.scripts.0.is_empty() => Err(self.error(
                "has no server.py or main.py, and declares no executable; name the server's file with --bin".into(),
            )),
            _ => {
                let name = self.release.as_ref().map_or("", |(name, _)| name);
                self.scripts.choose(name, wanted).map_err(|problem| self.error(problem.to_string()))
            }
        }
    }

    fn read_needs(&mut self, package: &Package) -> Result<(), Problem> {
        self.root = match package.is_in_place {
            true => self.nearest_root(),
            false => Some(self.folder.clone()).filter(|_| self.path.is_dir()),
        };
        let declared =
            self.root.clone().map(|root| self.read_manifest(&root)).transpose()?.flatten();
        match package.bin.as_ref().filter(|_| self.path.is_dir()) {
            Some(name) if self.scripts.0.contains_key(name) => self.file = None,
            None if self.file.is_none() && self.scripts.0.is_empty() => {
                let mut files = USUAL_FILES.iter();
                self.file = files.find_map(|file| local::file_within(&self.folder, file));
            }
            _ => {}
        }
        if !package.is_in_place {
            self.from_elsewhere.clear();
        }
        // As under uv, a script that says what it needs gets nothing of its project's.
        if let Some(file) = &self.file
            && let Some(inline) = inline_requirements(file)?
        {
            self.lock = Some(file.with_added_extension("lock"));
            self.requirements = inline;
            self.from_elsewhere.clear();
            return Ok(());
        }
        let Some(root) = &self.root else { return Ok(()) };
        self.lock = Some(root.join("uv.lock"));
        match declared {
            Some(declared) if !declared.is_empty() || !package.is_in_place => {
                self.requirements = declared;
            }
            _ if root.join(LIST).exists() => {
                let list = RequirementsFile::read(&root.join(LIST))?;
                self.requirements = list.requirements;
                self.constraints = list.constraints;
            }
            _ => {}
        }
        Ok(())
    }

    /// uv looks for a `pyproject.toml` all the way up. A list so far away would be for something else.
    fn nearest_root(&self) -> Option<PathBuf> {
        let start = self.file.as_deref().and_then(Path::parent).unwrap_or(&self.folder);
        let highest_for_list = self.folder.parent().unwrap_or(&self.folder);
        let is_root = |folder: &&Path| {
            folder.join(MANIFEST).is_file()
                || (folder.starts_with(highest_for_list) && folder.join(LIST).is_file())
        };
        start.ancestors().find(is_root).map(PathBuf::from)
    }

    /// Returns the dependencies that it declares, if it does.
    fn read_manifest(&mut self, root: &Path) -> Result<Option<Requirements>, Problem> {
        if !root.join(MANIFEST).exists() {
            return Ok(None);
        }
        let manifest = parse("its pyproject.toml", &text_file::read(&root.join(MANIFEST))?)?;
        let field = |key| manifest.get("project")?.get(key);
        let text = |key| field(key)?.as_str().map(String::from);
        self.release = text("name").map(|name| (name, text("version").unwrap_or("0".into())));
        let script = |(name, target): (&str, &Item)| Some((name.into(), target.as_str()?.into()));
        self.scripts = Scripts(members(field("scripts")).filter_map(script).collect());
        let sources = manifest.get("tool").and_then(|tool| tool.get("uv")?.get("sources"));
        self.from_elsewhere = members(sources).map(|(name, _)| python_name(name)).collect();
        field("dependencies").map(strings).transpose()
    }

    fn error(&self, problem: String) -> Error {
        Error::Package { package: self.path.display().to_string(), problem }
    }
}

/// A script can name what it needs in a block of comments, as PEP 723 has it.
fn inline_requirements(file: &Path) -> Result<Option<Requirements>, Problem> {
    let text = match text_file::read_up_to(file, MAX_FILE) {
        // Python takes source in other encodings too.
        Err(text_file::Error::Damaged { .. }) => return Ok(None),
        text => text?,
    };
    let lines = text.lines().map(str::trim_end).skip_while(|line| *line != "# /// script").skip(1);
    let block = lines.take_while(|line| *line != "# ///").map_while(|line| line.strip_prefix('#'));
    let block = parse("its `# /// script` block", &block.collect::<Vec<_>>().join("\n"))?;
    block.get("dependencies").map(strings).transpose()
}

/// Those in a `uv.lock`. Where it has several of one package, the last is for the newest Python.
fn versions_in(lock: &Path) -> Result<Versions, Problem> {
    let lock = parse("its uv.lock", &text_file::read_up_to(lock, MAX_FILE)?)?;
    let packages = lock.get("package").and_then(Item::as_array_of_tables).into_iter().flatten();
    let releases = packages.filter_map(|package| {
        package.get("source")?.get("registry")?;
        let name = package.get("name")?.as_str()?;
        let version = package.get("version")?.as_str()?;
        is_release(name, version).then(|| (name.into(), version.into()))
    });
    Ok(releases.collect())
}

fn parse(what: &'static str, text: &str) -> Result<DocumentMut, Problem> {
    text.parse()
        .map_err(|error: toml_edit::TomlError| Problem::NotToml(what, error.message().into()))
}

fn members(table: Option<&Item>) -> impl Iterator<Item = (&str, &Item)> {
    table.and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter())
}

fn strings(list: &Item) -> Result<Requirements, Problem> {
    let items = list.as_array().ok_or(Problem::NotAList)?.iter();
    items.map(|item| Ok(item.as_str().ok_or(Problem::NotAList)?.trim().into())).collect()
}
