//! Applies a guest's settings in order, over the defaults.

use super::error::Error;
use super::machine::Machine;
use super::spec_builder::{Outcome, SpecBuilder};
use crate::config::{self, Entry, Grant, Named, Setting};

pub(super) fn apply_all<'a, 'e>(
    guest: &Named,
    entries: impl IntoIterator<Item = &'e Entry>,
    machine: &'a Machine,
) -> Result<SpecBuilder<'a>, Error> {
    let mut builder = SpecBuilder::new(guest, machine);
    let entries: Vec<_> = entries.into_iter().collect();
    for entry in &entries {
        builder.base.clone_from(&entry.base);
        builder.origin.clone_from(&entry.origin);
        apply(&mut builder, entry.setting()?)
            .map_err(|problem| config::Error::Setting { place: entry.origin.clone(), problem })?;
    }
    builder.settle_remote(&entries)?;
    builder.settle_folders();
    builder.require_code_in_a_grant();
    builder.put_variables_into_arguments()?;
    builder.respell_paths();
    builder.hold_secrets()?;
    builder.settle_browser(&entries);
    if builder.spec.policy.isolates_calls && builder.spec.policy.concurrency > 1 {
        return Err(Error::IsolatedAndConcurrent(guest.name.clone()));
    }
    Ok(builder)
}

fn apply(builder: &mut SpecBuilder<'_>, setting: Setting) -> Outcome {
    match setting {
        Setting::Grant(grant) => give(builder, grant)?,
        Setting::Limit(limit) => builder.set_limit(&limit),
        Setting::DenyPath(pattern) => builder.deny_path(&pattern)?,
        Setting::AllowTool(pattern) => {
            builder.spec.tools.allow.get_or_insert_default().push(pattern)
        }
        Setting::DenyTool(pattern) => builder.spec.tools.deny.push(pattern),
        Setting::AskTool(pattern) => builder.spec.tools.ask.push(pattern),
        Setting::AskWrites(is_on) => builder.spec.tools.asks_for_writes = is_on,
        Setting::HideWrites(is_on) => builder.spec.tools.hides_writes = is_on,
        Setting::BrowserProgram(file) => builder.set_browser_program(&file)?,
        Setting::OauthClientId(id) => builder.remote_settings()?.client_id = Some(id),
        Setting::OauthScope(scope) => builder.remote_settings()?.scopes.push(scope),
        Setting::Bin(name) => builder.set_bin(&name)?,
        Setting::Requirement(requirement) => builder.add_requirement(&requirement)?,
        Setting::InPlace(is_on) => builder.set_in_place(is_on)?,
        Setting::Sha256(sha256) => builder.set_pin(sha256)?,
        Setting::History(is_on) => builder.spec.has_history = is_on,
        Setting::Record(folder) => {
            builder.spec.recording.folder = Some(config::paths::resolve(&builder.base, &folder)?);
        }
        Setting::RecordsOnlyFailed(is_on) => builder.spec.recording.keeps_only_failed = is_on,
        Setting::RecordLimit(limit) => builder.spec.recording.limit = limit,
        Setting::PinTools(is_on) => builder.pins_tools = is_on,
    }
    Ok(())
}

fn give(builder: &mut SpecBuilder<'_>, grant: Grant) -> Outcome {
    match grant {
        Grant::Path { path, guest_path, access } => {
            builder.add_folder(&path, guest_path.as_deref(), access)?;
        }
        Grant::Variable { name, value: Some(value) } => builder.add_variable(&name, &value)?,
        Grant::Variable { name, value: None } => builder.pass_variable(&name)?,
        Grant::SecretFile { name, file } => builder.add_secret_file(&name, &file)?,
        Grant::SecretHost { name, host } => {
            builder.secret_hosts.push((name, host, builder.origin.clone()));
        }
        Grant::Argument(text) => {
            let argument = builder.with_required_folders(&text)?;
            builder.grants.args.push(argument);
        }
        Grant::Host(rule) => builder.grants.hosts.push(rule),
        Grant::Tcp(rule) => builder.grants.tcp.push(rule),
        Grant::Port(rule) => builder.grants.ports.push(rule),
        Grant::Pages(rule) => builder.grants.pages.push(rule),
        Grant::Header(header) => {
            let headers = &mut builder.remote_settings()?.headers;
            headers.retain(|earlier| !earlier.name.eq_ignore_ascii_case(&header.name));
            headers.push(header);
        }
        Grant::Browser(is_on) => builder.has_browser = is_on,
        Grant::Proxy(choice) => builder.set_proxy(&choice)?,
        Grant::Certificates(file) => builder.add_authorities(&file)?,
    }
    Ok(())
}
