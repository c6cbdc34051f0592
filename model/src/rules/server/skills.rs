//! The Skills extension: entries that describe a skill, and files that are what their entries say.

use crate::{Mark, Method, Oddity, finding::breach, protocol::Response, rule::prelude::*, rules::Judge, wire};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, BTreeSet};

const PAGE: &str = "https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx";
const MAIN_FILE: &str = "/SKILL.md";
/// What every host has to accept of one skill.
const MAX_FILES: usize = 512;
const MAX_BYTES: u64 = 16 << 20;
/// How many skills of a connection are remembered.
const MAX_SKILLS: usize = 256;

pub static RULES: &[&Rule] =
    &[&SERVED, &NAMED, &MANIFEST_VALID, &WITHIN_LIMITS, &FILES_MATCH, &FRONTMATTER_MATCHES, &UNKNOWN_CODE];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// The latest entry of each skill, by its URI.
    entries: BTreeMap<String, (Value, Mark)>,
}

impl Memory {
    pub fn skills(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// Each skill's `SKILL.md`, and then the other files of all.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        let listed = self.entries.values().flat_map(|(entry, _)| wire::items(&entry["resources"]));
        self.skills().chain(listed.map(|file| wire::text(&file["uri"])).filter(|uri| !self.entries.contains_key(*uri)))
    }
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if judge.offers(Capability::Skills) != Some(true) {
        return;
    }

    match (response.request.method, response.request.oddity) {
        (Method::ListSkills, None) => on_list(judge, response),
        (Method::GetSkill, None) => on_get(judge, response),
        (Method::GetSkill, Some(Oddity::UnknownResource)) => {
            judge.expect_code(&UNKNOWN_CODE, response, wire::INVALID_PARAMS)
        }
        (Method::ReadResource, None) => on_read(judge, response),
        // A tool may have changed any skill.
        (Method::CallTool, _) => judge.memory.connection.skills.entries.clear(),
        _ => {}
    }
}

pub static SERVED: Rule = Rule {
    id: "skills/methods-served",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At(PAGE),
    need: Need::Offer(Capability::Skills),
    summary: "A server that declares the extension has `skills/list`, has `skills/get` for each of its skills, and \
              declares `resources`.",
    fix: "Serve both methods, and read the files through `resources/read`.",
};

pub static UNKNOWN_CODE: Rule = Rule {
    id: "skills/unknown-skill-code",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At(PAGE),
    need: Need::Offer(Capability::Skills),
    summary: "`skills/get` for a URI that is no skill draws error -32602.",
    fix: "Answer with -32602.",
};

/// Any other error may be passing, and is left to the rules about failures.
fn is_denied(response: &Response) -> bool {
    matches!(response.code(), Some(wire::METHOD_NOT_FOUND | wire::INVALID_PARAMS | wire::RESOURCE_NOT_FOUND))
}

fn on_list(judge: &mut Judge, response: &Response) {
    if is_denied(response) && response.request.cursor.is_none() {
        return judge.fail(&SERVED, response.instead_of("a result"));
    }
    let Some(result) = response.complete() else { return };

    judge.check(&SERVED, judge.offers(Capability::Resources) == Some(true), || {
        breach("The server declares skills, and not the resources that hold their files.").facet("resources")
    });
    for (index, entry) in wire::items(&result["skills"]).iter().enumerate() {
        on_entry(judge, entry, &format!("/result/skills/{index}"));
    }
}

fn on_get(judge: &mut Judge, response: &Response) {
    if let Some(result) = response.complete() {
        on_entry(judge, &result["skill"], "/result/skill");
    } else if is_denied(response)
        && let Some(&(_, listed)) = judge.memory.connection.skills.entries.get(response.request.subject())
    {
        judge.fail(&SERVED, response.instead_of("the entry that it lists").citing([listed]).facet("get"));
    }
}

