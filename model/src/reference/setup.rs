//! What is fixed for the life of a server: its options, its world, and the tweaks in force.

use super::{
    Fault, Size, Variation,
    tweak::{Switch, Tweak},
    world::World,
};
use crate::{Capabilities, Capability, Revision};
use serde_json::{Value, json};
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub size: Size,
    /// The only revision to speak. With none, it speaks them all.
    pub revision: Option<Revision>,
    pub faults: Vec<&'static Fault>,
    pub variations: Vec<&'static Variation>,
    /// The source of session ids and of everything else that should look random.
    pub seed: u128,
}

#[derive(Debug)]
pub(super) struct Setup {
    revision: Option<Revision>,
    seed: u128,
    pub tweaks: Vec<&'static Tweak>,
    pub world: World,
    capabilities: Value,
    offers: Capabilities,
}

impl Setup {
    pub fn new(options: &Options) -> Self {
        let faulty = options.faults.iter().flat_map(|fault| fault.tweaks);
        let tweaks: Vec<_> = faulty.chain(options.variations.iter().flat_map(|variation| variation.tweaks)).collect();
        let mut world = World::new(options.size);
        let mut capabilities = json!({
            "tools": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "prompts": {"listChanged": true},
            "completions": {},
            "logging": {},
            "tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}},
            "extensions": {crate::task::EXTENSION: {}},
        });
        for tweak in &tweaks {
            match tweak {
                Tweak::Define(key, patch) => world.edit(key, |entry| patch.apply(&mut entry.definition, &Value::Null)),
                Tweak::Show(key, presence) => world.edit(key, |entry| entry.presence = *presence),
                Tweak::Salt(key) => world.edit(key, |entry| {
                    entry.definition[entry.kind.key()] = format!("{key}-{:x}", draw(options.seed, key)).into();
                }),
                Tweak::Withhold(capability) => {
                    super::tweak::remove(&mut capabilities, &format!("/{}", capability.path().replace('.', "/")));
                }
                _ => {}
            }
        }
        let offers = Capabilities::read(&capabilities);
        Self { revision: options.revision, seed: options.seed, tweaks, world, capabilities, offers }
    }

    pub fn has(&self, switch: Switch) -> bool {
        self.tweaks.iter().any(|tweak| matches!(tweak, Tweak::Switch(on) if *on == switch))
    }

    /// The capabilities, without those that the revision lacks.
    pub fn capabilities_in(&self, revision: Revision) -> Value {
        let mut capabilities = self.capabilities.clone();
        for (pointer, only) in [("/tasks", Revision::V2025_11_25), ("/extensions", Revision::V2026_07_28)] {
            if revision != only {
                super::tweak::remove(&mut capabilities, pointer);
            }
        }
        capabilities
    }

    pub fn offers(&self, capability: Option<Capability>) -> bool {
        capability.is_none_or(|capability| self.offers.has(capability))
    }

    pub fn speaks(&self, revision: Revision) -> bool {
        self.revision.is_none_or(|only| only == revision)
    }

    /// The revisions that it speaks, newest first.
    pub fn versions(&self) -> Value {
        Revision::ALL.into_iter().rev().filter(|revision| self.speaks(*revision)).map(Revision::date).collect()
    }

    pub fn newest(&self) -> Revision {
        self.revision.unwrap_or(Revision::NEWEST)
    }

    pub fn newest_legacy(&self) -> Option<Revision> {
        Some(self.revision.unwrap_or(Revision::NEWEST_LEGACY)).filter(|revision| !revision.is_modern())
    }

    /// A number that cannot be predicted without the seed.
    pub fn draw(&self, salt: impl Hash) -> u64 {
        draw(self.seed, salt)
    }
}

fn draw(seed: u128, salt: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (seed, salt).hash(&mut hasher);
    hasher.finish()
}
