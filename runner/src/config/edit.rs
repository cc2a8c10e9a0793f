//! Changes a `runner.toml` and its lock, and leaves the rest of the file as the user wrote it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, RawString, Table, TableLike};

use super::error::{BadValue, Error};
use super::file::{ConfigFile, fault_in_name, lock_beside, own_file, read_lock};
use super::keys::{Entry, suggest};
use super::paths::{self, expand_home, unicode};
use super::{Grant, Overrides, Setting, amend};
use crate::packages::{Lock, Locked, Packages, Progress, Source};
use crate::protocol::Descriptions;
use crate::{atomic_file, text_file};

const NEW_FILE: &str = "version = 1\n";
const GUESTS: &str = "guests";

/// Nothing is written until [`Editor::save`]. No other editor is open meanwhile.
pub(crate) struct Editor {
    pub path: PathBuf,
    /// Whether the file must be kept from other users from now on.
    pub holds_secret: bool,
    /// `None` if there was no file.
    original: Option<String>,
    document: DocumentMut,
    original_lock: Lock,
    lock: Lock,
    _turn: File,
}

/// What adding a guest did to one of that name.
pub(crate) enum Added {
    New,
    /// With the keys whose earlier values went.
    Changed {
        replaced: Vec<&'static str>,
    },
}

impl Editor {
    /// `given` is the file, if it is not the user's own. Blocks until it is our turn.
    pub(crate) fn open(
        given: Option<&Path>,
        packages: &Packages,
        progress: Progress<'_>,
    ) -> Result<Self, Error> {
        let path = given.map(expand_home).or_else(own_file);
        let path = path.ok_or(Error::NoHome)?;
        let path = std::path::absolute(path).map_err(BadValue::Path)?;
        let turn = packages.turn_to_configure(progress)?;
        atomic_file::remove_leftovers(&path);
        atomic_file::remove_leftovers(&lock_beside(&path));
        let (original, lock) = (read_if_any(&path)?, read_lock(&path)?);
        let text = original.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or(NEW_FILE);
        // This has the better words for whatever is wrong with it.
        ConfigFile::parse(&path, text, &lock)?;
        let document = text.parse::<DocumentMut>().map_err(|error| Error::Syntax {
            place: path.display().to_string(),
            problem: error.to_string(),
        })?;
        Ok(Self {
            path,
            holds_secret: false,
            original,
            document,
            original_lock: lock.clone(),
            lock,
            _turn: turn,
        })
    }

    /// The one guest that an argument names.
    pub(crate) fn source(argument: &Path) -> Result<Source, Error> {
        match <[_; 1]>::try_from(paths::find(argument, true)?) {
            Ok([source]) => Ok(source),
            Err(_) => Err(Error::SeveralToAdd(argument.into())),
        }
    }

    /// Each guest's name and source.
    pub(crate) fn guests(&self) -> Result<Vec<(String, Source)>, Error> {
        let guests = self.parsed()?.guests.into_iter();
        Ok(guests.map(|(guest, _)| (guest.name, guest.source)).collect())
    }

    /// The source of the guest of this name, which must be there.
    pub(crate) fn guest(&self, name: &str) -> Result<Source, Error> {
        let guests = self.guests()?;
        if let Some((_, source)) = guests.iter().find(|(other, _)| other == name) {
            return Ok(source.clone());
        }
        let hint = match guests.is_empty() {
            true => "it has none".into(),
            false => suggest(name, guests.iter().map(|(name, _)| name.as_str())),
        };
        Err(Error::NotInFile { file: self.path.clone(), name: name.into(), hint })
    }

    /// The settings that apply to it, with those of `[defaults]` first.
    pub(crate) fn entries_of(&self, name: &str) -> Result<Vec<Entry>, Error> {
        let ConfigFile { mut defaults, guests, .. } = self.parsed()?;
        let own = guests.into_iter().filter(|(guest, _)| guest.name == name);
        defaults.extend(own.flat_map(|(_, entries)| entries));
        Ok(defaults)
    }

