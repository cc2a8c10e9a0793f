//! How a call ended, and what its user said to it.

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Outcome {
    Ok,
    /// The guest answered with a tool error or a JSON-RPC one.
    Error,
    /// The guest did not answer.
    Failed,
    Cancelled,
    InputRequired,
    /// It was over its caller's rate limit, or was not approved.
    Refused,
}

/// For a call to a tool that the user is asked about.
#[derive(Clone, Copy)]
pub(crate) enum Approval {
    /// The call that carries the answer is another.
    Asked,
    Accepted,
    Declined,
    /// The user could not be asked, or did not answer.
    Unanswered,
}

impl Outcome {
    pub(super) const NAMES: [&str; 6] =
        ["ok", "error", "failed", "cancelled", "input_required", "refused"];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

impl Approval {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Asked => "asked",
            Self::Accepted => "accepted",
            Self::Declined => "declined",
            Self::Unanswered => "unanswered",
        }
    }
}
