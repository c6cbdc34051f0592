//! Holds a message to its shape, and judges the fields that may occur anywhere in one.

use super::{
    caching, cancellation, jsonrpc::MESSAGE_VALID, lifecycle, meta, progress, prompts, resources, results,
    subscriptions, tasks, tools,
};
use crate::{
    Method,
    finding::{Breach, breach},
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

/// Characters of a listed item's name that a finding quotes.
const MAX_QUOTED_ITEM: usize = 60;
const STANDARD_SCHEMES: [&str; 4] = ["file:", "http:", "https:", "git:"];

pub static RULES: &[&Rule] =
    &[&META_PREFIX, &META_NAME, &EXTENSION_ID, &ICON_SCHEME, &ICON_SIZES, &TIMESTAMP, &MEDIA_BASE64];

/// Judges the params or the result of a message. `root` points at them.
pub(super) fn check(judge: &mut Judge, shape: &Shape, value: &Value, root: &str, method: Method) {
    judge.pass(&MESSAGE_VALID);
    shapes::walk(shape, value, judge.revision(), &Path::Root(root), &mut Inspector { judge, method, value });
}

/// Turns what the walk of a shape meets into verdicts.
struct Inspector<'a, 'b> {
    judge: &'a mut Judge<'b>,
    method: Method,
    value: &'a Value,
}

impl Inspector<'_, '_> {
    /// The name of the listed item that a pointer such as `/result/tools/3/title` leads into.
    fn item_at(&self, pointer: &str) -> Option<&str> {
        let kind = self.method.list()?;
        let index: usize = pointer.split('/').nth(3)?.parse().ok()?;
        self.value[kind.member()][index][kind.key()].as_str()
    }
}

impl Visitor for Inspector<'_, '_> {
    fn problem(&mut self, problem: Problem) {
        if let Flaw::OtherRevision(variant) = &problem.flaw {
            let text = format!("The server sent {variant:?} content");
            lifecycle::on_other_revision(self.judge, text, &problem.pointer);
            return;
        }

        let method = self.method.name();
        let item = self.item_at(&problem.pointer);
        let aside = item.map(|item| format!(" ({:?})", wire::clip(item, MAX_QUOTED_ITEM))).unwrap_or_default();
        let mut found = breach(format!("In `{method}`, {}{aside}.", problem.describe())).at(&problem.pointer);
        if let Some(item) = item {
            found = found.about(item);
        }

        match problem.requirement {
            Some(requirement) => self.judge.fail(rule_of(requirement), found),
            None => {
                // Without its indices, the pointer is the same for one flaw in many items.
                let field = problem.pointer.replace(char::is_numeric, "");
                self.judge.fail(&MESSAGE_VALID, found.facet(format!("{method}{field}")));
            }
        }
    }

    fn satisfied(&mut self, requirement: Requirement) {
        self.judge.pass(rule_of(requirement));
    }

    fn note(&mut self, note: Note, value: &Value, path: &Path) {
        let judge = &mut *self.judge;
        match note {
            Note::Meta => on_meta(judge, value, path),
            Note::Extensions => on_extensions(judge, value, path),
            Note::Icon => on_icon(judge, value, path),
            Note::Timestamp => on_timestamp(judge, value, path),
            Note::Media => on_media(judge, value, path, self.method),
            Note::Contents => on_contents(judge, value, path),
            Note::Embedded => on_embedded(judge, value, path, self.method),
            Note::Uri => on_uri(judge, value, path),
            Note::Template => on_template(judge, value, path),
        }
    }
}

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

/// A breach that quotes the value, and points at it.
fn bad_value(value: &Value, path: &Path, complaint: &str) -> Breach {
    breach(format!("{} {complaint}.", brief(value))).at(path.pointer())
}

/// A breach that quotes one member of the object, and points at it.
fn bad_member(object: &Value, path: &Path, key: &str, complaint: &str) -> Breach {
    breach(format!("{} {complaint}.", brief(&object[key]))).at(path.child(key))
}

/// A breach that quotes a key, and points at its member. For the empty key, it points at the object.
fn bad_key(path: &Path, key: &str, complaint: &str) -> Breach {
    let place = if key.is_empty() { path.pointer() } else { path.child(key) };
    breach(format!("{key:?} {complaint}.")).at(place)
}

pub static META_PREFIX: Rule = Rule {
    id: "meta/prefix-format",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::ServerThat("sends a prefixed `_meta` key"),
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
    need: Need::ServerThat("sends `_meta`"),
    summary: "The name in a `_meta` key starts and ends with a letter or digit, and holds only those, hyphens, \
              underscores and dots.",
    fix: "Rename the key.",
};

fn on_meta(judge: &mut Judge, object: &Value, path: &Path) {
    for (key, value) in wire::members(object) {
        meta::on_key(judge, key, value, path);
    }

    for (key, _) in wire::members(object) {
        let mut name = key.as_str();
        if let Some((prefix, rest)) = key.split_once('/') {
            judge.check(&META_PREFIX, is_prefix(prefix), || {
                bad_key(path, key, "has a prefix that `_meta` does not allow")
            });
            name = rest;
        }
        judge.check(&META_NAME, is_name(name), || bad_key(path, key, "is not a name that `_meta` allows"));
    }
}

/// Whether it may stand before the `/` of a `_meta` key.
pub(crate) fn is_prefix(prefix: &str) -> bool {
    prefix.split('.').all(|label| is_word(label, "-") && label.starts_with(char::is_alphabetic))
}

/// Whether it may end a `_meta` key.
pub(crate) fn is_name(name: &str) -> bool {
    name.is_empty() || is_word(name, "-_.")
}

/// Whether it is letters and digits, with these other characters allowed between its first and its last.
fn is_word(word: &str, inner: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    word.starts_with(is_alphanumeric)
        && word.ends_with(is_alphanumeric)
        && word.chars().all(|c| is_alphanumeric(c) || inner.contains(c))
}

pub static EXTENSION_ID: Rule = Rule {
    id: "extensions/id-format",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/versioning#extension-negotiation"),
    need: Need::ServerThat("advertises an extension"),
    summary: "An extension's identifier is a `_meta` key with a prefix.",
    fix: "Name it like `com.example/feature`.",
};

fn on_extensions(judge: &mut Judge, extensions: &Value, path: &Path) {
    for (id, _) in wire::members(extensions) {
        let is_valid = id.split_once('/').is_some_and(|(prefix, name)| is_prefix(prefix) && is_name(name));
        judge.check(&EXTENSION_ID, is_valid, || bad_key(path, id, "is not a prefixed identifier"));
    }
}

pub static ICON_SIZES: Rule = Rule {
    id: "icons/sizes-format",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#icons"),
    need: Need::ServerThat("has icons with sizes"),
    summary: "Each icon size reads like `48x48`, or is `any`.",
    fix: "Give one size in each string.",
};

pub static ICON_SCHEME: Rule = Rule {
    id: "icons/src-safe-scheme",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#icons"),
    need: Need::ServerThat("has icons"),
    summary: "An icon's source is an https or data URI, since clients refuse any other.",
    fix: "Serve the icon over https, or inline it.",
};

fn on_icon(judge: &mut Judge, icon: &Value, path: &Path) {
    if let Some(sizes) = icon["sizes"].as_array() {
        let are_valid = sizes.iter().all(|size| is_size(text(size)));
        judge.check(&ICON_SIZES, are_valid, || bad_member(icon, path, "sizes", "holds a malformed size"));
    }

    let Some(source) = icon["src"].as_str() else { return };
    let scheme = source.split(':').next().unwrap_or_default().to_ascii_lowercase();
    judge.check(&ICON_SCHEME, matches!(scheme.as_str(), "https" | "data"), || {
        let found = bad_member(icon, path, "src", "is not an https or data URI");
        // The page that has clients insist on https also allows an icon to be an http URL.
        if scheme == "http" { found.at_most(Level::Advice) } else { found }
    });
}

fn is_size(size: &str) -> bool {
    match size.split_once(['x', 'X']) {
        Some((width, height)) => width.parse::<u32>().is_ok() && height.parse::<u32>().is_ok(),
        None => size == "any",
    }
}

pub static TIMESTAMP: Rule = Rule {
    id: "content/last-modified-iso8601",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#annotations"),
    need: Need::ServerThat("annotates with `lastModified`"),
    summary: "`lastModified` is an ISO 8601 timestamp.",
    fix: "Format it like `2025-01-12T15:00:58Z`.",
};

fn on_timestamp(judge: &mut Judge, value: &Value, path: &Path) {
    judge.check(&TIMESTAMP, is_timestamp(text(value)), || bad_value(value, path, "is not an ISO 8601 timestamp"));
}

/// Whether it is a day or a time that exists, in a form of ISO 8601 that begins with a calendar date.
pub(crate) fn is_timestamp(text: &str) -> bool {
    // The parser also takes what RFC 3339 and RFC 9557 add: a space or lower case, and the name of a zone.
    let is_iso = text.chars().all(|c| c.is_ascii_digit() || "T:.,+-Z".contains(c));
    is_iso && Pieces::parse(text).is_ok()
}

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

/// An image, or audio.
fn on_media(judge: &mut Judge, block: &Value, path: &Path, method: Method) {
    let Some(data) = block["data"].as_str() else { return };
    let is_in_prompt = method == Method::GetPrompt;
    let rule = if !is_in_prompt {
        &MEDIA_BASE64
    } else if block["type"] == "audio" {
        &prompts::AUDIO_ENCODED
    } else {
        &prompts::IMAGE_ENCODED
    };
    judge.check(rule, is_base64(data), || bad_member(block, path, "data", "is not base64"));

    if is_in_prompt && let Some(media_type) = block["mimeType"].as_str() {
        let is_valid = media_type.split_once('/').is_some_and(|(kind, sub)| !kind.is_empty() && !sub.is_empty());
        judge.check(rule, is_valid, || bad_member(block, path, "mimeType", "is not a MIME type"));
    }
}

/// Decoders commonly allow line breaks and missing padding, so this does too.
pub(crate) fn is_base64(text: &str) -> bool {
    let config = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let engine = GeneralPurpose::new(&alphabet::STANDARD, config.with_decode_allow_trailing_bits(true));
    engine.decode(text.replace(['\r', '\n'], "")).is_ok()
}

/// The contents of a resource.
fn on_contents(judge: &mut Judge, contents: &Value, path: &Path) {
    resources::on_contents(judge, contents, path);

    if let Some(blob) = contents["blob"].as_str() {
        let found = || bad_member(contents, path, "blob", "is not base64");
        judge.check(&resources::BINARY_ENCODED, is_base64(blob), found);
    }
}

/// A resource that is embedded in other content.
fn on_embedded(judge: &mut Judge, block: &Value, path: &Path, method: Method) {
    if method == Method::GetPrompt {
        judge.check(&prompts::EMBEDDED_COMPLETE, block["resource"].get("mimeType").is_some(), || {
            bad_member(block, path, "resource", "is embedded with no `mimeType`")
        });
    } else if method == Method::CallTool {
        let is_offered = judge.offers(Capability::Resources) != Some(false);
        judge.check(&tools::EMBEDDED_IMPLIES_RESOURCES, is_offered, || {
            breach("A tool embeds a resource, but the server does not advertise resources.").at(path.pointer())
        });
    }
}

fn on_uri(judge: &mut Judge, value: &Value, path: &Path) {
    // A URI that the client sent is not the server's to answer for.
    let uri = text(value);
    if judge.provocation.subject == uri {
        return;
    }

    judge.check(&resources::URI_SYNTAX, UriStr::new(uri).is_ok(), || {
        let found = bad_value(value, path, "is not a URI");
        // The clause speaks of custom schemes. For the standard ones, only the schema's format asks it.
        let is_standard = STANDARD_SCHEMES.iter().any(|scheme| uri.starts_with(scheme));
        // Most parsers take characters outside ASCII, which RFC 3987 adds.
        let is_iri = IriStr::new(uri).is_ok();
        if is_standard || is_iri { found.at_most(Level::Should) } else { found }
    });
}

fn on_template(judge: &mut Judge, value: &Value, path: &Path) {
    let is_valid = template::parse(text(value)).is_some();
    judge.check(&resources::TEMPLATE_SYNTAX, is_valid, || bad_value(value, path, "is not a URI template"));
}
