//! What is fixed for the life of a server: its options, its world, and the tweaks in force.

use super::{
    Fault, Size, Variation,
    switch::Switch,
    tweak::{self, Tweak},
    world::{Presence, SKILL, World},
};
use crate::{Capabilities, Method, Revision, task, wire};
use serde_json::{Value, json};
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub size: Size,
    /// The only revision to speak. With none, the server speaks them all.
    pub revision: Option<Revision>,
    pub faults: Vec<&'static Fault>,
    pub variations: Vec<&'static Variation>,
    /// The source of session ids and of everything else that should look random.
    pub seed: u128,
}

#[derive(Debug)]
pub(super) struct Setup {
    pub tweaks: Vec<&'static Tweak>,
    pub world: World,
    only_revision: Option<Revision>,
    seed: u128,
    /// The capabilities of all revisions together, as they are advertised.
    advertised: Value,
    capabilities: Capabilities,
}

impl Setup {
    pub fn new(options: &Options) -> Self {
        let of_faults = options.faults.iter().flat_map(|fault| fault.tweaks);
        let of_variations = options.variations.iter().flat_map(|variation| variation.tweaks);
        let tweaks: Vec<_> = of_faults.chain(of_variations).collect();

        let mut world = World::new(options.size);
        let mut advertised = json!({
            "tools": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "prompts": {"listChanged": true},
            "completions": {},
            "logging": {},
            "tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}},
            "extensions": {task::EXTENSION: {}},
        });
        for tweak in &tweaks {
            match tweak {
                Tweak::Redefine(id, patch) => world.edit(id, |entry| patch.apply(&mut entry.definition, &Value::Null)),
                Tweak::Show(id, presence) => world.edit(id, |entry| entry.presence = *presence),
                Tweak::RenameInEachProcess(id) => world.edit(id, |entry| {
                    entry.definition[entry.kind.key()] = format!("{id}-{:x}", random(options.seed, id)).into();
                }),
                Tweak::Withhold(capability) => {
                    let pointer: String = capability.keys().map(wire::pointer_step).collect();
                    tweak::remove(&mut advertised, &pointer);
                }
                _ => {}
            }
        }

        if world.entries.iter().any(|entry| entry.id == SKILL && entry.presence == Presence::Always) {
            advertised["extensions"]["io.modelcontextprotocol/skills"] = json!({});
        }

        let capabilities = Capabilities::read(&advertised);
        Self { tweaks, world, only_revision: options.revision, seed: options.seed, advertised, capabilities }
    }

    pub fn has(&self, switch: Switch) -> bool {
        self.tweaks.iter().any(|tweak| matches!(tweak, Tweak::Switch(on) if *on == switch))
    }

    /// The capabilities to advertise, without those that the revision lacks.
    pub fn capabilities_in(&self, revision: Revision) -> Value {
        let mut capabilities = self.advertised.clone();
        if revision != Revision::V2025_11_25 {
            tweak::remove(&mut capabilities, "/tasks");
        }
        if revision != Revision::V2026_07_28 {
            tweak::remove(&mut capabilities, "/extensions");
        }
        capabilities
    }

    /// Whether the server has the capability that the method needs, if it needs one.
    pub fn offers(&self, method: Method) -> bool {
        method.capability().is_none_or(|capability| self.capabilities.has(capability))
    }

    pub fn speaks(&self, revision: Revision) -> bool {
        self.only_revision.is_none_or(|only| only == revision)
    }

    /// The dates of the revisions that the server speaks, newest first.
    pub fn versions(&self) -> Value {
        Revision::ALL.into_iter().rev().filter(|revision| self.speaks(*revision)).map(Revision::date).collect()
    }

    pub fn newest(&self) -> Revision {
        self.only_revision.unwrap_or(Revision::NEWEST)
    }

    pub fn newest_legacy(&self) -> Option<Revision> {
        match self.only_revision {
            None => Some(Revision::NEWEST_LEGACY),
            Some(only) if only.is_modern() => None,
            Some(only) => Some(only),
        }
    }

    /// Whether a request is to be served as a stateless one.
    pub fn is_stateless(&self, message: &Value, is_in_session: bool) -> bool {
        if !self.speaks(Revision::V2026_07_28) {
            return false;
        }
        if self.newest_legacy().is_none() {
            return true;
        }

        let method = Method::of(wire::text(&message["method"]));
        let params = &message["params"];
        let is_handshake = method == Method::Initialize && params.get("protocolVersion").is_some();
        if params["_meta"].get(wire::PROTOCOL_VERSION).is_some() && !is_handshake {
            return true;
        }
        !is_in_session && !is_legal_before_initialize(method)
    }

    /// A number that follows from the salt, and cannot be predicted without the seed.
    pub fn random(&self, salt: impl Hash) -> u64 {
        random(self.seed, salt)
    }
}

pub(super) fn is_legal_before_initialize(method: Method) -> bool {
    matches!(method, Method::Initialize | Method::Ping)
}

fn random(seed: u128, salt: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (seed, salt).hash(&mut hasher);
    hasher.finish()
}
