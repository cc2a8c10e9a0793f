//! Holds the runner's source to its layers: no import cycle, and no import against the order.
//!
//! The order is that of the `mod` declarations in `lib.rs`. An import counts against the file that
//! defines the name, however many `pub use` lie between.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemMod, ItemUse, UseTree, Visibility};

/// A module's names from the crate's root, which itself has none.
type ModulePath = Vec<String>;

/// Other crates that only some of the top modules may name.
const CONFINED: [(&str, &[&str]); 3] =
    [("wasmtime", &["sandbox"]), ("axum", &["server"]), ("clap", &["flags", "app", "cli"])];

/// The top modules that do no I/O, and so do not name tokio.
const PURE: [&str; 9] =
    ["text", "units", "json", "pipe", "lines", "protocol", "callers", "grants", "supervisor"];

/// One file.
#[derive(Default)]
struct Module {
    children: Vec<String>,
    /// The path that each `use` stands for, by the name that it brings in.
    aliases: BTreeMap<String, Vec<String>>,
    /// Every path that it has, as written, but for those that it only passes on with `pub use`.
    paths: Vec<Vec<String>>,
}

struct Crate(BTreeMap<ModulePath, Module>);

pub(crate) fn check(source: &Path) -> Result<()> {
    let faults = faults(source)?;
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn faults(source: &Path) -> Result<Vec<String>> {
    let mut all = Crate(BTreeMap::new());
    all.read(source, Vec::new())?;
    let imports: BTreeMap<_, _> = all.0.keys().map(|file| (file, all.imports_of(file))).collect();
    let layer =
        |file: &ModulePath| all.0[&vec![]].children.iter().position(|it| Some(it) == file.first());
    let mut faults = BTreeSet::new();
    for (&file, imported) in &imports {
        for later in imported.iter().filter(|it| !file.is_empty() && layer(it) > layer(file)) {
            faults.insert(format!("{} imports {}, which comes after it", name(file), name(later)));
        }
        let reached = reach(file, &imports);
        if reached.contains(file) {
            let circle = reached.iter().filter(|other| reach(other, &imports).contains(file));
            let names: Vec<_> = circle.map(|file| name(file)).collect();
            faults.insert(format!("these import each other: {}", names.join(", ")));
        }
        for other in all.0[file].paths.iter().map(|path| &path[0]) {
            if file.first().is_some_and(|top| !may_name(top, other)) {
                faults.insert(format!("{} may not name {other}", name(file)));
            }
        }
    }
    Ok(faults.into_iter().collect())
}

fn may_name(top: &str, other: &str) -> bool {
    let confined = CONFINED.iter().find(|(prefix, _)| other.starts_with(prefix));
    confined.is_none_or(|(_, allowed)| allowed.contains(&top))
        && !(other == "tokio" && PURE.contains(&top))
}

/// All that `start` imports, directly or not.
fn reach<'a>(
    start: &ModulePath,
    imports: &'a BTreeMap<&ModulePath, BTreeSet<ModulePath>>,
) -> BTreeSet<&'a ModulePath> {
    let (mut reached, mut next) = (BTreeSet::new(), Vec::from_iter(&imports[start]));
    while let Some(file) = next.pop() {
        if reached.insert(file) {
            next.extend(&imports[file]);
        }
    }
    reached
}

fn name(file: &ModulePath) -> String {
    if file.is_empty() { "lib".into() } else { file.join("::") }
}

impl Crate {
    fn read(&mut self, source: &Path, path: ModulePath) -> Result<()> {
        let folder = source.join(path.join("/"));
        let choices = [folder.join("lib.rs"), folder.join("mod.rs"), folder.with_extension("rs")];
        let file = choices.iter().find(|file| file.exists());
        let file = file.with_context(|| format!("{} has no file", name(&path)))?;
        let mut module = Module::default();
        let parsed = syn::parse_file(&fs::read_to_string(file)?);
        module.visit_file(&parsed.with_context(|| format!("parsing {}", file.display()))?);
        for child in &module.children {
            self.read(source, [&path[..], std::slice::from_ref(child)].concat())?;
        }
        self.0.insert(path, module);
        Ok(())
    }

