//! What an instance has lacked over its whole life, and which of those things ended it.

use super::bindings::system::lacks::Role;
use crate::grants::{DeniedSetting, Lacked, MissingFeature};
use crate::text::abridged;

const MAX_FEATURES: usize = 32;
const MAX_DENIALS: usize = 32;

/// In bytes: of a need or a piece of advice, and of a setting's value.
const MAX_TEXT: usize = 300;
const MAX_VALUE: usize = 4096;

#[derive(Default)]
pub(super) struct Lacks {
    /// The one that was reported last is last.
    features: Vec<Reported>,
    denials: Vec<DeniedSetting>,
}

struct Reported {
    need: String,
    advice: String,
    role: Role,
    /// Whether the instance has used the network, or been refused anything, since it met this.
    is_passed: bool,
}

impl Lacks {
    pub(super) fn report(&mut self, need: &str, advice: &str, role: Role) {
        let need = abridged(need, MAX_TEXT).into_owned();
        let advice = abridged(advice, MAX_TEXT).into_owned();
        let earlier = self.features.extract_if(.., |known| known.need == need).next();
        let is_blamed = matches!(role, Role::Suspected | Role::Fatal);
        let is_passed = is_blamed && earlier.as_ref().is_some_and(|known| known.is_passed);
        let role =
            earlier.map(|known| known.role).filter(|&old| old == Role::Fatal).unwrap_or(role);
        if self.features.len() == MAX_FEATURES {
            self.features.remove(0);
        }
        self.features.push(Reported { need, advice, role, is_passed });
    }

    /// What is shown of one lack.
    pub(super) fn sentence(need: &str, advice: &str) -> String {
        let need = abridged(need, MAX_TEXT);
        let ending = match advice {
            "" => String::new(),
            advice => format!("; {}", abridged(advice, MAX_TEXT)),
        };
        format!("This server needs {need}, which the sandbox does not have{ending}.")
    }

    /// The instance has gone on to try something else.
    pub(super) fn pass(&mut self) {
        self.features.iter_mut().for_each(|feature| feature.is_passed = true);
    }

    pub(super) fn deny(&mut self, key: &'static str, value: &str) {
        let denial = DeniedSetting { key, value: abridged(value, MAX_VALUE).into() };
        if self.denials.len() < MAX_DENIALS && !self.denials.contains(&denial) {
            self.denials.push(denial);
        }
    }

    /// At most one feature is fatal, and none unless the instance `has_failed`.
    pub(super) fn summary(&self, has_failed: bool) -> Lacked {
        let is_certain = |feature: &Reported| feature.role == Role::Fatal;
        let is_likely = |feature: &Reported| feature.role == Role::Suspected && !feature.is_passed;
        let certain = self.features.iter().rposition(is_certain);
        let fatal = certain.or_else(|| self.features.iter().rposition(is_likely));
        let features = self.features.iter().enumerate().map(|(index, feature)| MissingFeature {
            need: feature.need.clone(),
            advice: feature.advice.clone(),
            is_fatal: has_failed && fatal == Some(index),
        });
        Lacked { features: features.collect(), denials: self.denials.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_bounded_and_does_not_hide_what_ended_the_instance() {
        let mut lacks = Lacks::default();
        for number in 0..100 {
            let long = format!("{number}{}", "x".repeat(10_000));
            lacks.report(&long, &long, Role::Met);
            lacks.deny("dir", &long);
        }
        lacks.report("the last", "", Role::Fatal);
        let Lacked { features, denials } = lacks.summary(true);
        assert_eq!((features.len(), denials.len()), (MAX_FEATURES, MAX_DENIALS));
        assert_eq!([features[0].need.len(), features[0].advice.len()], [MAX_TEXT + 3; 2]);
        assert_eq!(
            denials[0],
            DeniedSetting { key: "dir", value: format!("0{}...", "x".repeat(4095)) }
        );
        let fatal: Vec<_> = features.iter().filter(|feature| feature.is_fatal).collect();
        assert!(matches!(fatal[..], [only] if only.need == "the last"));
        assert!(lacks.summary(false).features.iter().all(|feature| !feature.is_fatal));
    }
}
