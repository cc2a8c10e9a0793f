//! Which of a guest's tools exist for clients.

use glob::Pattern;

use crate::protocol::names;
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
}

impl ToolFilter {
    /// It permits every tool.
    pub(crate) fn new(guest: &str) -> Self {
        Self { guest: guest.into(), ..Self::default() }
    }

    /// `tool` is the guest's own name for it.
    pub(crate) fn permits(&self, tool: &str) -> bool {
        let any_match =
            |patterns: &[Pattern]| patterns.iter().any(|pattern| self.matches(pattern, tool));
        self.allow.as_deref().is_none_or(any_match) && !any_match(&self.deny)
    }

    /// A warning for each pattern that fits none of `tools`.
    pub(crate) fn unmatched(&self, tools: &[&str]) -> Vec<String> {
        let patterns = self.allow.iter().flatten().chain(&self.deny);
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
        allowed.chain(self.deny.iter().map(|pattern| phrase("never offers", pattern))).collect()
    }

    /// Whether it surely permits all that `other` does.
    pub(super) fn includes(&self, other: &Self) -> bool {
        let is_within =
            |few: &[Pattern], many: &[Pattern]| few.iter().all(|pattern| many.contains(pattern));
        let allows = match (&self.allow, &other.allow) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(own), Some(others)) => is_within(others, own),
        };
        allows && is_within(&self.deny, &other.deny)
    }

    fn matches(&self, pattern: &Pattern, tool: &str) -> bool {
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
