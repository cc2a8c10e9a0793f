//! Follows a script's imports, to tell its own files from the rest of the folder that it is in.
//!
//! It reads lines and parses nothing. A file that it misses can only make a grant narrower.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::text_file;
use crate::units::MIB;

const MAX_FILES: usize = 500;
const MAX_FILE: u64 = 16 * MIB as u64;

/// With any of these, a script looks for files from where it is.
const OWN_PLACE: [&str; 5] = ["__dirname", "__filename", "__file__", "import.meta", "dotenv"];

#[derive(Default)]
pub(super) struct Imports {
    /// The first, and then those that it leads to.
    pub files: Vec<PathBuf>,
    /// Python's top modules that are none of those.
    pub outside: BTreeSet<String>,
    looks_around: bool,
    /// The folders that its files find by climbing from their own place.
    pub climbed_to: Vec<PathBuf>,
}

impl Imports {
    pub(super) fn of_files(files: Vec<PathBuf>) -> Self {
        Self { files, ..Self::default() }
    }

    pub(super) fn of_javascript(first: &Path) -> Self {
        Self::follow(first, |file, line, _| {
            let quoted = line
                .split(['"', '\''])
                .filter(|text| text.starts_with("./") || text.starts_with("../"));
            let is_import = ["from", "import", "require"].iter().any(|word| line.contains(word));
            let paths = quoted.filter(|_| is_import).map(|path| file.with_file_name("").join(path));
            paths.filter_map(|path| javascript_at(&path)).collect()
        })
    }

    /// `roots` are where its top modules are looked for.
    pub(super) fn of_python(first: &Path, roots: &[PathBuf]) -> Self {
        Self::follow(first, |file, line, outside| {
            let mut found = Vec::new();
            for module in modules_in(line) {
                let name = module.trim_start_matches('.');
                let dots = module.len() - name.len();
                let relative = Vec::from_iter(file.ancestors().nth(dots).map(PathBuf::from));
                let roots = if dots > 0 { &relative } else { roots };
                let top = name.split('.').next().unwrap_or(name);
                found.extend([top, name].iter().filter_map(|name| python_module(name, roots)));
                if dots == 0 && !roots.iter().any(|root| has_module(root, top)) {
                    outside.insert(top.into());
                }
            }
            found
        })
    }

    /// Whether it is one file that needs nothing beside it.
    pub(super) fn stands_alone(&self) -> bool {
        self.files.len() == 1 && !self.looks_around
    }

    fn follow(
        first: &Path,
        imported: impl Fn(&Path, &str, &mut BTreeSet<String>) -> Vec<PathBuf>,
    ) -> Self {
        let mut all = Self::of_files(vec![first.into()]);
        let mut next = 0;
        while let Some(file) = all.files.get(next).cloned() {
            next += 1;
            let text = text_file::read_up_to(&file, MAX_FILE).unwrap_or_default();
            all.looks_around |= OWN_PLACE.iter().any(|word| text.contains(word));
            let climbed = text.lines().map(levels_climbed).max().filter(|levels| *levels > 0);
            all.climbed_to.extend(
                climbed.and_then(|levels| file.ancestors().nth(levels + 1)).map(PathBuf::from),
            );
            for other in text.lines().flat_map(|line| imported(&file, line, &mut all.outside)) {
                if all.files.len() < MAX_FILES && !all.files.contains(&other) {
                    all.files.push(other);
                }
            }
        }
        all
    }
}

/// How many folders above its file's own this line leads, as `join(__dirname, "..")` leads one.
fn levels_climbed(line: &str) -> usize {
    let dots = ["\"..", "'..", "/.."].iter().map(|step| line.matches(step).count()).sum::<usize>();
    let parents = line.matches(".parent").count() + line.matches("dirname(").count();
    let indexed =
        line.split_once(".parents[").and_then(|(_, rest)| rest.split(']').next()?.parse().ok());
    if line.contains("__file__") {
        (dots + parents + indexed.unwrap_or(0)).saturating_sub(1)
    } else if line.contains("__dirname") || line.contains("import.meta") {
        dots
    } else {
        0
    }
}

/// The file of a module such as `a.b`.
pub(super) fn python_module(name: &str, roots: &[PathBuf]) -> Option<PathBuf> {
    let paths = roots.iter().map(|root| root.join(name.replace('.', "/")));
    let mut files = paths.flat_map(|path| [path.with_extension("py"), path.join("__init__.py")]);
    files.find(|file| file.is_file())
}

/// A folder with no `__init__.py` does not count, since an installed package of its name would win.
fn has_module(root: &Path, top: &str) -> bool {
    python_module(top, &[root.into()]).is_some()
}

/// `from a import b` may be of the module `a.b`, so that is among them.
fn modules_in(line: &str) -> Vec<String> {
    let names = |list: &str| -> Vec<String> {
        let first_words = list.split(',').filter_map(|item| item.split_whitespace().next());
        first_words.map(|name| name.trim_matches(['(', ')']).into()).collect()
    };
    let line = line.trim_start();
    if let Some(list) = line.strip_prefix("import ") {
        return names(list);
    }
    let Some((module, list)) =
        line.strip_prefix("from ").and_then(|rest| rest.split_once(" import "))
    else {
        return Vec::new();
    };
    let dot = if module.ends_with('.') { "" } else { "." };
    let members = names(list).into_iter().map(|name| format!("{module}{dot}{name}"));
    members.chain([module.into()]).collect()
}

/// As node or tsx would find it.
pub(super) fn javascript_at(path: &Path) -> Option<PathBuf> {
    let with_ending = ["js", "ts", "mjs", "cjs"].map(|ending| path.with_added_extension(ending));
    let others = [path.with_extension("ts"), path.join("index.js"), path.join("index.ts")];
    let mut files = [path.to_owned()].into_iter().chain(with_ending).chain(others);
    fs::canonicalize(files.find(|file| file.is_file())?)
        .ok()
        .map(|file| dunce::simplified(&file).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_climb_from_a_scripts_own_place_is_counted() {
        for (line, levels) in [
            ("HERE = Path(__file__).resolve().parent", 0),
            ("ROOT = Path(__file__).resolve().parent.parent", 1),
            ("ROOT = Path(__file__).parents[2]", 2),
            ("ROOT = os.path.dirname(os.path.dirname(__file__))", 1),
            ("const root = join(__dirname, '..', '..');", 2),
            ("new URL(\"../../data\", import.meta.url)", 2),
            ("import '../a.js';", 0),
        ] {
            assert_eq!(levels_climbed(line), levels, "{line}");
        }
    }
}
