//! What in a guest's settings is allowed, but is probably not what the user meant.

use std::fs;
use std::path::Path;

use super::spec_builder::SpecBuilder;
use crate::config::{PROJECT, expand_home};
use crate::packages::Source;

impl SpecBuilder<'_> {
    pub(super) fn warnings(&self) -> Vec<String> {
        let name = &self.spec.sandbox.name;
        let mut warnings = self.unreachable_paths();
        warnings.extend(self.remote_warning());
        if self.lacks_project {
            warnings.push(format!(
                "{name} gets nothing for {PROJECT}, since the runner was started in the home folder or above it"
            ));
        }
        for (variable, file) in &self.secret_files {
            let is_granted = fs::canonicalize(file)
                .is_ok_and(|file| self.grants.folders.iter().any(|grant| grant.host == file));
            if is_granted && self.grants.held_as(variable).is_some() {
                let file = file.display();
                warnings.push(format!(
                    "{name} has only a stand-in for {variable}, but can read it in {file}"
                ));
            }
        }
        warnings
    }

    /// A warning for each of the user's paths that a package is told of, and will not find.
    fn unreachable_paths(&self) -> Vec<String> {
        let Source::Package(_) = self.spec.source else { return Vec::new() };
        let name = &self.spec.sandbox.name;
        let grants = &self.grants;
        let arguments = grants.args.iter().filter_map(|word| word.rsplit('=').next());
        let values = arguments.chain(grants.env.iter().map(|(_, value)| value.as_str()));
        // The guest has a `/tmp` of its own, and one name after a slash is seldom a file.
        let is_in_a_folder = |path: &Path| {
            path.parent().is_some_and(|folder| {
                folder.is_dir() && folder.parent().is_some() && folder != "/tmp"
            })
        };
        let is_in_a_grant =
            |path: &Path| grants.folders.iter().any(|folder| path.starts_with(&folder.guest));
        let warning = |value: &str| {
            let path = Path::new(value);
            let shown = grants.secrets.mask(value);
            let in_home = path.strip_prefix("~").ok().zip(grants.home.as_ref());
            let is_granted = is_in_a_grant(path)
                || in_home.is_some_and(|(rest, home)| is_in_a_grant(&Path::new(home).join(rest)));
            if path.starts_with("~") && expand_home(path).exists() && !is_granted {
                Some(format!("{name} will take {shown} to be in its own home; grant it with --dir"))
            } else if path.is_absolute() && path.exists() && !is_granted && value != "/tmp" {
                Some(format!("{name} is told of {shown}, but cannot reach it; grant it with --dir"))
            } else if path.is_absolute() && !path.exists() && !is_granted && is_in_a_folder(path) {
                Some(format!(
                    "{name} is told of {shown}, but cannot create it; grant its folder with --dir-rw"
                ))
            } else {
                None
            }
        };
        values.filter_map(warning).collect()
    }
}
