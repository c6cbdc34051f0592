//! Holds a message to its shape, and judges the fields that may occur anywhere in one.

use super::{
    caching, cancellation, jsonrpc::MESSAGE_VALID, lifecycle, meta, progress, prompts, resources, results,
    subscriptions, tasks, tools,
};
use crate::{
    Capability, Level, Method, Rule,
    finding::breach,
    rule::prelude::*,
    rules::Judge,
    shapes::{self, Flaw, Note, Path, Problem, Requirement, Shape, Visitor},
    template,
    wire::{self, brief, text},
};
use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use iri_string::types::{IriStr, UriStr};
use jiff::fmt::temporal::Pieces;
use serde_json::Value;

pub static RULES: &[&Rule] =
    &[&META_PREFIX, &META_NAME, &EXTENSION_ID, &ICON_SCHEME, &ICON_SIZES, &TIMESTAMP, &MEDIA_BASE64];

pub(super) fn check(judge: &mut Judge, shape: &Shape, value: &Value, root: &str, method: Method) {
    judge.pass(&MESSAGE_VALID);
    shapes::walk(shape, value, judge.revision(), &Path::Root(root), &mut Inspector { judge, method, value });
}

struct Inspector<'a, 'b> {
    judge: &'a mut Judge<'b>,
    method: Method,
    value: &'a Value,
}

pub static META_PREFIX: Rule = Rule {
    id: "meta/prefix-format",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Sight("sends a prefixed `_meta` key"),
    summary: "The prefix of a `_meta` key is labels joined by dots. Each starts with a letter, ends with a letter or \
              digit, and may hold hyphens.",
    fix: "Use a reversed domain name, such as `com.example/`.",
};

pub static META_NAME: Rule = Rule {
    id: "meta/name-format",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Sight("sends `_meta`"),
    summary: "The name in a `_meta` key starts and ends with a letter or digit, and holds only those, hyphens, \
              underscores and dots.",
    fix: "Rename the key.",
};

pub static EXTENSION_ID: Rule = Rule {
    id: "extensions/id-format",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/versioning#extension-negotiation"),
    need: Need::Sight("advertises an extension"),
    summary: "An extension's identifier is a `_meta` key with a prefix.",
    fix: "Name it like `com.example/feature`.",
};

pub static ICON_SCHEME: Rule = Rule {
    id: "icons/src-safe-scheme",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#icons"),
    need: Need::Sight("has icons"),
    summary: "An icon's source is an https or data URI, since clients refuse any other.",
    fix: "Serve the icon over https, or inline it.",
};

pub static ICON_SIZES: Rule = Rule {
    id: "icons/sizes-format",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#icons"),
    need: Need::Sight("has icons with sizes"),
    summary: "Each icon size reads like `48x48`, or is `any`.",
    fix: "Give one size in each string.",
};

pub static TIMESTAMP: Rule = Rule {
    id: "content/last-modified-iso8601",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#annotations"),
    need: Need::Sight("annotates with `lastModified`"),
    summary: "`lastModified` is an ISO 8601 timestamp.",
    fix: "Format it like `2025-01-12T15:00:58Z`.",
};

pub static MEDIA_BASE64: Rule = Rule {
    id: "content/media-base64",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#image-content"),
    need: Need::Tool("returns an image or audio"),
    summary: "The `data` of an image or of audio is base64.",
    fix: "Encode the bytes in standard base64, with no `data:` prefix.",
};

/// The rule under which a field that `requirement` demands is judged.
fn rule_of(requirement: Requirement) -> &'static Rule {
    match requirement {
        Requirement::InitializeResult => &lifecycle::INITIALIZE_ANSWERED,
        Requirement::ResultType => &results::TYPE_PRESENT,
        Requirement::CacheHints => &caching::HINTS_PRESENT,
        Requirement::CancelledRequestId => &cancellation::ID_PRESENT,
        Requirement::ProgressToken => &progress::TOKEN_TYPE,
        Requirement::ClosedSubscriptionId => &subscriptions::CLOSE_RESULT_TAGGED,
        Requirement::TaskTimestamps => &tasks::status::TIMESTAMPS,
        Requirement::TaskLifetime => &tasks::access::ACTUAL_TTL,
    }
}