    /// The files of its secrets that are in `folder`, and that no other guest here has.
    pub(crate) fn own_secrets(&self, name: &str, folder: &Path) -> Result<Vec<PathBuf>, Error> {
        let files_of = |entries: &[Entry]| -> Vec<PathBuf> {
            let file = |entry: &Entry| match entry.setting().ok()? {
                Setting::Grant(Grant::SecretFile { file, .. }) => {
                    paths::resolve(&entry.base, &file).ok()
                }
                _ => None,
            };
            entries.iter().filter_map(file).collect()
        };
        let ConfigFile { defaults, guests, .. } = self.parsed()?;
        let (own, others): (Vec<_>, Vec<_>) =
            guests.iter().partition(|(guest, _)| guest.name == name);
        let shared: Vec<_> = others
            .iter()
            .map(|(_, entries)| entries)
            .chain([&defaults])
            .flat_map(|entries| files_of(entries))
            .collect();
        let own = own.iter().flat_map(|(_, entries)| files_of(entries));
        Ok(own.filter(|file| file.parent() == Some(folder) && !shared.contains(file)).collect())
    }

    /// A runner that serves the file would refuse it without this guest, and so go on serving that.
    pub(crate) fn check_no_rule_needs(&self, name: &str) -> Result<(), Error> {
        let ConfigFile { guests, rules, .. } = self.parsed()?;
        let is_only_for_it = |pattern: &glob::Pattern| {
            let matched = guests.iter().filter(|(guest, _)| pattern.matches(&guest.name));
            matched.map(|(guest, _)| &guest.name).eq([name])
        };
        let needing = rules.0.iter().find(|rule| {
            rule.guests.iter().flatten().any(is_only_for_it)
                || rule.secrets.iter().any(|secret| secret.guest == name)
        });
        needing.map_or(Ok(()), |rule| {
            Err(Error::InRule { origin: rule.origin.clone(), guest: name.into() })
        })
    }

    pub(crate) fn has_key(&self, name: &str, key: &str) -> bool {
        self.entries_of(name).is_ok_and(|all| all.iter().any(|entry| entry.key.name == key))
    }

    /// Whether any of its settings has `text` in it.
    pub(crate) fn mentions(&self, name: &str, text: &str) -> bool {
        self.entries_of(name).is_ok_and(|all| all.iter().any(|entry| entry.value.contains(text)))
    }

    /// Takes away all that it has been granted, so that it can be given another list.
    pub(crate) fn clear_grants(&mut self, name: &str) {
        let entries = self.entries_of(name).unwrap_or_default();
        let table = table_of(table_of(self.document.as_table_mut(), GUESTS), name);
        for entry in entries.iter().filter(|entry| matches!(entry.setting(), Ok(Setting::Grant(_))))
        {
            table.remove(entry.key.name);
        }
    }

    /// Adds a guest with the settings in `flags`. If it is there already, as any version of the
    /// same thing, those settings take the place of the ones with the same keys.
    pub(crate) fn add(
        &mut self,
        name: &str,
        source: &Source,
        flags: &Overrides,
    ) -> Result<Added, Error> {
        if let Some(fault) = fault_in_name(name) {
            return Err(Error::BadName { name: name.into(), fault });
        } else if !flags.scoped.is_empty() {
            return Err(Error::ScopedAddition);
        }
        let existing = self.guest(name).ok();
        if let Some(other) = existing.as_ref().filter(|it| it.identity() != source.identity()) {
            return Err(Error::NameTaken { name: name.into(), other: other.to_string() });
        }
        let folder = self.path.parent().unwrap_or(&self.path).to_owned();
        let path = source.clone().map_path(|path| portable(path, &folder).map(PathBuf::from))?;
        let table = table_of(table_of(self.document.as_table_mut(), GUESTS), name);
        amend::set(table, "path", path.to_string().into());
        let replaced = amend::replace(table, &flags.unscoped)?;
        self.holds_secret |= amend::holds_secret(&flags.unscoped);
        Ok(if existing.is_some() { Added::Changed { replaced } } else { Added::New })
    }

