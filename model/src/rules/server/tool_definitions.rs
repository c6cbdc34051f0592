//! A tool as it is listed: its name and its schemas. [`super::tools::RULES`] lists these rules.

use super::{dialects, limits, mirrored};
use crate::{finding::breach, protocol::Entry, rule::prelude::*, rules::Judge, schema::Schema, wire};

const MAX_NAME_LENGTH: usize = 128;

pub static INPUT_SCHEMA_VALID: Rule = Rule {
    id: "tools/input-schema-valid",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2024_11_05, V2025_06_18)), (Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Offer(Capability::Tools),
    summary: "`inputSchema` is valid JSON Schema, in 2020-12 unless `$schema` names another dialect. Hosts refuse the \
              tool, or the whole server, otherwise.",
    fix: "Correct the marked keyword, or declare the dialect that it is written in.",
};

pub static OUTPUT_SCHEMA_VALID: Rule = Rule {
    id: "jsonschema/valid-in-dialect",
    side: Side::Server,
    levels: &[(Level::Advice, Span::only(V2025_06_18)), (Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#schema-validation"),
    need: Need::ServerThat("has a tool with an outputSchema"),
    summary: "`outputSchema` is valid JSON Schema in its dialect.",
    fix: "Correct the marked keyword, or declare the dialect that it is written in.",
};

/// `place` gives the pointer to the tool in its message.
pub(super) fn on_listed(judge: &mut Judge, tool: &Entry, place: &dyn Fn() -> String) {
    check_name(judge, tool.key, place);

    let schemas = [
        ("inputSchema", tool.input_schema, &INPUT_SCHEMA_VALID),
        ("outputSchema", tool.output_schema, &OUTPUT_SCHEMA_VALID),
    ];
    for (member, digest, rule) in schemas {
        let Some(digest) = digest else { continue };

        // A page with very many schemas may have pushed its first ones out of the store.
        let schema = match judge.schemas.get(digest) {
            Some(schema) => schema.clone(),
            None => judge.schemas.keep(&tool.json[member], judge.connection.revision()).1,
        };
        let place = || format!("{}/{member}", place());

        dialects::on_listed(judge, tool.key, &schema, || place() + "/$schema");
        check_schema(judge, rule, tool.key, member, &schema, &place);
    }

    if judge.is_modern() {
        mirrored::on_listed(judge, tool.key, &tool.json["inputSchema"], place);
    }
}

pub static NAME_LENGTH: Rule = Rule {
    id: "tools/name-length",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool-names"),
    need: Need::Offer(Capability::Tools),
    summary: "A tool's name has 1 to 128 characters.",
    fix: "Shorten the name, and put the rest in `title`.",
};

pub static NAME_CHARACTERS: Rule = Rule {
    id: "tools/name-characters",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool-names"),
    need: Need::Offer(Capability::Tools),
    summary: "A tool's name holds only ASCII letters, digits, `_`, `-` and `.`. Model APIs refuse other names.",
    fix: "Rename it, and put the readable name in `title`.",
};

fn check_name(judge: &mut Judge, name: &str, place: &dyn Fn() -> String) {
    let found = |complaint: &str| {
        breach(format!("The tool name {:?} {complaint}.", wire::clip(name, 60))).at(place() + "/name").about(name)
    };

    let length = name.chars().count();
    judge.check(&NAME_LENGTH, (1..=MAX_NAME_LENGTH).contains(&length), || found("is empty or too long"));

    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    judge.check(&NAME_CHARACTERS, is_plain, || found("holds special characters"));
}

/// `member` is the name under which the tool has the schema, and `place` gives the pointer to it.
fn check_schema(
    judge: &mut Judge,
    rule: &'static Rule,
    tool: &str,
    member: &str,
    schema: &Schema,
    place: &dyn Fn() -> String,
) {
    let says = |complaint: &str| format!("The {member} of {tool:?} {complaint}.");

    if let Some(defect) = schema.defect() {
        // The shape of the message asks for `"type": "object"` here, and has reported that.
        if member == "inputSchema" && defect.pointer == "/type" {
            judge.doubt(rule, says("has a wrong `type`, which `schema/message-valid` reports"));
        } else {
            let found = breach(says(&format!("is not valid JSON Schema: {}", defect.message)));
            judge.fail(rule, found.at(place() + &defect.pointer).about(tool));
        }
    } else if let Some(excess) = schema.excess() {
        judge.doubt(rule, says(excess));
        limits::exceed(judge, "schema", breach(says(excess)).at(place()).about(tool));
    } else if schema.has_known_dialect() {
        judge.pass(rule);
    } else {
        judge.doubt(rule, says("is in a dialect that is not known"));
    }

    if schema.is_multiplying() {
        let text = format!("The references in the {member} of {tool:?} multiply when they are written out.");
        limits::exceed(judge, "references", breach(text).at(place()).about(tool));
    }
}