impl Visitor for Inspector<'_, '_> {
    fn problem(&mut self, problem: Problem) {
        let mut steps = problem.pointer.split('/').skip(3);
        let item = self
            .method
            .list()
            .and_then(|kind| self.value[kind.member()][steps.next()?.parse::<usize>().ok()?][kind.key()].as_str());
        if let Flaw::OtherRevision(variant) = &problem.flaw {
            return lifecycle::on_other_revision(
                self.judge,
                format!("The server sent {variant:?} content"),
                &problem.pointer,
            );
        }
        let of = item.map(|item| format!(" ({:?})", wire::clip(item, 60))).unwrap_or_default();
        let mut found =
            breach(format!("In `{}`, {}{of}.", self.method.name(), problem.describe())).at(&problem.pointer);
        if problem.requirement.is_none() {
            found = found.facet(self.method.name().to_owned() + &problem.pointer.replace(char::is_numeric, ""));
        }
        found.subject = item.map(Into::into);
        self.judge.fail(problem.requirement.map_or(&MESSAGE_VALID, rule_of), found);
    }

    fn satisfied(&mut self, requirement: Requirement) {
        self.judge.pass(rule_of(requirement));
    }

    fn note(&mut self, note: Note, value: &Value, path: &Path) {
        match note {
            Note::Meta => wire::members(value).for_each(|(key, value)| meta::on_key(self.judge, key, value, path)),
            Note::Contents => resources::on_contents(self.judge, value, path),
            _ => {}
        }
        let in_prompt = self.method == Method::GetPrompt;
        let is_echo = note == Note::Uri && self.judge.provocation.subject == text(value);
        let judge = &mut *self.judge;
        let mut check = |rule, holds, key: &str, complaint: &str| {
            judge.check(rule, holds, || {
                let (place, value) =
                    if key.is_empty() { (path.pointer(), value) } else { (path.child(key), &value[key]) };
                let shown =
                    if matches!(note, Note::Meta | Note::Extensions) { format!("{key:?}") } else { brief(value) };
                breach(format!("{shown} {complaint}.")).at(place)
            });
        };
        match note {
            Note::Meta => wire::members(value).for_each(|(key, _)| {
                let (prefix, name) =
                    key.split_once('/').map_or((None, key.as_str()), |(prefix, name)| (Some(prefix), name));
                if let Some(prefix) = prefix {
                    check(&META_PREFIX, is_prefix(prefix), key, "has a prefix that `_meta` does not allow");
                }
                check(&META_NAME, is_name(name), key, "is not a name that `_meta` allows");
            }),
            Note::Extensions => wire::members(value).for_each(|(key, _)| {
                let is_valid = key.split_once('/').is_some_and(|(prefix, name)| is_prefix(prefix) && is_name(name));
                check(&EXTENSION_ID, is_valid, key, "is not a prefixed identifier");
            }),
            Note::Icon => {
                if let Some(sizes) = value["sizes"].as_array() {
                    check(&ICON_SIZES, sizes.iter().all(|size| is_size(text(size))), "sizes", "holds a malformed size");
                }
                let Some(source) = value["src"].as_str() else { return };
                let scheme = source.split(':').next().unwrap_or_default().to_ascii_lowercase();
                judge.check(&ICON_SCHEME, matches!(scheme.as_str(), "https" | "data"), || {
                    let found =
                        breach(format!("{} is not an https or data URI.", brief(&value["src"]))).at(path.child("src"));
                    // The page that has clients insist on https also allows an icon to be an http URL.
                    if scheme == "http" { found.at_most(Level::Advice) } else { found }
                });
            }
            Note::Timestamp => check(&TIMESTAMP, is_timestamp(text(value)), "", "is not an ISO 8601 timestamp"),
            Note::Media if value["data"].is_string() => {
                let rule = match (in_prompt, value["type"] == "audio") {
                    (false, _) => &MEDIA_BASE64,
                    (true, false) => &prompts::IMAGE_ENCODED,
                    (true, true) => &prompts::AUDIO_ENCODED,
                };
                check(rule, is_base64(text(&value["data"])), "data", "is not base64");
                if let Some(media_type) = value["mimeType"].as_str().filter(|_| in_prompt) {
                    let is_valid =
                        media_type.split_once('/').is_some_and(|(kind, sub)| !kind.is_empty() && !sub.is_empty());
                    check(rule, is_valid, "mimeType", "is not a MIME type");
                }
            }
            Note::Contents if value["blob"].is_string() => {
                check(&resources::BINARY_ENCODED, is_base64(text(&value["blob"])), "blob", "is not base64");
            }
            Note::Embedded if in_prompt => {
                let is_typed = value["resource"].get("mimeType").is_some();
                check(&prompts::EMBEDDED_COMPLETE, is_typed, "resource", "is embedded with no `mimeType`");
            }
            Note::Embedded if self.method == Method::CallTool => {
                let is_offered = judge.offers(Capability::Resources) != Some(false);
                judge.check(&tools::EMBEDDED_IMPLIES_RESOURCES, is_offered, || {
                    breach("A tool embeds a resource, but the server does not advertise resources.").at(path.pointer())
                });
            }
            // A URI that the client sent is not the server's to answer for.
            Note::Uri if !is_echo => {
                // The clause speaks of custom schemes. For the standard ones, only the schema's format asks it.
                let is_standard =
                    ["file:", "http:", "https:", "git:"].iter().any(|scheme| text(value).starts_with(scheme));
                judge.check(&resources::URI_SYNTAX, UriStr::new(text(value)).is_ok(), || {
                    let found = breach(format!("{} is not a URI.", brief(value))).at(path.pointer());
                    // Most parsers take characters outside ASCII, which RFC 3987 adds.
                    if is_standard || IriStr::new(text(value)).is_ok() { found.at_most(Level::Should) } else { found }
                });
            }
            Note::Template => {
                check(&resources::TEMPLATE_SYNTAX, template::parse(text(value)).is_some(), "", "is not a URI template");
            }
            _ => {}
        }
    }
}

