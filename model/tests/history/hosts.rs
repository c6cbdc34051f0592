//! Each row of the table of hosts, with a server that is just beyond its limit and one that is just inside.

use crate::run::{FIRST, Run};
use mcproof_model::{
    Method, Revision,
    hosts::{DefinitionLimit, Effect, Host, Limit, NameLimit, ResultLimit, SchemaLimit, ServerLimit, TABLE},
    wire,
};
use serde_json::{Map, Value, json};

/// What a server does, in a session that opens, lists the tools and calls the first.
#[derive(Clone)]
struct Server {
    milliseconds_to_start: u64,
    instructions: String,
    list: Value,
    milliseconds_to_call: u64,
    result: Value,
}

impl Default for Server {
    fn default() -> Self {
        let (list, result) = (json!({"tools": [tool("a")]}), json!({"content": []}));
        Self { milliseconds_to_start: 0, instructions: String::new(), list, milliseconds_to_call: 0, result }
    }
}

impl Server {
    /// What the findings say that this host does.
    fn effects_in(&self, host: Host) -> Vec<Effect> {
        let mut run = Run::open(Revision::V2025_11_25);
        run.model.name_hosts(&[host]);

        let info = json!({"name": "a", "version": "1"});
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
        let id = run.send(FIRST, Method::Initialize, &hello);
        run.wait(self.milliseconds_to_start);
        let mut welcome = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info});
        welcome["instructions"] = self.instructions.as_str().into();
        run.receive(FIRST, wire::result(id, welcome));
        run.inform(Method::Initialized, json!({}));

        run.fetch(FIRST, Method::ListTools, &json!({}), self.list.clone());
        let id = run.send(FIRST, Method::CallTool, &json!({"name": self.list["tools"][0]["name"]}));
        run.wait(self.milliseconds_to_call);
        run.receive(FIRST, wire::result(id, self.result.clone()));

        run.model.ledger().findings().iter().filter_map(|finding| finding.hosts.get(&host).copied()).collect()
    }
}