    /// Adds the settings in `flags` to those that the guest has.
    pub(crate) fn grant(&mut self, name: &str, flags: &Overrides) -> Result<(), Error> {
        let (table, folder) = self.table_to_amend(name, flags)?;
        flags.unscoped.iter().try_for_each(|entry| amend::grant(table, entry, &folder))?;
        self.holds_secret |= amend::holds_secret(&flags.unscoped);
        Ok(())
    }

    /// Takes them away. Each must be in the guest's own table.
    pub(crate) fn revoke(&mut self, name: &str, flags: &Overrides) -> Result<(), Error> {
        let defaults = self.parsed()?.defaults;
        let is_default = |key: &str| defaults.iter().any(|entry| entry.key.name == key);
        let (table, folder) = self.table_to_amend(name, flags)?;
        for entry in &flags.unscoped {
            let key = entry.key.name;
            if key == "secret-host" {
                amend::keep_what_is_implied(table, &entry.value);
            }
            if !amend::revoke(table, entry, &folder) {
                let hint = if is_default(key) {
                    " of its own, and [defaults] is for you to edit"
                } else {
                    ""
                };
                return Err(Error::NotGranted { guest: name.into(), key, hint });
            } else if key == "allow-tool" && !table.contains_key(key) && !is_default(key) {
                return Err(Error::LastAllowedTool);
            }
        }
        let held = amend::secret_hosts(table);
        let revoked =
            |key| flags.unscoped.iter().filter(move |it| it.key.name == key).map(|it| &*it.value);
        if let Some((variable, _)) =
            held.iter().find(|(_, host)| revoked("allow-host").any(|it| it == *host))
        {
            return Err(Error::HostOfSecret((*variable).into()));
        }
        let takes =
            |variable| revoked("env").chain(revoked("secret-file")).any(|it| it == variable);
        for (variable, _) in revoked("secret-host").filter_map(|value| value.split_once('=')) {
            if !held.iter().any(|(other, _)| *other == variable) && !takes(variable) {
                return Err(Error::LastSecretHost(variable.into()));
            }
        }
        Ok(())
    }

    pub(crate) fn remove(&mut self, name: &str) {
        let guests = self.document.get_mut(GUESTS).and_then(Item::as_table_like_mut);
        if let Some(Item::Table(removed)) = guests.and_then(|guests| guests.remove(name)) {
            keep_earlier_comments(&mut self.document, &removed);
        }
        self.lock.set(name, "", None);
    }

    pub(crate) fn locked(&self, name: &str) -> Option<Locked> {
        self.lock.get(name, &self.written_path(name)).cloned()
    }

    pub(crate) fn set_locked(&mut self, name: &str, locked: Option<Locked>) {
        self.lock.set(name, &self.written_path(name), locked);
    }

    pub(crate) fn set_descriptions(&mut self, name: &str, descriptions: Descriptions) {
        let is_pinned = self.guest(name).is_ok_and(|source| !source.is_local_package());
        self.lock.set_descriptions(name, is_pinned.then_some(descriptions));
    }

    /// The file as it now stands.
    pub(crate) fn parsed(&self) -> Result<ConfigFile, Error> {
        ConfigFile::parse(&self.path, &self.text(), &self.lock)
    }

