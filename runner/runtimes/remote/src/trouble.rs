//! Why the server gave no answer.

use std::fmt;

use http::StatusCode;

use crate::secrets;

/// The runner knows these two codes, and words the failure of the call from the message.
const UNAVAILABLE: i64 = -31001;
const SIGNED_OUT: i64 = -31002;

/// How much of a server's own words is quoted.
const MAX_QUOTE: usize = 300;

/// It prints as the end of the sentence "it ...".
#[derive(Clone, Debug)]
pub(crate) enum Trouble {
    Unavailable(String),
    SignedOut(String),
    /// The server has not taken a request.
    Refused {
        host: String,
        status: StatusCode,
        body: String,
    },
}

pub(crate) type Result<T> = std::result::Result<T, Trouble>;

impl Trouble {
    /// A server's error must not have such a code, or its words would pass for the runner's.
    pub(crate) fn has_code(code: i64) -> bool {
        [UNAVAILABLE, SIGNED_OUT].contains(&code)
    }

    /// MCP says 404. Servers that follow the examples of the official SDKs say 400, and name the session.
    pub(crate) fn says_session_is_forgotten(&self) -> bool {
        let Self::Refused { status, body, .. } = self else { return false };
        let body = body.to_lowercase();
        let is_about_session =
            ["session", "not initialized"].iter().any(|words| body.contains(words));
        *status == StatusCode::NOT_FOUND || (*status == StatusCode::BAD_REQUEST && is_about_session)
    }

    pub(crate) fn code(&self) -> i64 {
        if let Self::SignedOut(_) = self { SIGNED_OUT } else { UNAVAILABLE }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, status, body) = match self {
            Self::Unavailable(text) | Self::SignedOut(text) => return f.write_str(text),
            Self::Refused { host, status, body } => (host, status, body),
        };
        write!(f, "got the status {status} from {host}")?;
        if !body.trim().is_empty() && !body.trim_start().starts_with('<') {
            write!(f, " ({})", quoted(body))?;
        }
        f.write_str(match status.as_u16() {
            408 | 429 | 503 => "; try again later",
            500.. => {
                "; try again later, bearing in mind that the request may have been carried out"
            }
            404 | 405 => "; check its address, which often ends in /mcp or /sse",
            413 => "; send less",
            _ => "",
        })
    }
}

impl std::error::Error for Trouble {}

/// The beginning of a stranger's text, on one line.
pub(crate) fn quoted(text: &str) -> String {
    let text = secrets::mask(text);
    let words: Vec<_> = text[..text.floor_char_boundary(MAX_QUOTE)].split_whitespace().collect();
    words.join(" ") + if text.len() > MAX_QUOTE { "..." } else { "" }
}