#[test]
fn each_row_is_tripped_just_beyond_its_limit_and_not_just_inside() {
    let mut wrong = Vec::new();
    for row in TABLE {
        let [inside, beyond] = around(row.limit).map(|server| server.effects_in(row.host));

        // A host may already alter what it loses at a later limit.
        if !beyond.contains(&row.effect) || inside.iter().any(|effect| *effect <= row.effect) {
            wrong.push(format!("{row:?}: inside {inside:?}, beyond {beyond:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_mode_that_is_not_named_is_not_judged() {
    let mut run = Run::session();
    let open =
        json!({"name": "a", "inputSchema": {"type": "object", "properties": {"b": {"type": ["string", "null"]}}}});
    run.fetch(FIRST, Method::ListTools, &json!({}), json!({"tools": [open]}));

    assert!(run.model.ledger().findings().iter().all(|finding| finding.hosts.is_empty()));
}

/// The server inside the limit, and the one beyond it.
fn around(limit: Limit) -> [Server; 2] {
    let listing = |tool: Value| Server { list: json!({"tools": [tool]}), ..Server::default() };
    match limit {
        Limit::Name(limit) => names(limit).map(|name| listing(tool(&name))),
        Limit::Schema(limit) => schemas(limit).map(|schema| listing(with(tool("a"), "inputSchema", schema))),
        Limit::Definition(limit) => definitions(limit).map(listing),
        Limit::Server(limit) => servers(limit),
        Limit::Result(ResultLimit::CallSeconds(most)) => {
            [0, 1].map(|more| Server { milliseconds_to_call: most * 1000 + more, ..Server::default() })
        }
        Limit::Result(limit) => results(limit).map(|result| Server { result, ..Server::default() }),
    }
}

fn names(limit: NameLimit) -> [String; 2] {
    match limit {
        NameLimit::Length(most) => [most, most + 1].map(letters),
        NameLimit::Characters(signs) => [format!("a{signs}"), "a/".into()],
        NameLimit::FirstCharacter => ["_1".into(), "1_".into()],
        NameLimit::Taken(names) => [format!("{}s", names[0]), names[0].into()],
    }
}

fn schemas(limit: SchemaLimit) -> [Value; 2] {
    use SchemaLimit::*;

    let text = || json!({"type": "string"});
    let many = |number, schema: Value| object((0..number).map(|index| (format!("p{index}"), schema.clone())));
    let tuple = json!({"type": "array", "items": [text()]});
    let list = json!({"type": "array", "items": text()});

    match limit {
        AtRoot(keywords) => {
            let choice = |schema| with(schema, keywords[0], json!([taking(text())]));
            [taking(choice(text())), choice(taking(text()))]
        }
        NoRootType => [object([]), json!({"properties": {}})],
        NoProperties => [object([]), json!({"type": "object"})],
        ParameterName(most) => [most, most + 1].map(|length| object([(letters(length), text())])),
        Not202012 => {
            [with(taking(tuple.clone()), "$schema", json!("http://json-schema.org/draft-07/schema#")), taking(tuple)]
        }
        NotDraft7 => [json!(1), json!(true)].map(|bound| taking(json!({"type": "number", "exclusiveMinimum": bound}))),
        OldKeywords => [list, tuple].map(taking),
        DanglingReference => {
            let referring = taking(json!({"$ref": "#/$defs/b"}));
            [with(referring.clone(), "$defs", json!({"b": text()})), referring]
        }
        NoItems { is_thorough: true } => [list, json!({"type": ["array"]})].map(taking),
        NoItems { is_thorough: false } => [json!({"type": ["array"]}), json!({"type": "array"})].map(taking),
        BooleanSchema => [text(), json!(true)].map(taking),
        NoType => [json!({"enum": ["b"]}), json!({"description": "b"})].map(taking),
        Bytes(most) => {
            let described = |length| with(object([]), "description", letters(length).into());
            let room = most - described(0).to_string().len();
            [room, room + 1].map(described)
        }
        Keyword(keywords) => {
            let value = if keywords[0] == "$ref" { json!("#") } else { json!([text()]) };
            [object([(keywords[0].into(), text())]), taking(with(text(), keywords[0], value))]
        }
        TypeList => [text(), json!({"type": ["string", "null"]})].map(taking),
        OddEnum => ["b", ""].map(|value| taking(json!({"type": "string", "enum": [value]}))),
        OpenObject => [taking(text()), with(taking(text()), "required", json!([]))],
        Format(formats) => [formats[0], "uri"].map(|format| taking(with(text(), "format", format.into()))),
        Properties(most) => [most, most + 1].map(|number| many(number, text())),
        Depth(most) => [most, most + 1].map(|levels| (0..levels).fold(text(), |inner, _| taking(inner))),
        EnumValues(most) => [most, most + 1].map(|number| taking(json!({"enum": Vec::from_iter(0..number)}))),
        OptionalParameters(most) => [most, most + 1].map(|number| with(many(number, text()), "required", json!([]))),
        Unions(most) => [most, most + 1].map(|number| many(number, json!({"type": ["string", "null"]}))),
    }
}

fn definitions(limit: DefinitionLimit) -> [Value; 2] {
    let described = |length| with(tool("a"), "description", letters(length).into());
    match limit {
        DefinitionLimit::DescriptionLength(most) => [most, most + 1].map(described),
        DefinitionLimit::EmptyDescription => [1, 0].map(described),
        DefinitionLimit::NoInputSchema => [tool("a"), json!({"name": "a"})],
        DefinitionLimit::Unparsable => [tool("a"), with(tool("a"), "description", Value::Null)],
    }
}

fn servers(limit: ServerLimit) -> [Server; 2] {
    let listing = |list| Server { list, ..Server::default() };
    let of_names = |names: Vec<String>| listing(json!({"tools": Vec::from_iter(names.iter().map(|name| tool(name)))}));

    match limit {
        ServerLimit::Tools(most) => {
            [most, most + 1].map(|number| of_names((0..number).map(|index| format!("t{index}")).collect()))
        }
        ServerLimit::SecondPage => [Server::default(), listing(json!({"tools": [tool("a")], "nextCursor": "2"}))],
        ServerLimit::NamesCollide => ["a-b", "a.b"].map(|other| of_names(vec!["a_b".into(), other.into()])),
        ServerLimit::InstructionsLength(most) => {
            [most, most + 1].map(|length| Server { instructions: letters(length), ..Server::default() })
        }
        ServerLimit::StartupSeconds(most) => {
            [0, 1].map(|more| Server { milliseconds_to_start: most * 1000 + more, ..Server::default() })
        }
    }
}

fn results(limit: ResultLimit) -> [Value; 2] {
    let text = |length| json!({"content": [{"type": "text", "text": letters(length)}]});
    let image =
        |kind: &str, data| json!({"content": [{"type": "image", "mimeType": format!("image/{kind}"), "data": data}]});
    let structured = |result| with(result, "structuredContent", json!({"b": 1}));

    match limit {
        ResultLimit::TextLength(most) => [most, most + 1].map(text),
        ResultLimit::HiddenContent { with_images: false } => [200, 201].map(text).map(structured),
        ResultLimit::HiddenContent { with_images: true } => [image("png", "AAAA"), structured(image("png", "AAAA"))],
        ResultLimit::OnlyStructured => [text(1), json!({"content": []})].map(structured),
        ResultLimit::OddMedia => ["png", "svg+xml"].map(|kind| image(kind, "AAAA")),
        ResultLimit::ImageType(kinds) => [kinds[0], "bmp"].map(|kind| image(kind, "AAAA")),
        ResultLimit::DataUrl => ["AAAA", "data:image/png;base64,AAAA"].map(|data| image("png", data)),
        ResultLimit::CallSeconds(_) => unreachable!("it is not in the result"),
    }
}

fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": object([])})
}

/// The schema of an object that has just these members.
fn object(members: impl IntoIterator<Item = (String, Value)>) -> Value {
    let properties = Map::from_iter(members);
    let required: Vec<_> = properties.keys().cloned().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn taking(parameter: Value) -> Value {
    object([("p".into(), parameter)])
}

fn with(mut object: Value, name: &str, value: Value) -> Value {
    object[name] = value;
    object
}

fn letters(length: usize) -> String {
    "a".repeat(length)
}