fn is_word(word: &str, inner: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    word.starts_with(is_alphanumeric)
        && word.ends_with(is_alphanumeric)
        && word.chars().all(|c| is_alphanumeric(c) || inner.contains(c))
}

pub(crate) fn is_prefix(prefix: &str) -> bool {
    prefix.split('.').all(|label| is_word(label, "-") && label.starts_with(char::is_alphabetic))
}

pub(crate) fn is_name(name: &str) -> bool {
    name.is_empty() || is_word(name, "-_.")
}

fn is_size(size: &str) -> bool {
    size == "any"
        || size.split_once(['x', 'X']).is_some_and(|(w, h)| w.parse::<u32>().is_ok() && h.parse::<u32>().is_ok())
}

/// Whether it is a day or a time that exists, in a form of ISO 8601 that begins with a calendar date.
pub(crate) fn is_timestamp(text: &str) -> bool {
    // The parser also takes what RFC 3339 and RFC 9557 add: a space or lower case, and the name of a zone.
    let is_iso = text.chars().all(|c| c.is_ascii_digit() || "T:.,+-Z".contains(c));
    is_iso && Pieces::parse(text).is_ok()
}

/// Decoders commonly allow line breaks and missing padding, so this does too.
pub(crate) fn is_base64(text: &str) -> bool {
    let config = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let engine = GeneralPurpose::new(&alphabet::STANDARD, config.with_decode_allow_trailing_bits(true));
    engine.decode(text.replace(['\r', '\n'], "")).is_ok()
}
