//! Which of a guest's tools exist for clients, and which the user is asked about.

use glob::Pattern;

use crate::protocol::names;
use crate::protocol::schema::Definition;
use crate::text;

/// A pattern is matched against a tool's own name. One that has `__` in it is also matched against the
/// name that clients see. Any other is not, or `git_*` would match every tool of a guest named `git`.
#[derive(Clone, Default, Hash)]
pub(crate) struct ToolFilter {
    /// The name that its tools are published under.
    pub guest: String,
    /// `None` allows all.
    pub allow: Option<Vec<Pattern>>,
    pub deny: Vec<Pattern>,
    pub ask: Vec<Pattern>,
    /// These two are about the tools that are not marked read-only.
    pub asks_for_writes: bool,
    pub hides_writes: bool,
    /// What the rules for one caller add. They may well be about other guests' tools.
    pub caller: CallerTools,
}

#[derive(Clone, Default, Hash)]
pub(crate) struct CallerTools {
    pub allow: Option<Vec<Pattern>>,
    pub deny: Vec<Pattern>,
    pub ask: Vec<Pattern>,
    pub asks_for_writes: bool,
}

impl ToolFilter {
    /// It permits every tool.
    pub(crate) fn new(guest: &str) -> Self {
        Self { guest: guest.into(), ..Self::default() }
    }

    /// `tool` is the guest's own name for it.
    pub(crate) fn permits(&self, tool: &str) -> bool {
        let allows =
            |allow: &Option<Vec<_>>| allow.as_ref().is_none_or(|all| self.any_match(all, tool));
        allows(&self.allow)
            && allows(&self.caller.allow)
            && !self.any_match(&self.deny, tool)
            && !self.any_match(&self.caller.deny, tool)
    }

    /// Whether it is left out for what it does, whatever its name.
    pub(crate) fn hides(&self, tool: &Definition) -> bool {
        self.hides_writes && !tool.is_read_only()
    }

    /// Whether a call must wait for the user to accept it.
    pub(crate) fn asks_for(&self, tool: &Definition) -> bool {
        self.any_match(&self.ask, &tool.name)
            || self.any_match(&self.caller.ask, &tool.name)
            || ((self.asks_for_writes || self.caller.asks_for_writes) && !tool.is_read_only())
    }

    /// A warning for each pattern that fits none of `tools`.
    pub(crate) fn unmatched(&self, tools: &[&str]) -> Vec<String> {
        let patterns = self.allow.iter().flatten().chain(&self.deny).chain(&self.ask);
        let unmatched =
            patterns.filter(|pattern| !tools.iter().any(|tool| self.matches(pattern, tool)));
        unmatched.map(|pattern| format!("has no tool that matches `{pattern}`")).collect()
    }

    /// A phrase for each rule.
    pub(crate) fn describe(&self) -> Vec<String> {
        let phrase = |verb: &str, pattern: &Pattern| {
            format!("{verb} tools that match `{}`", text::printable(pattern.as_str()))
        };
        let allowed = self.allow.iter().flatten().enumerate().map(|(index, pattern)| {
            phrase(if index == 0 { "offers only" } else { "also offers" }, pattern)
        });
        let denied = self.deny.iter().map(|pattern| phrase("never offers", pattern));
        let asked = self.ask.iter().map(|pattern| phrase("asks before calls to", pattern));
        let by_hint = [
            self.hides_writes.then_some("offers only tools that are marked read-only"),
            self.asks_for_writes
                .then_some("asks before calls to tools that are not marked read-only"),
        ];
        let by_hint = by_hint.into_iter().flatten().map(String::from);
        allowed.chain(denied).chain(asked).chain(by_hint).collect()
    }

    /// Whether it surely permits all that `other` does, and asks about no more.
    pub(super) fn includes(&self, other: &Self) -> bool {
        let is_within =
            |few: &[Pattern], many: &[Pattern]| few.iter().all(|pattern| many.contains(pattern));
        let allows = |own: &Option<Vec<_>>, others: &Option<Vec<_>>| match (own, others) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(own), Some(others)) => is_within(others, own),
        };
        allows(&self.allow, &other.allow)
            && allows(&self.caller.allow, &other.caller.allow)
            && is_within(&self.deny, &other.deny)
            && is_within(&self.caller.deny, &other.caller.deny)
            && is_within(&self.ask, &other.ask)
            && is_within(&self.caller.ask, &other.caller.ask)
            && self.asks_for_writes <= other.asks_for_writes
            && self.caller.asks_for_writes <= other.caller.asks_for_writes
            && self.hides_writes <= other.hides_writes
    }

    fn any_match(&self, patterns: &[Pattern], tool: &str) -> bool {
        patterns.iter().any(|pattern| self.matches(pattern, tool))
    }

    pub(crate) fn matches(&self, pattern: &Pattern, tool: &str) -> bool {
        // A published name may have been cut short, and a pattern must not miss a tool for that.
        let prefixed = || [names::published(&self.guest, tool), names::in_full(&self.guest, tool)];
        pattern.matches(tool)
            || (names::has_prefix(pattern.as_str())
                && prefixed().iter().any(|name| pattern.matches(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(all: &[&str]) -> Vec<Pattern> {
        all.iter().map(|pattern| pattern.parse().unwrap()).collect()
    }

    #[test]
    fn a_pattern_fits_a_tools_own_name_or_with_a_prefix_its_published_one() {
        let long = format!("{}_delete", "x".repeat(60));
        for (pattern, tool, is_match) in [
            ("push", "push", true),
            ("git__push", "push", true),
            ("git__pu*", "push", true),
            ("*__push", "push", true),
            ("git_*", "push", false),
            ("other__push", "push", false),
            ("git__a_b*", "a.b", true),
            ("git__*_delete", &long, true),
            (&names::published("git", &long), &long, true),
        ] {
            let denying = ToolFilter { deny: patterns(&[pattern]), ..ToolFilter::new("git") };
            let allowing =
                ToolFilter { allow: Some(patterns(&[pattern])), ..ToolFilter::new("git") };
            let is_matched = denying.unmatched(&[tool]).is_empty();
            let found = [!denying.permits(tool), allowing.permits(tool), is_matched];
            assert_eq!(found, [is_match; 3], "{pattern} {tool}");
        }
    }

    #[test]
    fn each_rule_has_a_phrase() {
        let allow = Some(patterns(&["a*", "b"]));
        let filter = ToolFilter { allow, deny: patterns(&["ab"]), ..ToolFilter::new("g") };
        let phrases = [
            "offers only tools that match `a*`",
            "also offers tools that match `b`",
            "never offers tools that match `ab`",
        ];
        assert_eq!(filter.describe(), phrases);
    }
}