    /// Until the file has been replaced, the lock covers both what it had and what it will have. So
    /// wherever we are stopped, no guest is left unlocked.
    pub(crate) fn save(&mut self) -> Result<(), Error> {
        if read_if_any(&self.path)? != self.original {
            return Err(Error::ChangedMeanwhile(self.path.clone()));
        }
        let mut on_disk = self.original_lock.to_text();
        let mut write_lock = |lock: &Lock| {
            let text = lock.to_text();
            if text != on_disk {
                write(&lock_beside(&self.path), &text, &self.path, false)?;
                on_disk = text;
            }
            Ok::<_, Error>(())
        };
        let text = self.text();
        if text != self.original.as_deref().unwrap_or(NEW_FILE) {
            write_lock(&self.lock.also_covering(&self.original_lock))?;
            write(&self.path, &text, &self.path, self.holds_secret).inspect_err(|_| {
                let _ = write_lock(&self.original_lock);
            })?;
            self.original = Some(text);
        }
        write_lock(&self.lock)?;
        self.original_lock = self.lock.clone();
        Ok(())
    }

    /// Returns the file's folder too.
    fn table_to_amend(
        &mut self,
        name: &str,
        flags: &Overrides,
    ) -> Result<(&mut dyn TableLike, PathBuf), Error> {
        self.guest(name)?;
        if !flags.scoped.is_empty() {
            return Err(Error::ScopedAddition);
        }
        let folder = self.path.parent().unwrap_or(&self.path).to_owned();
        Ok((table_of(table_of(self.document.as_table_mut(), GUESTS), name), folder))
    }

    fn written_path(&self, name: &str) -> String {
        let guest = self.document.get(GUESTS).and_then(|guests| guests.get(name));
        guest.and_then(|guest| guest.get("path")?.as_str()).unwrap_or_default().into()
    }

    fn text(&self) -> String {
        let text = self.document.to_string();
        // The editor writes every line ending as LF.
        match self.original.as_ref().is_some_and(|original| original.contains("\r\n")) {
            true => text.replace("\r\n", "\n").replace('\n', "\r\n"),
            false => text,
        }
    }
}

/// The file has been parsed as a configuration, so whatever is under `key` is a table.
fn table_of<'a>(parent: &'a mut dyn TableLike, key: &str) -> &'a mut dyn TableLike {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, table.into());
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).expect("it is a table")
}

/// All the comments above a header go with its table. Those before a blank line are about
/// something else, and so are given to whatever follows.
fn keep_earlier_comments(document: &mut DocumentMut, removed: &Table) {
    let text_of = |raw: Option<&RawString>| {
        raw.and_then(RawString::as_str).unwrap_or_default().replace("\r\n", "\n")
    };
    let above = text_of(removed.decor().prefix());
    let Some(blank) = above.rfind("\n\n") else { return };
    let kept = &above[..=blank];
    let tables = document.iter_mut().filter_map(|(_, item)| item.as_table_mut());
    let tables = tables.flat_map(|table| match table.is_implicit() {
        true => table.iter_mut().filter_map(|(_, item)| item.as_table_mut()).collect(),
        false => vec![table],
    });
    let later = tables.filter(|table| table.position() > removed.position());
    match later.min_by_key(|table| table.position()) {
        Some(next) => {
            let prefix = kept.to_owned() + &text_of(next.decor().prefix());
            next.decor_mut().set_prefix(prefix);
        }
        None => document.set_trailing(kept.to_owned() + &text_of(Some(document.trailing()))),
    }
}

/// Relative if it is in the configuration's `folder`, so that the two can be moved together.
fn portable(path: &Path, folder: &Path) -> Result<String, BadValue> {
    match path.strip_prefix(folder) {
        Ok(inside) => Ok(format!("./{}", unicode(inside)?)),
        Err(_) => paths::with_tilde(path),
    }
}

fn read_if_any(path: &Path) -> Result<Option<String>, Error> {
    Ok(path.exists().then(|| text_file::read(path)).transpose()?)
}

fn write(path: &Path, text: &str, like: &Path, is_private: bool) -> Result<(), Error> {
    // A link into somebody's dotfiles stays a link.
    let real = fs::canonicalize(path).unwrap_or(path.into());
    let replace = if is_private { atomic_file::replace_privately } else { atomic_file::replace };
    replace(&real, text.as_bytes(), like).map_err(|error| Error::Write(path.into(), error))
}
