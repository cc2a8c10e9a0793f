//! `runner secret`.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::{Result, progress, prompt, say};
use crate::config::{
    Editor, Folders, Grant, Overrides, SECRETS, SecretFiles, Setting, VARIABLE, paths,
};
use crate::grants::HeldSecret;
use crate::plan::Planner;
use crate::units::KIB;

const MAX_SECRET: usize = 64 * KIB;

#[derive(Args)]
pub(super) struct Secret {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Give a guest a new value for a secret, typed unseen or read from stdin
    Set(Set),
}

#[derive(Args)]
struct Set {
    /// The name that it was added under
    guest: String,

    /// The secret's variable, as `runner status` shows it
    name: String,

    /// The runner.toml that has the guest [default: the user's own]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    folders: Folders,
}

impl Secret {
    pub(super) fn run(&self) -> Result<u8> {
        let Action::Set(set) = &self.action;
        set.run()
    }
}

impl Set {
    fn run(&self) -> Result<u8> {
        let Self { guest, name, folders, .. } = self;
        if name.contains('=') {
            return Err(
                "give only the secret's name, and then type its value or send it to stdin".into()
            );
        }
        let mut editor = progress::showing(|progress| {
            Editor::open(self.config.as_deref(), &folders.packages(), progress)
        })?;
        let source = editor.guest(guest)?;
        let mut file = None;
        let mut variables = Vec::new();
        let mut is_held = false;
        let mut scheme = String::new();
        for entry in editor.entries_of(guest)? {
            match entry.setting() {
                Ok(Setting::Grant(Grant::SecretFile { name: own, file: path })) => {
                    file =
                        if own == *name { Some(paths::resolve(&entry.base, &path)?) } else { file };
                    variables.push(own);
                }
                Ok(Setting::Grant(Grant::Variable { name: own, .. })) => {
                    file.take_if(|_| own == *name);
                    variables.push(own);
                }
                Ok(Setting::Grant(Grant::SecretHost { name: own, .. })) => is_held |= own == *name,
                Ok(Setting::Grant(Grant::Header(header))) => {
                    if let Some(start) = header.value.strip_suffix(&format!("{VARIABLE}{name}}}")) {
                        scheme = start.into();
                    }
                }
                _ => {}
            }
        }
        let typed = self.read_value()?;
        // People paste a header's whole value, and the header has its `Bearer` already.
        let value = typed.strip_prefix(&scheme).unwrap_or(&typed).to_owned();
        if is_held && (value.len() < HeldSecret::MIN_LEN || value.contains(char::is_control)) {
            let min = HeldSecret::MIN_LEN;
            return Err(format!("{name} goes into a header, so it must be one line of at least {min} characters; nothing was changed").into());
        }
        let mut secrets = SecretFiles::default();
        // A file of the user's own may serve other programs too, and so is left as it is.
        let is_ours =
            |file: &PathBuf| file.parent().is_some_and(|folder| folder.ends_with(SECRETS));
        match file.filter(is_ours) {
            Some(file) => secrets.set(file, &value),
            None => {
                let grant = Overrides::granting([&secrets.add(folders, name, &value)?]);
                let mut planner = Planner::with_folders(&grant, folders);
                planner.machine.unsaved_secrets = secrets.clone();
                planner.check(&grant, guest, &source)?;
                editor.grant(guest, &grant)?;
                editor.save()?;
            }
        }
        secrets.save()?;
        say(&match variables.contains(name) || is_held {
            true => format!("`{guest}` has a new {name}."),
            false if variables.is_empty() => format!("`{guest}` now has the secret {name}."),
            false => {
                format!("`{guest}` now has the secret {name}, besides {}.", variables.join(", "))
            }
        })?;
        say("A `runner serve` that is running takes this up in a moment.")?;
        Ok(0)
    }

    fn read_value(&self) -> Result<String> {
        let mut value = String::new();
        if io::stdin().is_terminal() {
            let question = format!("Type {} for `{}`, unseen:", self.name, self.guest);
            value = prompt::secret(&question)?.unwrap_or_default();
        } else {
            let mut bytes = Vec::new();
            io::stdin().take(MAX_SECRET as u64 + 1).read_to_end(&mut bytes)?;
            let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
            if bytes.len() > MAX_SECRET || is_damaged || text.contains('\0') {
                return Err("a secret is text of up to 64 KiB; nothing was changed".into());
            }
            value.push_str(text.trim());
        }
        if value.is_empty() {
            Err("no value was given; nothing was changed".into())
        } else {
            Ok(value)
        }
    }
}
