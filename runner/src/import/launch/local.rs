//! Finds the code of a server that an entry starts from this machine.

use std::path::{Path, PathBuf};

use super::imports::{Imports, javascript_at, python_module};
use super::installed::{PythonEnvironment, from_the_registry};
use super::outcome::{Launch, LocalCode};
use super::words::{Python, PythonTarget};
use crate::config::{is_too_wide, unicode};
use crate::import::known_servers::KnownServer;
use crate::import::named_paths::holds_settings;
use crate::import::reasons::{Doubt, Stays};
use crate::import::surroundings::Surroundings;
use crate::packages::{Ecosystem, Source};
use crate::text_file;

const PYTHON_PROJECT: [&str; 2] = ["pyproject.toml", "requirements.txt"];

/// A server is written for one version of these, and seldom says which.
const SDKS: [&str; 2] = ["fastmcp", "mcp"];

/// Nobody has a private package of one of these names.
const WELL_KNOWN: [&str; 14] = [
    "aiohttp",
    "anyio",
    "beautifulsoup4",
    "click",
    "fastmcp",
    "httpx",
    "mcp",
    "pydantic",
    "python_dotenv",
    "pyyaml",
    "requests",
    "starlette",
    "typing_extensions",
    "uvicorn",
];

pub(super) fn node(file: &str, surroundings: &Surroundings) -> Result<Launch, Stays> {
    let path = surroundings.path_of_code(file)?;
    let root = project_of(&path, &["package.json"]);
    if path.is_dir() && root.as_ref() == Some(&path) {
        return in_folder(
            Ecosystem::Npm,
            path.clone(),
            None,
            Imports::of_files(vec![path]),
            surroundings,
        );
    }
    let file = javascript_at(&path).ok_or(Stays::NoScript(path))?;
    let imports = Imports::of_javascript(&file);
    if imports.stands_alone() {
        return alone(Ecosystem::Npm, file);
    }
    let root = folder_for(project_of(&file, &["package.json"]), &imports.files)?;
    let bin = relative(&file, &root)?;
    in_folder(Ecosystem::Npm, root, Some(bin), imports, surroundings)
}

/// `args` are the server's own.
pub(super) fn python(
    python: Python,
    args: &[String],
    surroundings: &mut Surroundings,
) -> Result<Launch, Stays> {
    if let Some(directory) = &python.directory {
        surroundings.start_in(directory)?;
    }
    let base = surroundings.path_of_code(python.project.as_deref().unwrap_or("."));
    let project = base.as_ref().ok().and_then(|base| project_of(base, &PYTHON_PROJECT));
    let environment = PythonEnvironment::of(&match &python.interpreter {
        Some(name) if !name.contains(['/', '\\']) => name.into(),
        Some(path) => surroundings.path_of_code(&path.replace('\\', "/"))?,
        None => project.clone().unwrap_or_default().join(".venv").join("bin").join("python"),
    });
    let mut roots = surroundings.python_path();
    roots.extend(base.iter().chain(&project).flat_map(|root| [root.clone(), root.join("src")]));
    let script = |file: &str| {
        let path = surroundings.path_of_code(file)?;
        if path.is_file() { Ok(path) } else { Err(Stays::NoScript(path)) }
    };
    let (first, bin) = match (&python.target, args) {
        (PythonTarget::File(file), _) => (script(file)?, None),
        (PythonTarget::Module(module), _) => {
            let main = python_module(&format!("{module}.__main__"), &roots);
            match main.or_else(|| python_module(module, &roots)) {
                Some(file) => (file, Some(format!("{module}:"))),
                None => return installed_module(module, &environment, python.with),
            }
        }
        // Each SDK has a command that runs a file.
        (PythonTarget::Command(sdk), [run, file, ..]) if SDKS.contains(&&**sdk) && run == "run" => {
            let file =
                file.rsplit_once(".py:").map_or(file.clone(), |(stem, _)| format!("{stem}.py"));
            (script(&file)?, Some(format!("{sdk}.cli:app")))
        }
        (PythonTarget::Command(name), _) => {
            let module = project.as_deref().and_then(|project| module_of_command(project, name));
            match module.and_then(|module| python_module(&module, &roots)) {
                Some(file) => (file, Some(name.clone())),
                None => return added_command(name, python.with),
            }
        }
    };
    let is_script = matches!(python.target, PythonTarget::File(_))
        || args.first().is_some_and(|word| word == "run");
    roots.splice(0..0, first.parent().filter(|_| is_script).map(PathBuf::from));
    let imports = Imports::of_python(&first, &roots);
    let project = project.filter(|root| python.interpreter.is_none() && first.starts_with(root));
    let project = project.or_else(|| project_of(&first, &PYTHON_PROJECT));
    project.iter().try_for_each(|project| refuse_own_index(project))?;
    let mut with = python.with;
    let mut doubts = Vec::new();
    for module in &imports.outside {
        match environment.provider_of(module) {
            Some((name, version)) if SDKS.contains(&&*name) => {
                with.push(format!("{name}=={version}"))
            }
            Some((name, _)) if project.is_none() => {
                if !WELL_KNOWN.contains(&&*name.to_lowercase()) {
                    doubts.push(Doubt::MayBePrivate(name.clone()));
                }
                with.push(name);
            }
            _ => {}
        }
    }
    if bin.is_none() && project.is_none() && imports.stands_alone() {
        return Ok(Launch { with, doubts, ..alone(Ecosystem::Pypi, first)? });
    }
    let holder = roots.into_iter().find(|root| first.starts_with(root));
    let root = folder_for(project.or(holder), &imports.files)?;
    let bin = bin.map_or_else(|| relative(&first, &root), Ok)?;
    let mut launch = in_folder(Ecosystem::Pypi, root, Some(bin), imports, surroundings)?;
    launch.doubts.extend(doubts);
    Ok(Launch { with, ..launch })
}

