//! What is hidden or read-only within a granted folder.
//!
//! Rules are matched one name at a time, as a path is walked. A [`Progress`] then says what holds for
//! that path, and also which rules may yet hold for something beneath it. A folder may be moved only
//! between places that agree on those, so that no rename takes a file out from under its rule.
//!
//! Names are compared as the most lenient file system would compare them, on every system.

use std::path::Path;

use glob::Pattern;
use unicode_normalization::UnicodeNormalization;

use crate::platform;

#[derive(Clone, Hash, PartialEq)]
pub(crate) struct PathRule {
    steps: Vec<Step>,
    /// Whether it may begin in any folder, and not only at the root.
    floats: bool,
    /// Whether it holds for what is in a folder of that name, and not only for the entry itself.
    covers_contents: bool,
    /// It does not hold anywhere beneath a folder of this name.
    except_within: Option<String>,
    pub reason: Reason,
}

/// Why there is a rule, which decides what it forbids. Each text says what the path is.
#[derive(Clone, Hash, PartialEq)]
pub(crate) enum Reason {
    /// Hidden, by this pattern of the user's.
    Denied(String),
    /// Hidden, whatever is granted.
    RunnersOwn(&'static str),
    /// Hidden, unless it is granted itself.
    Secret,
    /// Read-only, whatever is granted.
    RunnerTrusts(&'static str),
    /// Read-only, unless it is granted itself.
    RunsCode(&'static str),
    /// Read-only, by this value of `--dir`.
    ReadOnlyGrant(String),
}

/// How far a path has matched a list of rules. Each rule is known by its place in that list.
#[derive(Clone, Default)]
pub(crate) struct Progress {
    /// The rules that it has begun to match, each with its next step. It is sorted.
    begun: Vec<(usize, usize)>,
    matched: Vec<usize>,
    /// The rules that do not hold here, since it is within the folder that they except.
    excepted: Vec<usize>,
}

#[derive(Clone, Hash, PartialEq)]
enum Step {
    Name(String),
    Pattern(Pattern),
    /// Any number of folders, or none.
    AnyFolders,
}

impl PathRule {
    /// For this canonical path, and all that is in it.
    pub(crate) fn at(path: &Path, reason: Reason) -> Self {
        let spelled = platform::guest_path(path);
        let steps = names_in(&spelled).map(|name| Step::Name(fold(name.as_bytes()))).collect();
        Self { steps, floats: false, covers_contents: true, except_within: None, reason }
    }

    /// For this relative pattern in any folder, and all that is in what it matches.
    pub(crate) fn anywhere(pattern: &str, reason: Reason) -> Result<Self, glob::PatternError> {
        Self { steps: Vec::new(), floats: true, covers_contents: true, except_within: None, reason }
            .join(pattern)
    }

    /// For what this relative pattern matches beneath its path.
    pub(crate) fn join(mut self, pattern: &str) -> Result<Self, glob::PatternError> {
        for name in names_in(pattern) {
            self.steps.push(match fold(name.as_bytes()) {
                name if name == "**" => Step::AnyFolders,
                name if name.contains(['*', '?', '[']) => Step::Pattern(Pattern::new(&name)?),
                name => Step::Name(name),
            });
        }
        while self.floats && self.steps.first() == Some(&Step::AnyFolders) {
            self.steps.remove(0);
        }
        while self.steps.pop_if(|step| *step == Step::AnyFolders).is_some() {}
        if self.floats && self.steps.is_empty() {
            self.steps.push(Step::Pattern(Pattern::new("*")?));
        }
        Ok(self)
    }

    /// It keeps a file or a link as it is, and leaves a folder of that name free.
    pub(crate) fn only_the_entry(self) -> Self {
        Self { covers_contents: false, ..self }
    }

    /// For a rule that floats.
    pub(crate) fn except_within(self, folder: &str) -> Self {
        Self { except_within: Some(fold(folder.as_bytes())), ..self }
    }

    pub(crate) fn floats(&self) -> bool {
        self.floats
    }

    pub(crate) fn covers_contents(&self) -> bool {
        self.covers_contents
    }

    /// Whether it could hold for anything in the folder at this canonical path.
    pub(crate) fn bears_on(&self, folder: &Path) -> bool {
        let progress = Progress::at_grant(std::slice::from_ref(self), folder);
        self.floats || !progress.begun.is_empty() || !progress.matched.is_empty()
    }

    /// The outermost part of this canonical path that it holds for, or else the whole path.
    pub(crate) fn outermost_in<'a>(&self, path: &'a Path) -> &'a Path {
        let holds =
            |part: &&Path| !Progress::at(std::slice::from_ref(self), part).matched.is_empty();
        path.ancestors().filter(holds).last().unwrap_or(path)
    }

    fn yields_to_a_grant(&self) -> bool {
        match self.reason {
            Reason::Denied(_) => self.floats,
            Reason::RunnersOwn(_) | Reason::RunnerTrusts(_) => false,
            Reason::Secret | Reason::RunsCode(_) | Reason::ReadOnlyGrant(_) => true,
        }
    }
}

impl Reason {
    pub(crate) fn hides(&self) -> bool {
        matches!(self, Self::Denied(_) | Self::RunnersOwn(_) | Self::Secret)
    }
}

impl Progress {
    /// For a canonical path that is itself granted, which lifts most rules that it has matched.
    pub(crate) fn at_grant(rules: &[PathRule], path: &Path) -> Self {
        let mut progress = Self::at(rules, path);
        progress.matched.retain(|&rule| !rules[rule].yields_to_a_grant());
        progress
    }

