//! What a server that is not in the table seems to need besides what its entry names.
//!
//! Each grant that is guessed raises a doubt, so none is made unless the user says so.

use super::addresses::Address;
use super::launch::LocalCode;
use super::named_paths::PathUse;
use super::proposal::Proposal;
use super::proposed::{Findings, Origin};
use super::reasons::Doubt;
use super::surroundings::Surroundings;
use crate::clients::Filled;
use crate::config::{Access, Grant, PROJECT};
use crate::grants::{HeldSecret, Need, Urgency, Want, secret_words};
use crate::packages::SourceHints;
use crate::protocol::Descriptions;

/// The endings of the names of tools' arguments that take a path on this machine.
const PATH_ARGUMENTS: [&str; 7] =
    ["dir", "directory", "filename", "filepath", "folder", "path", "paths"];

/// All that the package has said of itself.
pub(super) struct Evidence<'a> {
    pub title: &'a str,
    pub hints: &'a SourceHints,
    pub declared: &'a [Need],
    /// `None` if it could not start without its grants.
    pub tools: Option<&'a Descriptions>,
    pub local: Option<&'a LocalCode>,
    pub has_dependencies: bool,
}

impl Evidence<'_> {
    /// `given` are the user's own grants for it, which take the place of a guess of their kind.
    pub(super) fn add_to(
        &self,
        proposal: &mut Proposal,
        given: &[Grant],
        surroundings: &Surroundings,
    ) {
        if self.hints.starts_programs {
            proposal.findings.doubt(Doubt::StartsPrograms);
        }
        self.doubt_variables(proposal, surroundings);
        if !given.iter().any(|grant| matches!(grant, Grant::Path { .. })) {
            self.guess_files(&mut proposal.findings, surroundings);
        }
        if !given.iter().any(|grant| matches!(grant, Grant::Host(_) | Grant::Tcp(_))) {
            self.guess_hosts(proposal);
            self.hold_secrets(proposal);
        }
    }

    /// Whatever a package asks for, only the user gives it a variable that its entry does not hold.
    fn doubt_variables(&self, proposal: &mut Proposal, surroundings: &Surroundings) {
        let declared = self.declared.iter().filter_map(|need| match &need.want {
            Want::Secret(name, _) | Want::Variable(name) if need.urgency == Urgency::Required => {
                Some((name, true))
            }
            _ => None,
        });
        // A bundle has the code of libraries that read every kind of key.
        let read = self
            .hints
            .secrets
            .iter()
            .filter(|name| self.local.is_some() || SourceHints::is_related(self.title, name));
        for (name, is_required) in declared.chain(read.map(|name| (name, false))) {
            if proposal.inputs.iter().any(|input| input.name == *name) {
                continue;
            } else if surroundings.client.passes_on_the_shell() && std::env::var_os(name).is_some()
            {
                proposal.findings.doubt(Doubt::WantsFromShell(name.clone()));
            } else if is_required {
                proposal.findings.doubt(Doubt::NeedsInput(name.clone()));
            }
        }
    }

    fn guess_files(&self, findings: &mut Findings, surroundings: &Surroundings) {
        let hints = self.hints;
        let own_folder =
            self.local.and_then(|code| code.folder_above.as_ref().or(code.folder.as_ref()));
        let is_code = |path: &str| {
            path.ends_with("node_modules")
                || surroundings.real(&surroundings.anchor(path)).as_ref() == own_folder
        };
        let is_named = |grant: &Grant| match grant {
            Grant::Path { path, access, .. } => {
                own_folder.is_none() || *access == Access::Write || !is_code(path)
            }
            _ => false,
        };
        if hints.uses_home && hints.reads_files {
            findings.doubt(Doubt::UsesHome);
        }
        let can_write =
            findings.has(|grant| matches!(grant, Grant::Path { access: Access::Write, .. }));
        if can_write || (findings.has(is_named) && !hints.writes_files) {
            return;
        }
        let start = surroundings.start();
        let can_read_start = own_folder
            .zip(surroundings.real_start())
            .is_some_and(|(own, start)| start.starts_with(own));
        let takes_paths =
            self.has_argument(|name| PATH_ARGUMENTS.iter().any(|end| name.ends_with(end)));
        // A script of the user's opens a relative path in the folder that it is started in.
        let is_rooted = self.local.is_some() && !hints.uses_own_place;
        let uses_project = hints.uses_roots
            || (hints.reads_files && (takes_paths || hints.uses_working_folder || is_rooted));
        let path_use = if hints.writes_files { PathUse::WriteFolder } else { PathUse::ReadFolder };
        let folder = match own_folder {
            _ if uses_project && (hints.writes_files || !can_read_start) => start.to_owned(),
            // A published package has a layer of its own to write to.
            Some(own) if hints.writes_files => own.to_string_lossy().into(),
            _ => return,
        };
        if folder == PROJECT && !surroundings.has_project() {
            return findings.doubt(Doubt::NeedsFolder);
        }
        path_use.propose(&folder, Origin::Package, surroundings, findings);
        findings.doubt(Doubt::Guessed);
    }

    fn guess_hosts(&self, proposal: &mut Proposal) {
        let Proposal { findings, addresses, .. } = proposal;
        let is_read =
            |name: &str| !name.starts_with(char::is_alphabetic) || self.hints.mentions(name);
        // It is still granted, since a library may read it. But it says nothing of where a key goes.
        addresses.retain(|(name, _)| is_read(name));
        let is_told = !addresses.is_empty();
        let has_secret = findings.has(|grant| match grant {
            Grant::SecretFile { .. } => true,
            Grant::Variable { name, value } => {
                value.is_none() && secret_words::is_variable_name(name)
            }
            _ => false,
        });
        // Whatever it can read, it could send anywhere.
        let can_read =
            has_secret || findings.has(|grant| matches!(grant, Grant::Path { .. } | Grant::Tcp(_)));
        let takes_addresses = self.has_argument(|name| name == "url");
        let mut guessed = self.hints.hosts(self.title);
        guessed.retain(|_| self.hints.uses_network || has_secret);
        guessed.retain(|host| {
            !findings.has(|grant| grant.spelled() == ("allow-host", format!("{host}:443")))
        });
        let mut guessed: Vec<_> = guessed.iter().map(|host| format!("https://{host}")).collect();
        if takes_addresses && self.hints.uses_network && !can_read && !is_told && guessed.is_empty()
        {
            guessed.push("public".into());
        }
        for address in guessed.iter().filter_map(|text| Address::parse(text, None)) {
            address.propose(Origin::Package, findings);
            findings.doubt(Doubt::Guessed);
            addresses.push((String::new(), address));
        }
        // A key is for some service, which a library may reach though its own code does not.
        if addresses.is_empty()
            && (self.hints.uses_network || (has_secret && self.has_dependencies))
        {
            findings.doubt(Doubt::UnknownHosts);
        }
    }

    /// Only a value that is surely a key is held back, and only if there is one host that it can be for.
    fn hold_secrets(&self, proposal: &mut Proposal) {
        let hosts = proposal
            .addresses
            .iter()
            .filter(|(_, address)| matches!(address.grant, Grant::Host(_)));
        let [(_, address)] = hosts.collect::<Vec<_>>()[..] else { return };
        let Some(host) = address.secret_host() else { return };
        for input in &proposal.inputs {
            if let Filled::Fixed(value) = &input.value
                && input.name.starts_with(char::is_alphabetic)
                && value.len() >= HeldSecret::MIN_LEN
                && secret_words::is_surely_a_key(&input.name, value)
                && self.hints.sends_in_a_header(&input.name)
            {
                let grant = Grant::SecretHost { name: input.name.clone(), host: host.clone() };
                proposal.findings.grant(grant, Origin::Package);
            }
        }
    }

    /// Whether a tool has an argument whose name, in lower case and with no `_`, is such a one.
    fn has_argument(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let tools = self.tools.iter().flat_map(|all| all.tools.values());
        let schemas = tools.filter_map(|tool| tool.get("inputSchema")?["properties"].as_object());
        schemas
            .flat_map(|all| all.keys())
            .any(|name| is_wanted(&name.to_lowercase().replace('_', "")))
    }
}
