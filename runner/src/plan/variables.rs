//! The settings that give a guest variables: `env`, `secret-file` and `secret-host`.

use std::mem::take;

use super::error::Missing;
use super::spec_builder::{Outcome, SpecBuilder};
use super::trusted::{Trusted, TrustedKind};
use crate::config::paths::resolve;
use crate::config::{BadValue, Error, VARIABLE};
use crate::grants::{Grants, HeldSecret, HostRule, secret_words};

impl SpecBuilder<'_> {
    pub(super) fn add_variable(&mut self, name: &str, value: &str) -> Outcome {
        for secret in secret_words::in_variable(name, value) {
            self.grants.secrets.add(secret);
        }
        let value = self.with_required_folders(value)?;
        self.set_variable(name, value, false)
    }

    /// Gives it one of the runner's own.
    pub(super) fn pass_variable(&mut self, name: &str) -> Outcome {
        self.passed_variables.push(name.into());
        let value = std::env::var(name).map_err(|error| Missing::Variable(name.into(), error));
        // A command that only lists its tools starts it all the same.
        let value = self.require(value).unwrap_or_else(|| HeldSecret::stand_in_for(name, ""));
        self.set_variable(name, value, true)
    }

    pub(super) fn add_secret_file(&mut self, name: &str, file: &str) -> Outcome {
        // With no file the variable is empty, which a reload takes for the secret's being revoked.
        let path = resolve(&self.base, file)?;
        let text =
            self.machine.read_secret(&path).map_err(|error| Missing::Secret(name.into(), error));
        let text = self.require(text).unwrap_or_default();
        self.secret_files.push((name.into(), path.clone()));
        self.files.push(Trusted::file(&path, "a secret").of_kind(TrustedKind::Secret));
        self.set_variable(name, text.trim_end_matches(['\r', '\n']).into(), true)
    }

    /// Once every setting has been applied, fills in each `${var:NAME}`.
    pub(super) fn put_variables_into_arguments(&mut self) -> Result<(), Error> {
        let Grants { args, env, .. } = &mut self.grants;
        for argument in args.iter_mut().filter(|argument| argument.contains(VARIABLE)) {
            let mut pieces = argument.split(VARIABLE);
            let mut filled = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
                let (_, value) = env.iter().find(|(own, _)| own == name).ok_or_else(|| {
                    let place = format!("{}: arg", self.spec.sandbox.name);
                    Error::Setting { place, problem: BadValue::NoSuchVariable(name.into()) }
                })?;
                filled.extend([value, rest]);
            }
            *argument = filled;
        }
        Ok(())
    }

    /// Once every setting has been applied, takes from the guest each secret that has a host.
    pub(super) fn hold_secrets(&mut self) -> Result<(), Error> {
        for secret in secret_words::in_arguments(self.grants.args.iter().map(String::as_str)) {
            self.grants.secrets.add(secret);
        }
        for (name, host, origin) in take(&mut self.secret_hosts) {
            self.origin = origin;
            let held = self.hold_secret(&name, host);
            held.map_err(|problem| Error::Setting { place: self.origin.clone(), problem })?;
        }
        Ok(())
    }

    pub(super) fn set_variable(&mut self, name: &str, value: String, is_secret: bool) -> Outcome {
        if name.is_empty() || name.contains(['\0', ' ']) || value.contains('\0') {
            return Err(BadValue::Expected("a name with no spaces, and a value with no NUL"));
        }
        if is_secret {
            self.grants.secrets.add(&value);
        }
        self.grants.env.retain(|(other, _)| other != name);
        self.grants.env.push((name.into(), value));
        Ok(())
    }

    /// A variable that no other setting gives is the runner's own. The host is granted too.
    fn hold_secret(&mut self, name: &str, host: HostRule) -> Outcome {
        if !self.grants.has_variable(name) {
            self.pass_variable(name)?;
        }
        let Grants { env, args, secrets, held, hosts, .. } = &mut self.grants;
        let value =
            env.iter().find(|(own, _)| own == name).map(|(_, value)| value.trim().to_owned());
        let value = value.unwrap_or_default();
        if value.eq_ignore_ascii_case(&host.to_string()) {
            return Err(BadValue::Expected("the host that the secret is for, and not the secret"));
        } else if !hosts.contains(&host) {
            hosts.push(host.clone());
        }
        // It may be held already, under this name or another.
        if let Some(same) =
            held.iter_mut().find(|other| other.name == name || other.stand_in == value)
        {
            if !same.hosts.contains(&host) {
                same.hosts.push(host);
            }
            return Ok(());
        }
        let secret = HeldSecret::new(name, &value, vec![host]);
        let is_fit = value.len() >= HeldSecret::MIN_LEN && !value.contains(char::is_control);
        if is_fit {
            secrets.add(&value);
            for text in env.iter_mut().map(|(_, text)| text).chain(args) {
                *text = text.replace(&value, &secret.stand_in);
            }
        }
        held.push(secret);
        if !is_fit {
            self.lack(Missing::FitSecret(name.into()));
        }
        Ok(())
    }
}
