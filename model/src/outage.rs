//! Whole features that fail inside the server. That breaks no rule, but a run that met only such failures has tested
//! nothing of the feature, and must not pass.

use std::collections::BTreeMap;

/// How the ordinary requests for each method have fared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outages(BTreeMap<&'static str, Health>);

#[derive(Clone, Debug)]
pub(crate) enum Health {
    /// At least one was served or refused on purpose.
    Works,
    /// Every one has failed inside the server. Holds the first failure, in words.
    Fails(String),
}

impl Outages {
    /// Keeps a method's first failure, until a request for it works.
    pub fn note(&mut self, method: &'static str, health: Health) {
        if matches!(health, Health::Works) {
            self.0.insert(method, health);
        } else {
            self.0.entry(method).or_insert(health);
        }
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        for (method, health) in &other.0 {
            self.note(method, health.clone());
        }
    }

    /// A sentence for each method that has never worked.
    pub fn sentences(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|(method, health)| match health {
            Health::Works => None,
            Health::Fails(first) => {
                Some(format!("Every `{method}` failed inside the server, so it could not be tested. {first}"))
            }
        })
    }
}