    fn imports_of(&self, file: &ModulePath) -> BTreeSet<ModulePath> {
        let found = self.0[file].paths.iter().filter_map(|path| self.resolve(file, path));
        found.filter(|other| other != file).collect()
    }

    /// The file that defines what `path` names in the file `from`. `None` if it is not ours.
    fn resolve(&self, from: &ModulePath, path: &[String]) -> Option<ModulePath> {
        let mut at = from.clone();
        for (index, step) in path.iter().enumerate() {
            let module = &self.0[&at];
            match step.as_str() {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                _ if module.children.contains(step) => at.push(step.clone()),
                _ if let Some(alias) = module.aliases.get(step).filter(|it| it[0] != *step) => {
                    return self.resolve(&at, &[alias, &path[index + 1..]].concat());
                }
                _ => return (index > 0).then_some(at),
            }
        }
        Some(at)
    }
}

impl Visit<'_> for Module {
    /// Tests may import anything.
    fn visit_item(&mut self, item: &Item) {
        if !matches!(item, Item::Mod(module) if is_for_tests(module)) {
            visit::visit_item(self, item);
        }
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        // One with a `path` is a different file on each system, and counts as part of this one.
        let has_one_file = !module.attrs.iter().any(|it| text_of(it).contains("path ="));
        if module.content.is_none() && has_one_file {
            self.children.push(module.ident.to_string());
        }
        visit::visit_item_mod(self, module);
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        for path in flatten(&item.tree) {
            if let [_, .., name] = &path[..] {
                self.aliases.insert(name.clone(), path.clone());
            }
            if matches!(item.vis, Visibility::Inherited) {
                self.paths.push(path);
            }
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|step| step.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        let paths = Punctuated::<syn::Path, syn::Token![,]>::parse_terminated;
        if attribute.path().is_ident("derive") {
            attribute
                .parse_args_with(paths)
                .iter()
                .flatten()
                .for_each(|path| self.visit_path(path));
        }
    }

    /// `pub(super)` is no import.
    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn is_for_tests(module: &ItemMod) -> bool {
    module.attrs.iter().any(|it| it.path().is_ident("cfg") && text_of(it).contains("test"))
}

/// What is between its parentheses.
fn text_of(attribute: &Attribute) -> String {
    attribute.meta.require_list().map(|list| list.tokens.to_string()).unwrap_or_default()
}

fn flatten(tree: &UseTree) -> Vec<Vec<String>> {
    match tree {
        UseTree::Path(path) => {
            let prefix = |rest| [vec![path.ident.to_string()], rest].concat();
            flatten(&path.tree).into_iter().map(prefix).collect()
        }
        UseTree::Group(group) => group.items.iter().flat_map(flatten).collect(),
        UseTree::Name(name) => vec![vec![name.ident.to_string()]],
        UseTree::Rename(renamed) => vec![vec![renamed.ident.to_string()]],
        UseTree::Glob(_) => vec![vec!["self".into()]],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_an_import_against_the_order_and_a_crate_out_of_place_are_each_found() {
        let source = tempfile::tempdir().unwrap();
        fs::create_dir(source.path().join("late")).unwrap();
        for (file, text) in [
            ("lib.rs", "mod json; mod late;"),
            ("json.rs", "use tokio::spawn; fn f() { crate::late::Leaf::new(); }"),
            ("late/mod.rs", "mod a; mod b; mod leaf; pub use a::A; pub use leaf::Leaf;"),
            ("late/a.rs", "use super::b::B; use super::Leaf; pub struct A;"),
            ("late/b.rs", "use super::A; pub struct B;"),
            ("late/leaf.rs", "pub(super) struct Leaf; #[cfg(test)] mod tests { use super::A; }"),
        ] {
            fs::write(source.path().join(file), text).unwrap();
        }
        assert_eq!(
            faults(source.path()).unwrap(),
            [
                "json imports late::leaf, which comes after it",
                "json may not name tokio",
                "these import each other: late::a, late::b",
            ]
        );
    }
}
