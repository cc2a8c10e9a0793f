//! Starts a guest once, before a change to it is saved.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use super::listing::until_listed;
use super::start::{Role, start};
use crate::config::Config;
use crate::gateway::{Item, Status};
use crate::grants::{Advice, Folder, Grants, HeldSecret, secret_words};
use crate::guest::Spec;
use crate::packages::Progress;
use crate::platform::OpenFolder;
use crate::protocol::Descriptions;
use crate::sandbox::PrivateData;
use crate::supervisor::Failure;

/// How much of what it is granted a guest has while it is on trial. A package always works on a copy
/// of its own data, since it may change that and then fail.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// For a version that has not been accepted. Its folders are empty ones, its secrets are
    /// stand-ins, it has no network, and nothing that it does is kept.
    Nothing,
    /// It can read its folders, but can change nothing of the user's and reach nothing.
    ReadOnly,
    /// As `ReadOnly`, for a version that has not been accepted, so nothing that it does is kept.
    ReadOnlyUnaccepted,
    Everything,
}

/// What a guest that has started has to offer.
pub(crate) struct Offer {
    /// The tools that clients would be shown.
    pub tools: Vec<Arc<Item>>,
    /// Of all its tools, since one that is denied today may be allowed tomorrow.
    pub descriptions: Descriptions,
    /// What it is held to until those are accepted.
    pub pinned: Option<Arc<Descriptions>>,
    /// A sentence for each rule on its tools that matches none.
    pub unmatched_rules: Vec<String>,
}

/// The outer error is the runner's, and the inner one the guest's.
pub(crate) async fn try_guest(
    mut spec: Spec,
    reach: Reach,
    config: &Config,
    progress: Progress<'_>,
) -> io::Result<Result<Offer, Failure>> {
    let packages = config.folders.packages();
    spec.add_data(&packages, None);
    let staging = packages.stage("trial").map_err(io::Error::other)?;
    let real_data = spec.sandbox.data.take();
    let copy_of = |real: &Arc<PrivateData>| real.copy_to(&staging.path().join("data"));
    let copy = real_data.as_ref().map(copy_of).transpose()?.map(Arc::new);
    spec.sandbox.data.clone_from(&copy);
    // A remote server has nothing to list unless it is reached, and runs no code of its own here.
    if reach != Reach::Everything && !spec.policy.is_remote {
        let scratch = staging.path().join("grants");
        spec.sandbox.grants = Arc::new(narrowed(&spec.sandbox.grants, reach, &scratch)?);
        spec.sandbox.rescue_folder = Some(staging.path().join("rescued"));
        spec.sandbox.advice = Advice::default();
    }
    let filter = std::mem::take(&mut spec.tools);
    // It is listed as it is, and compared with the lock afterwards.
    let unpinned = Spec { descriptions: None, ..spec.clone() };

    let gateway = start(config, vec![unpinned.into()], Role::Trial)?;
    until_listed(&gateway, progress).await;
    gateway.shut_down().await;
    let catalog = gateway.catalog();
    let catalog = catalog.borrow();
    let member = &catalog.guests()[0];
    if let Status::Failed(failure) = &member.status {
        return Ok(Err(failure.clone()));
    }
    if let Some((real, copy)) =
        real_data.zip(copy).filter(|_| matches!(reach, Reach::ReadOnly | Reach::Everything))
    {
        real.take_bytecode(&copy)?;
    }
    let names: Vec<_> = member.tools().map(|tool| &*tool.definition.name).collect();
    Ok(Ok(Offer {
        tools: member
            .tools()
            .filter(|tool| filter.permits(&tool.definition.name) && !filter.hides(&tool.definition))
            .cloned()
            .collect(),
        descriptions: member.described_for(&spec),
        pinned: spec.descriptions.clone(),
        unmatched_rules: filter.unmatched(&names),
    }))
}

/// Empty folders are made in `scratch`.
fn narrowed(real: &Grants, reach: Reach, scratch: &Path) -> io::Result<Grants> {
    let mut grants = real.without_network();
    for (index, folder) in grants.folders.iter_mut().enumerate() {
        // A server that is given one file to write to often makes it as it starts.
        if reach == Reach::Nothing || (folder.writable && folder.is_file && !folder.host.exists()) {
            *folder = empty_like(folder, &scratch.join(index.to_string()))?;
        } else {
            folder.writable = false;
        }
    }
    if reach == Reach::Nothing {
        grants.path_rules.clear();
        grants.held.clear();
        for text in grants.env.iter_mut().map(|(_, value)| value).chain(&mut grants.args) {
            *text = real.secrets.replace(text, stand_in);
        }
        for (name, value) in &mut grants.env {
            // A stand-in is masked as its secret is, so that the descriptions can be compared.
            if real.env.iter().any(|(own, before)| own == name && before != value) {
                grants.secrets.add(value);
            }
        }
    }
    Ok(grants)
}

/// An address keeps its form, since a server may parse it as it starts.
fn stand_in(secret: &str) -> String {
    match secret.split_once("://") {
        Some((scheme, _)) => format!("{scheme}://stand-in:stand-in@localhost/stand-in"),
        None => {
            HeldSecret::stand_in_for("", secret_words::public_prefix(secret).unwrap_or_default())
        }
    }
}

fn empty_like(folder: &Folder, place: &Path) -> io::Result<Folder> {
    fs::create_dir_all(place)?;
    let mut host = fs::canonicalize(place)?;
    let pinned = OpenFolder::open(&host)?;
    let id = pinned.status(b".")?.id;
    host.extend(folder.host.file_name().filter(|_| folder.is_file));
    Ok(Folder { host, pinned: Arc::new(pinned), id, ..folder.clone() })
}