    fn at(rules: &[PathRule], path: &Path) -> Self {
        let anchored = (0..rules.len()).filter(|&rule| !rules[rule].floats);
        let mut progress = Self::default();
        anchored.for_each(|rule| progress.reach(rules, rule, 0));
        for name in names_in(&platform::guest_path(path)) {
            progress = progress.enter(rules, name.as_bytes());
        }
        progress
    }

    /// For `name` in the folder that this is for.
    pub(crate) fn enter(&self, rules: &[PathRule], name: &[u8]) -> Self {
        if rules.is_empty() {
            return Self::default();
        }
        let name = fold(name);
        let inherited = self.matched.iter().copied().filter(|&rule| rules[rule].covers_contents);
        let is_excepted = |rule: &usize| {
            self.excepted.contains(rule) || rules[*rule].except_within.as_ref() == Some(&name)
        };
        let excepted = (0..rules.len()).filter(is_excepted).collect();
        let mut next = Self { begun: Vec::new(), matched: inherited.collect(), excepted };
        let floating = (0..rules.len())
            .filter(|rule| rules[*rule].floats && !is_excepted(rule))
            .map(|rule| (rule, 0));
        for (rule, step) in self.begun.iter().copied().chain(floating) {
            match &rules[rule].steps[step] {
                Step::AnyFolders => next.reach(rules, rule, step),
                Step::Name(wanted) if *wanted == name => next.reach(rules, rule, step + 1),
                Step::Pattern(wanted) if wanted.matches(&name) => next.reach(rules, rule, step + 1),
                Step::Name(_) | Step::Pattern(_) => {}
            }
        }
        next.begun.sort_unstable();
        next.begun.dedup();
        next
    }

    /// The rules that hold for its path.
    pub(crate) fn matched<'a>(&self, rules: &'a [PathRule]) -> impl Iterator<Item = &'a PathRule> {
        self.matched.iter().map(|&rule| &rules[rule])
    }

    /// The rules that its path is on the way to.
    pub(crate) fn begun<'a>(&self, rules: &'a [PathRule]) -> impl Iterator<Item = &'a PathRule> {
        self.begun.iter().map(|&(rule, _)| &rules[rule])
    }

    /// A rule that would hold for other files, if a folder were moved from here to `other`.
    pub(crate) fn differs_from<'a>(
        &self,
        other: &Self,
        rules: &'a [PathRule],
    ) -> Option<&'a PathRule> {
        let mut all = self.begun.iter().chain(&other.begun);
        let odd = all.find(|step| !self.begun.contains(step) || !other.begun.contains(step));
        let regained = self.excepted.iter().find(|rule| !other.excepted.contains(rule));
        odd.map(|(rule, _)| rule).or(regained).map(|&rule| &rules[rule])
    }

    fn reach(&mut self, rules: &[PathRule], rule: usize, step: usize) {
        match rules[rule].steps.get(step) {
            None if self.matched.contains(&rule) => {}
            None => self.matched.push(rule),
            Some(next) => {
                self.begun.push((rule, step));
                if *next == Step::AnyFolders {
                    self.reach(rules, rule, step + 1);
                }
            }
        }
    }
}

