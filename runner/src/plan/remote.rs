//! What follows from a guest's being a remote server. `runtimes/remote` reads the arguments that are made here.

use super::spec_builder::{Outcome, RemoteSettings, SpecBuilder};
use crate::config::{BadValue, Entry, Error, Header, Limit, VARIABLE};
use crate::grants::{HeldSecret, HostRule, secret_words};
use crate::packages::{Remote, Source};
use crate::supervisor::Policy;

const USELESS: [&str; 5] = ["allow-open", "allow-tcp", "browser", "dir", "dir-rw"];

/// For settings that are meant for this guest alone.
pub(super) fn refuse_useless(entries: &[Entry], source: &Source) -> Result<(), Error> {
    match entries.iter().find(|entry| USELESS.contains(&entry.key.name)) {
        Some(entry) if matches!(source, Source::Remote(_)) => {
            Err(Error::Setting { place: entry.origin.clone(), problem: BadValue::UselessToRemote })
        }
        _ => Ok(()),
    }
}

impl SpecBuilder<'_> {
    pub(super) fn remote_settings(&mut self) -> Result<&mut RemoteSettings, BadValue> {
        match self.spec.source {
            Source::Remote(_) => Ok(&mut self.remote),
            _ => Err(BadValue::NotRemote(self.spec.source.to_string())),
        }
    }

    /// For when all of `entries` have been applied. It reaches its server, and keeps no grant that
    /// was meant for other guests and would let it reach anything but hosts.
    pub(super) fn settle_remote(&mut self, entries: &[&Entry]) -> Result<(), Error> {
        let Source::Remote(remote) = self.spec.source.clone() else { return Ok(()) };
        self.spec.policy.is_remote = true;
        if !self.spec.policy.isolates_calls
            && entries.iter().all(|entry| entry.key.name != "concurrency")
        {
            self.set_limit(&Limit::Concurrency(Policy::REMOTE_CONCURRENCY));
        }
        self.has_browser = false;
        self.grants.folders.clear();
        self.grants.tcp.clear();
        self.grants.pages.clear();
        let own_host = HostRule::from(remote.target.clone());
        if !self.grants.hosts.contains(&own_host) {
            self.grants.hosts.insert(0, own_host);
        }
        let address = remote.to_string();
        for secret in
            secret_words::in_text(&address).into_iter().filter(|it| !it.contains(VARIABLE))
        {
            self.grants.secrets.add(secret);
        }
        let RemoteSettings { headers, client_id, scopes } = std::mem::take(&mut self.remote);
        self.grants.args = vec![address];
        for header in headers {
            let place = format!("{}: header {}", self.spec.sandbox.name, header.name);
            self.add_header(header, &remote)
                .map_err(|problem| Error::Setting { place, problem })?;
        }
        self.grants.args.extend(client_id.map(|id| format!("client-id={id}")));
        self.grants.args.extend(scopes.iter().map(|scope| format!("scope={scope}")));
        Ok(())
    }

    /// Each secret in it is held, where it can be.
    fn add_header(&mut self, mut header: Header, remote: &Remote) -> Outcome {
        if let Some((variable, secret)) = header.take_secret() {
            self.set_variable(&variable, secret, true)?;
        }
        for name in header.variables() {
            let value =
                self.grants.env.iter().find(|(own, _)| own == name).map(|(_, value)| value.trim());
            let value = value.ok_or_else(|| BadValue::NoSuchVariable(name.into()))?;
            if value.contains(char::is_control) {
                return Err(BadValue::Expected("a variable of one line"));
            }
            let is_secret = self.grants.secrets.mask(value) != value;
            let is_in_address = remote.to_string().contains(&format!("{VARIABLE}{name}}}"));
            if is_secret
                && value.len() >= HeldSecret::MIN_LEN
                && remote.is_private_to_reach()
                && !is_in_address
            {
                self.secret_hosts.push((
                    name.into(),
                    remote.target.clone().into(),
                    "header".into(),
                ));
            }
        }
        self.grants.args.push(format!("header={header}"));
        Ok(())
    }

    pub(super) fn remote_warning(&self) -> Option<String> {
        let Source::Remote(remote) = &self.spec.source else { return None };
        let (name, target) = (&self.spec.sandbox.name, &remote.target);
        (!remote.is_private_to_reach()).then(|| format!("{name} reaches {target} over plain HTTP, so others on the network can read its calls and its headers"))
    }
}