/// For `python -m MODULE`, where that was installed from an index.
fn installed_module(
    module: &str,
    environment: &PythonEnvironment,
    with: Vec<String>,
) -> Result<Launch, Stays> {
    let provider = environment.provider_of(module.split('.').next().unwrap_or(module));
    let (name, version) = provider.ok_or_else(|| Stays::NoModule(module.into()))?;
    let source = from_the_registry(Ecosystem::Pypi, &format!("{name}=={version}"))?;
    let sdks = SDKS.iter().filter_map(|sdk| environment.provider_of(sdk));
    let with = with.into_iter().chain(sdks.map(|(name, version)| format!("{name}=={version}")));
    let doubts =
        Vec::from_iter(KnownServer::find(&source).is_none().then_some(Doubt::MayBePrivate(name)));
    Ok(Launch {
        bin: Some(format!("{module}:")),
        with: with.collect(),
        doubts,
        ..Launch::of(source)
    })
}

/// For `uv run --with NAME NAME`, which is what uvx does.
fn added_command(command: &str, mut with: Vec<String>) -> Result<Launch, Stays> {
    let is_its = |requirement: &String| {
        requirement.split(['[', '=', '<', '>', '~', '@']).next() == Some(command)
    };
    let index = with.iter().position(is_its).ok_or_else(|| Stays::NoCommand(command.into()))?;
    let source = from_the_registry(Ecosystem::Pypi, &with.remove(index))?;
    Ok(Launch { with, ..Launch::of(source) })
}

/// The runner would fetch without it, and so could get somebody else's packages of the same names.
fn refuse_own_index(project: &Path) -> Result<(), Stays> {
    for file in ["pyproject.toml", "uv.toml"].map(|name| project.join(name)) {
        let text = text_file::read(&file).unwrap_or_default();
        let starts = [
            "[[index]]",
            "[[tool.poetry.source]]",
            "[[tool.uv.index]]",
            "extra-index-url",
            "index-url",
        ];
        if text.lines().any(|line| starts.iter().any(|start| line.trim_start().starts_with(start)))
        {
            return Err(Stays::OwnRegistry(file.display().to_string()));
        }
    }
    Ok(())
}

fn module_of_command(project: &Path, command: &str) -> Option<String> {
    let manifest: toml_edit::DocumentMut =
        text_file::read(&project.join("pyproject.toml")).ok()?.parse().ok()?;
    let target = manifest.get("project")?.get("scripts")?.get(command)?.as_str()?;
    target.split(':').next().map(|module| module.trim().into())
}

/// The nearest folder, from `path` upwards, that has one of these files.
fn project_of(path: &Path, markers: &[&str]) -> Option<PathBuf> {
    let mut folders = path.ancestors().take_while(|folder| !is_too_wide(folder));
    folders.find(|folder| markers.iter().any(|file| folder.join(file).is_file())).map(PathBuf::from)
}

/// The nearest folder, from `project` or the first file upwards, that holds all of `files`.
fn folder_for(project: Option<PathBuf>, files: &[PathBuf]) -> Result<PathBuf, Stays> {
    let start = project.unwrap_or_else(|| files[0].with_file_name("").components().collect());
    let holds_all = |folder: &&Path| files.iter().all(|file| file.starts_with(folder));
    let folder = start.ancestors().find(holds_all).unwrap_or(&start);
    match is_too_wide(folder) || holds_settings(folder) {
        true => Err(Stays::CodeAmongSettings(folder.into())),
        false => Ok(folder.into()),
    }
}

fn relative(file: &Path, root: &Path) -> Result<String, Stays> {
    let inside = unicode(file.strip_prefix(root).unwrap_or(file)).map_err(Stays::other)?;
    Ok(inside.replace(std::path::is_separator, "/"))
}

fn alone(ecosystem: Ecosystem, file: PathBuf) -> Result<Launch, Stays> {
    let source = source_at(ecosystem, &file)?;
    let local = Some(LocalCode { folder: None, files: vec![file], folder_above: None });
    Ok(Launch { local, ..Launch::of(source) })
}

fn in_folder(
    ecosystem: Ecosystem,
    folder: PathBuf,
    bin: Option<String>,
    imports: Imports,
    surroundings: &Surroundings,
) -> Result<Launch, Stays> {
    let source = source_at(ecosystem, &folder)?;
    // Any other folder merely has the script in it, and may have anything else.
    let has_manifest =
        PYTHON_PROJECT.iter().chain(&["package.json"]).any(|file| folder.join(file).is_file());
    let is_in_project = surroundings
        .project
        .as_ref()
        .is_some_and(|project| folder.starts_with(dunce::simplified(project)));
    let doubts = Vec::from_iter((!has_manifest && !is_in_project).then_some(Doubt::Guessed));
    let folder_above =
        imports.climbed_to.into_iter().filter(|above| !above.starts_with(&folder)).min();
    let local = Some(LocalCode { folder: Some(folder), files: imports.files, folder_above });
    Ok(Launch { bin, local, doubts, ..Launch::of(source) })
}

fn source_at(ecosystem: Ecosystem, path: &Path) -> Result<Source, Stays> {
    let written = format!("{}{}", ecosystem.prefix(), unicode(path).map_err(Stays::other)?);
    Source::parse(written.as_ref()).and_then(Result::ok).ok_or_else(|| Stays::NoScript(path.into()))
}