fn names_in(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !["", "."].contains(name))
}

/// One spelling for all the names that some file system takes for the same. macOS and Windows ignore
/// case. macOS also ignores how an accent is composed, and HFS+ some invisible characters. Windows
/// drops dots and spaces from the end.
fn fold(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name);
    let name = name.trim_end_matches(['.', ' ']);
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    let is_ignored = |letter: &char| matches!(letter, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let letters = name.nfd().filter(|letter| !is_ignored(letter));
    let lower = letters.flat_map(char::to_lowercase);
    lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn denied(pattern: &str) -> PathRule {
        PathRule::anywhere(pattern, Reason::Denied(pattern.into())).unwrap()
    }

    fn walk(rules: &[PathRule], granted: &str, path: &str) -> Progress {
        let start = Progress::at_grant(rules, granted.as_ref());
        names_in(path).fold(start, |progress, name| progress.enter(rules, name.as_bytes()))
    }

    fn holds(rule: PathRule, granted: &str, path: &str) -> bool {
        !walk(&[rule], granted, path).matched.is_empty()
    }

    #[test]
    fn a_pattern_matches_whole_names_at_any_depth_with_all_that_is_beneath() {
        for (pattern, path, expected) in [
            (".env", "a/b/.env", true),
            (".env", ".env/inner", true),
            (".env", ".env.example", false),
            (".env*", ".env.example", true),
            ("*.pem", "keys/.hidden.pem", true),
            ("config/prod.yml", "app/config/config/prod.yml", true),
            ("config/prod.yml", "config/old/prod.yml", false),
            ("docs/**/*.key", "docs/a.key", true),
            ("docs/**/*.key", "docs/a/b/c.key", true),
            ("docs/**/*.key", "src/a.key", false),
            ("**/secrets/**", "a/secrets", true),
            ("./secrets/", "secrets/a", true),
        ] {
            assert_eq!(holds(denied(pattern), "/p", path), expected, "{pattern} {path}");
        }
    }

    #[test]
    fn a_name_is_matched_in_every_spelling_that_a_file_system_accepts() {
        for name in ["HOOKS-É", "hooks-e\u{301}", "hoo\u{212a}ſ-é", "ho\u{200c}oks-é", "hooks-é. "]
        {
            assert!(holds(denied("hooks-é"), "/p", name), "{name}");
        }
    }

    #[test]
    fn granting_a_path_lifts_its_rule_unless_it_is_the_runners_own() {
        let hooks = || PathRule::anywhere(".git/hooks", Reason::RunsCode("")).unwrap();
        assert!(holds(hooks(), "/p/.git", "hooks/pre-commit"));
        assert!(!holds(hooks(), "/p/.git/hooks", "pre-commit"));
        assert!(holds(PathRule::at("/own".as_ref(), Reason::RunnersOwn("")), "/own/a", "b"));
    }

    #[test]
    fn places_differ_where_one_is_on_the_way_to_a_rule() {
        let rules = [denied(".env"), denied("config/prod.yml")];
        let differ = |from, to| {
            walk(&rules, "/p", from).differs_from(&walk(&rules, "/p", to), &rules).is_some()
        };
        assert!(differ("config", "other") && differ("other", "a/config"));
        assert!(!differ("config", "a/config") && !differ("app", "b/other"));
    }
}
