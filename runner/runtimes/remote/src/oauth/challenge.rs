//! What a server says, as it refuses a request, of how to sign in.

use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;
use http_auth::ChallengeParser;
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Challenge {
    /// Where the server describes itself.
    pub metadata: Option<Url>,
    pub scopes: Vec<String>,
    pub wants_more_scope: bool,
}

impl Challenge {
    pub(crate) fn in_headers(headers: &HeaderMap) -> Self {
        let values =
            headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let mut challenges = values.flat_map(ChallengeParser::new).flatten();
        let Some(bearer) =
            challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Self::default();
        };
        let parameter = |wanted: &str| {
            let found = bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.to_unescaped()).unwrap_or_default()
        };
        Self {
            metadata: parameter("resource_metadata").parse().ok(),
            scopes: parameter("scope").split_whitespace().map(String::from).collect(),
            wants_more_scope: parameter("error") == "insufficient_scope",
        }
    }
}
