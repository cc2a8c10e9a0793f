//! The client's roots, and which of them a guest is told of.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use url::Url;

use crate::blocking;
use crate::grants::Grants;
use crate::json::{Json, Object};

const MAX_ROOTS: usize = 256;

/// A root may be on a drive that does not answer.
const MAX_RESOLVING: Duration = Duration::from_secs(2);

/// What is known of the roots of a gateway's only client.
#[derive(Default)]
pub(crate) struct ClientRoots {
    /// Whether there is one client for all guests, whose roots they may keep.
    pub is_followed: bool,
    /// Whether any guest has folders. Until then the client is not asked.
    pub is_wanted: bool,
    /// Whether the client is to be asked, having just begun or said that they have changed.
    pub is_stale: bool,
    /// Whether calls to guests with folders wait for its answer.
    pub is_awaited: bool,
    /// Its last answer, if it has given one.
    pub roots: Option<Vec<Root>>,
}

/// One of a client's roots.
pub(crate) struct Root {
    /// Canonical, so that a link in a granted folder does not pass for being within it.
    path: PathBuf,
    name: Option<String>,
}

/// As MCP spells it.
#[derive(Deserialize, PartialEq, Serialize)]
struct Listed {
    uri: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

impl Root {
    /// Those in an answer to `roots/list` that exist on this machine.
    pub(crate) async fn all_in(answer: &Object) -> Vec<Self> {
        let listed = answer.get("roots").filter(|roots| !roots.is_large()).cloned();
        let resolving = blocking::run(move || {
            let elements = listed.iter().filter_map(|roots| roots.elements().ok()).flatten();
            let elements = elements.map_while(Result::ok).take(MAX_ROOTS);
            elements.filter_map(|root| Self::resolve(root.parse()?)).collect()
        });
        timeout(MAX_RESOLVING, resolving).await.unwrap_or_default()
    }

    /// Blocks.
    fn resolve(Listed { uri, name }: Listed) -> Option<Self> {
        let is_local = |uri: &Url| uri.scheme() == "file" && uri.host().is_none();
        let path = Url::parse(&uri).ok().filter(is_local)?.to_file_path().ok()?;
        Some(Self { path: fs::canonicalize(path).ok()?, name })
    }
}

/// Those of `roots` that lie within a grant, as the guest spells them. If none does, its granted folders.
pub(super) fn for_guest(roots: &[Root], grants: &Grants) -> Json {
    let within = |root: &Root| listed(&grants.path_of(&root.path)?, root.name.clone());
    let mut all: Vec<_> = roots.iter().filter_map(within).collect();
    if all.is_empty() {
        all.extend(grants.folders.iter().filter_map(|folder| listed(folder.guest_folder(), None)));
    }
    all.dedup();
    Json::of(&all)
}

/// If `answer` has a client's roots, leaves only those that the guest is to be told of.
pub(super) async fn confine(answer: &mut Object, grants: &Grants) {
    if !grants.folders.is_empty() && answer.get("roots").is_some() {
        let roots = Root::all_in(answer).await;
        answer.set("roots", for_guest(&roots, grants));
    }
}

/// Does [`confine`] to each answer that a request brings back to a modern guest.
pub(super) async fn confine_responses(params: &mut Object, grants: &Grants) {
    let Some(responses) = params.object("inputResponses") else { return };
    let mut confined = Vec::new();
    for (key, response) in responses.members() {
        let mut response = response.clone();
        if let Ok(mut answer) = Object::parse(&response) {
            confine(&mut answer, grants).await;
            response = answer.to_json();
        }
        confined.push((key.clone(), response));
    }
    params.set("inputResponses", confined.into_iter().collect::<Object>().to_json());
}

fn listed(path: &str, name: Option<String>) -> Option<Listed> {
    let mut uri = Url::parse("file:///").ok()?;
    uri.set_path(&path.replace('%', "%25"));
    Some(Listed { uri: uri.into(), name })
}
