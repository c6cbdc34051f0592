//! Measures a schema before the validator sees it, so that a huge or looping one cannot stall a run.

use crate::{limits, wire};
use foldhash::{HashMap, HashSet};
use serde_json::Value;

/// Beyond this many values, with each reference written out, listing a value's errors could take for ever.
const MAX_UNFOLDED_VALUES: usize = 200_000;

const REFERENCE_KEYWORDS: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub values: usize,
    pub patterns: usize,
    pub has_references: bool,
    /// The limit that the schema is beyond, as the predicate of a sentence.
    pub excess: Option<&'static str>,
    /// With each reference written out, the schema would be huge.
    pub is_multiplying: bool,
    /// The schema multiplies or has several cycles. Only the validator's yes or no is then affordable, since that
    /// remembers its work and a list of errors does not.
    pub is_tangled: bool,
}

/// The schemas that have an `$id` or an anchor, by the last part of that name.
type Named<'a> = HashMap<&'a str, &'a Value>;

impl Extent {
    pub fn of(root: &Value) -> Self {
        let mut extent = Self::default();
        let named = extent.count(root);

        let mut unfolding =
            Unfolding { root, named, sizes: HashMap::default(), is_too_deep: false, cycles: HashSet::default() };
        if extent.has_references && extent.values <= limits::SCHEMA_VALUES {
            extent.is_multiplying = unfolding.measure_target(root, 0) > MAX_UNFOLDED_VALUES;
        }
        // Two cycles double the work at each level of a value.
        extent.is_tangled = extent.is_multiplying || unfolding.cycles.len() > 1;

        if extent.values > limits::SCHEMA_VALUES {
            extent.excess = Some("is too large");
        } else if extent.patterns > limits::SCHEMA_PATTERNS {
            extent.excess = Some("has too many patterns");
        } else if unfolding.is_too_deep {
            extent.excess = Some("leads too deep through its references");
        }
        extent
    }

    /// Counts the values and patterns as they are written, and finds the schemas that a reference can name.
    fn count<'a>(&mut self, root: &'a Value) -> Named<'a> {
        let mut named = Named::default();
        let mut unvisited = vec![root];
        while let Some(value) = unvisited.pop() {
            self.values += 1;
            unvisited.extend(wire::items(value));

            for (key, member) in wire::members(value) {
                unvisited.push(member);
                match (key.as_str(), member.as_str()) {
                    ("pattern", Some(_)) => self.patterns += 1,
                    ("patternProperties", None) => self.patterns += wire::members(member).count(),
                    (keyword, Some(_)) if REFERENCE_KEYWORDS.contains(&keyword) => self.has_references = true,
                    ("$id" | "$anchor" | "$dynamicAnchor", Some(name)) => {
                        named.insert(last_part(name), value);
                    }
                    _ => {}
                }
            }
        }
        named
    }
}

/// Works out how large a schema would be with each reference written out, without writing any out.
struct Unfolding<'a> {
    root: &'a Value,
    named: Named<'a>,
    /// The unfolded size of each target of a reference. `None` while the target is being measured.
    sizes: HashMap<*const Value, Option<usize>>,
    is_too_deep: bool,
    /// The schemas whose reference leads to a target that is being measured.
    cycles: HashSet<*const Value>,
}

impl<'a> Unfolding<'a> {
    fn measure_target(&mut self, target: &'a Value, depth: usize) -> usize {
        self.sizes.insert(target, None);
        let size = self.measure(target, depth);
        self.sizes.insert(target, Some(size));
        size
    }

    fn measure(&mut self, value: &'a Value, depth: usize) -> usize {
        self.is_too_deep |= depth > limits::SCHEMA_DEPTH;
        if self.is_too_deep {
            return 0;
        }

        let mut size = self.measure_reference(value, depth).saturating_add(1);
        // Definitions count only where a reference leads to them.
        let members = wire::members(value).filter(|(key, _)| !matches!(key.as_str(), "$defs" | "definitions"));
        for child in members.map(|(_, member)| member).chain(wire::items(value)) {
            size = size.saturating_add(self.measure(child, depth + 1));
        }
        size
    }

    /// The unfolded size of what the schema refers to, or 0 if it refers to nothing.
    fn measure_reference(&mut self, schema: &'a Value, depth: usize) -> usize {
        let reference = REFERENCE_KEYWORDS.into_iter().find_map(|keyword| schema.get(keyword)?.as_str());
        let Some(target) = reference.and_then(|reference| self.resolve(reference)) else { return 0 };

        match self.sizes.get(&std::ptr::from_ref(target)) {
            Some(Some(size)) => *size,
            Some(None) => {
                let is_new_cycle = self.cycles.insert(schema);
                usize::from(is_new_cycle)
            }
            None => self.measure_target(target, depth + 1),
        }
    }

    fn resolve(&self, reference: &str) -> Option<&'a Value> {
        match reference.split_once('#') {
            Some((base, pointer)) if pointer.is_empty() || pointer.starts_with('/') => {
                let document = self.named.get(last_part(base)).copied().unwrap_or(self.root);
                document.pointer(pointer)
            }
            _ => self.named.get(last_part(reference)).copied(),
        }
    }
}

fn last_part(name: &str) -> &str {
    name.trim_end_matches('#').rsplit(['#', '/']).next().unwrap_or_default()
}