pub static NAMED: Rule = Rule {
    id: "skills/name-matches-uri",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At(PAGE),
    need: Need::Offer(Capability::Skills),
    summary: "A skill's URI ends in its name and `/SKILL.md`. The name has at most 64 lower-case letters, digits and \
              single inner hyphens.",
    fix: "Name the skill's folder as its frontmatter names the skill.",
};

pub static MANIFEST_VALID: Rule = Rule {
    id: "skills/manifest-valid",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At(PAGE),
    need: Need::Offer(Capability::Skills),
    summary: "`resources` lists `SKILL.md`, and each other file in the skill's folder once, with a digest of the \
              form `sha256:` and 64 lower-case hex digits.",
    fix: "Build the list by walking the folder.",
};

pub static WITHIN_LIMITS: Rule = Rule {
    id: "skills/within-limits",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At(PAGE),
    need: Need::Offer(Capability::Skills),
    summary: "A skill has at most 512 files and 16 MiB. No host has to load a larger one.",
    fix: "Split the skill, or leave out its large files.",
};

fn is_name(name: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase());
    name.chars().count() <= 64 && name.split('-').all(is_word)
}

fn is_digest(text: &str) -> bool {
    let is_hex = |hex: &str| hex.len() == 64 && hex.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    text.strip_prefix("sha256:").is_some_and(is_hex)
}

/// An entry that lacks a member is reported for its shape.
fn on_entry(judge: &mut Judge, entry: &Value, place: &str) {
    let (Some(uri), Some(name)) = (entry["uri"].as_str(), entry["frontmatter"]["name"].as_str()) else { return };

    let is_named = is_name(name) && uri.ends_with(&format!("/{name}{MAIN_FILE}"));
    judge.check(&NAMED, is_named, || {
        let complaint = if is_name(name) { "is not the folder in its URI" } else { "is not a valid name" };
        let text = format!("A skill's name, {:?}, {complaint}.", wire::clip(name, 80));
        breach(text).at(format!("{place}/frontmatter/name")).about(uri)
    });

    let files = entry["resources"].as_array();
    let is_valid = files.is_none_or(|files| check_manifest(judge, uri, files, &format!("{place}/resources")));

    let entries = &mut judge.memory.connection.skills.entries;
    if is_valid && entries.len() < MAX_SKILLS {
        entries.insert(uri.into(), (entry.clone(), judge.mark));
    }
}

/// Says whether the files can be held to it.
fn check_manifest(judge: &mut Judge, skill: &str, files: &[Value], place: &str) -> bool {
    let folder = skill.strip_suffix(&MAIN_FILE[1..]).unwrap_or(skill);
    let mut seen = BTreeSet::new();

    let flaw = files.iter().enumerate().find_map(|(index, file)| {
        let uri = wire::text(&file["uri"]);
        let (member, complaint) = if !uri.starts_with(folder) {
            ("uri", "lists a file outside its folder")
        } else if !seen.insert(uri) {
            ("uri", "lists a file twice")
        } else if !is_digest(wire::text(&file["digest"])) {
            ("digest", "has a digest of the wrong form")
        } else {
            return None;
        };
        Some((format!("{place}/{index}/{member}"), complaint))
    });

    let flaw = flaw.or_else(|| (!seen.contains(skill)).then(|| (place.into(), "does not list its own SKILL.md")));
    if let Some((place, complaint)) = flaw {
        judge.fail(&MANIFEST_VALID, breach(format!("A skill {complaint}.")).at(place).about(skill).facet(complaint));
        return false;
    }
    judge.pass(&MANIFEST_VALID);

    let bytes = files.iter().filter_map(|file| file["size"].as_u64()).fold(0, u64::saturating_add);
    judge.check(&WITHIN_LIMITS, files.len() <= MAX_FILES && bytes <= MAX_BYTES, || {
        breach(format!("A skill has {bytes} bytes in {} files.", files.len())).at(place).about(skill)
    })
}

pub static FILES_MATCH: Rule = Rule {
    id: "skills/files-match-manifest",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At(PAGE),
    need: Need::Offer(Capability::Skills),
    summary: "Each listed file can be read, and has the size and the SHA-256 of its entry. A host refuses the skill \
              otherwise.",
    fix: "Hash the bytes that `resources/read` returns, after any change of line ends or encoding. Say `dynamic` \
          for content that varies.",
};

pub static FRONTMATTER_MATCHES: Rule = Rule {
    id: "skills/frontmatter-matches",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At(PAGE),
    need: Need::Offer(Capability::Skills),
    summary: "An entry's `frontmatter` has every field of that in `SKILL.md`, and no other. A host refuses the skill \
              otherwise.",
    fix: "Pass the parsed frontmatter on whole.",
};

fn on_read(judge: &mut Judge, response: &Response) {
    let uri = response.request.subject();
    let entries = &judge.memory.connection.skills.entries;

    let own_entry = entries.get(uri).map(|(entry, mark)| (entry["frontmatter"].clone(), *mark));
    let listed = entries.values().find_map(|(entry, mark)| {
        Some((wire::items(&entry["resources"]).iter().find(|file| file["uri"] == uri)?.clone(), *mark))
    });
    if own_entry.is_none() && listed.is_none() {
        return;
    }

    let Some(bytes) = response.complete().and_then(|result| bytes_of(&result["contents"][0])) else {
        if let Some((_, mark)) = listed.or(own_entry).filter(|_| is_denied(response)) {
            judge
                .fail(&FILES_MATCH, response.instead_of("the file that a skill lists").citing([mark]).facet("missing"));
        }
        return;
    };

    let is_intact = listed.is_none_or(|(file, mark)| {
        let has_size = file["size"].as_u64().is_none_or(|size| size == bytes.len() as u64);
        let has_digest = file["digest"] == format!("sha256:{:x}", Sha256::digest(&bytes));
        judge.check(&FILES_MATCH, has_size && has_digest, || {
            let text =
                format!("A skill's file does not have the {} of its entry.", if has_size { "digest" } else { "size" });
            breach(text).at("/result/contents/0").citing([mark])
        })
    });
    if let Some((frontmatter, mark)) = own_entry.filter(|_| is_intact) {
        check_frontmatter(judge, &String::from_utf8_lossy(&bytes), &frontmatter, mark);
    }
}

fn bytes_of(contents: &Value) -> Option<Vec<u8>> {
    match contents["text"].as_str() {
        Some(text) => Some(text.into()),
        None => BASE64_STANDARD.decode(contents["blob"].as_str()?).ok(),
    }
}

fn check_frontmatter(judge: &mut Judge, file: &str, listed: &Value, entry: Mark) {
    let wrong = |text: String| breach(text).at("/result/contents/0").citing([entry]);

    let yaml =
        file.trim_start_matches('\u{feff}').strip_prefix("---").and_then(|rest| Some(rest.split_once("\n---")?.0));
    let Some(yaml) = yaml else {
        return judge.fail(&FRONTMATTER_MATCHES, wrong("A SKILL.md does not begin with frontmatter.".into()));
    };
    let Ok(written) = serde_saphyr::from_str::<Value>(yaml) else {
        return judge.doubt(&FRONTMATTER_MATCHES, "The frontmatter of a SKILL.md could not be read as YAML.");
    };

    // YAML readers differ on what is a number, a date or a boolean, so only texts are compared.
    let differs = |name: &&String| match (written.get(name), listed.get(name)) {
        (Some(Value::String(one)), Some(Value::String(other))) => one.trim_end() != other.trim_end(),
        (one, other) => one.is_none() || other.is_none(),
    };
    let different = wire::members(&written).chain(wire::members(listed)).map(|(name, _)| name).find(differs);
    judge.check(&FRONTMATTER_MATCHES, different.is_none(), || {
        let name = wire::clip(different.map_or("", String::as_str), 60);
        wrong(format!("The field {name:?} is not the same in a SKILL.md and in its entry."))
    });
}
