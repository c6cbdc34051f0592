//! What a tool seems to do, going by its definition. This only chooses what to try, and what to compare.

use crate::{
    complaints::mentions,
    naming::{is_about, is_among, says, words},
    wire,
};
use serde_json::Value;

const CREATES: &str = "create add new insert make register start init open post submit schedule book record log \
    enroll enrol import upload 创建 新建 添加";
/// These create a thing or replace it, as the case may be.
const STORES: &str = "write save put set store upsert remember 写入 保存";
const UPDATES: &str = "update edit patch modify change rename amend revise correct 修改 更新";
const OTHER_CHANGES: &str = "append move copy duplicate clone assign mark tag";
const READS: &str = "get list search find describe show read view lookup look retrieve fetch browse query load recall \
    inspect 获取 查看 搜索 读取 列出";
const ENDS: &str = "close stop cancel clear reset archive complete finish return";
const DELETES: &str = "delete remove purge destroy erase drop forget discard withdraw unregister del rm 删除";
/// These verbs are nouns as often, as in `book_get` and `log_search`.
const NOUNS_TOO: &str = "book record log post schedule tag mark store return open";

/// The name of an id ends in one of these.
const IDS: &str = "id ids uuid uuids guid handle";
/// The name of a value that picks a thing, and that the caller may be free to choose, ends in one of these.
const KEYS: &str = "name names key keys slug slugs number no code ref path paths";
/// Words of a name that say nothing of the kind of thing.
const FILLERS: &str = "by to for of up in from with all my one the a an details detail info";

/// Words for what is made from a thing, or kept when it is gone.
const DERIVATIVES: &str = "preview summary render export html markdown diff version revision trash archive audit \
    snippet title slug";

/// Words by which a tool says that its results are not all that there is, in a fixed order.
const SELECTIONS: [&str; 13] = [
    "rank",
    "relevan",
    "random",
    "sampl",
    "similar",
    "semantic",
    "recommend",
    "suggest",
    "popular",
    "shuffl",
    "top ",
    "most recent",
    "latest",
];

const CURSORS: &str = "cursor token after continuation";
const OFFSETS: &str = "offset skip";
const LIMITS: &str = "limit size per max count first take";

/// In this order of calls, each tool finds something to work on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Creates,
    Changes,
    Reads,
    /// It closes or empties something.
    Ends,
    Deletes,
}

#[derive(Debug)]
pub struct Tool {
    pub name: String,
    pub purpose: Purpose,
    /// The word of its name that says what it does. Empty if there is no known one.
    pub verb: String,
    /// The other words of its name, in the singular.
    pub nouns: Vec<String>,
    pub paging: Paging,
    pub claims_read_only: bool,
    pub claims_idempotent: bool,
    /// It has `destructiveHint: false`.
    pub claims_harmless: bool,
    fields: Vec<String>,
    required: Vec<String>,
    /// Its name and description, in lower case.
    prose: String,
    /// The names and descriptions of its parameters, in lower case.
    parameter_prose: String,
}

/// The parameters by which a tool gives its results a page at a time.
#[derive(Debug, Default)]
pub struct Paging {
    pub position: Option<(String, Position)>,
    pub limit: Option<String>,
    pub default_limit: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Cursor,
    Offset,
    /// The number of a page.
    Page,
}

impl Tool {
    pub fn of(definition: &Value) -> Self {
        let (name, hints) = (wire::text(&definition["name"]), &definition["annotations"]);
        let schema = &definition["inputSchema"];
        let description = wire::text(&definition["description"]);
        let parameters = || wire::members(&schema["properties"]);

        let verb = verb_of(name, description);
        let described = parameters().map(|(name, schema)| format!("{name} {} ", wire::text(&schema["description"])));
        Self {
            name: name.into(),
            purpose: purpose_of(&verb, name, hints),
            nouns: nouns(name).into_iter().filter(|noun| *noun != verb || nouns(name).len() > 1).collect(),
            verb,
            paging: Paging::of(schema),
            claims_read_only: hints["readOnlyHint"] == true,
            claims_idempotent: hints["idempotentHint"] == true,
            claims_harmless: hints["destructiveHint"] == false,
            fields: fields_in(schema),
            required: wire::items(&schema["required"]).iter().map(|name| wire::text(name).to_owned()).collect(),
            prose: format!("{name} {description}").to_lowercase(),
            parameter_prose: described.collect::<String>().to_lowercase(),
        }
    }

    /// A read of this resource, as if it were a call.
    pub(super) fn for_resource(uri: &str) -> Self {
        let scheme = uri.split(':').next().unwrap_or_default();
        Self {
            name: uri.into(),
            purpose: Purpose::Reads,
            verb: "read".into(),
            nouns: nouns(scheme),
            paging: Paging::default(),
            claims_read_only: false,
            claims_idempotent: false,
            claims_harmless: false,
            fields: Vec::new(),
            required: vec!["uri".into()],
            prose: uri.to_lowercase(),
            parameter_prose: String::new(),
        }
    }

    pub fn reads(&self) -> bool {
        self.purpose == Purpose::Reads
    }

    /// Whether it creates the thing that it is given, or else replaces it.
    pub fn stores(&self) -> bool {
        !self.reads() && is_among(&self.verb, STORES)
    }

    /// Whether it changes some fields of a thing.
    pub fn updates(&self) -> bool {
        !self.reads() && is_among(&self.verb, UPDATES)
    }

    /// Whether its arguments have a member of this name, at any depth.
    pub fn takes(&self, field: &str) -> bool {
        self.fields.iter().any(|known| known == field)
    }

    /// Whether one of its nouns is for one of these kinds of thing.
    pub fn is_akin_to<'a>(&self, kind: impl IntoIterator<Item = &'a String>) -> bool {
        kind.into_iter().any(|known| self.nouns.iter().any(|noun| are_akin(noun, known)))
    }

    /// Whether it is named for that kind of thing itself. `get_note` and `note_card` are, and `note_history`,
    /// `get_note_tags` and `remove_note_tag` are not.
    pub fn is_named_for(&self, kind: &[&String]) -> bool {
        let is_other = |noun: &&String| *noun != "list" && !kind.iter().any(|known| are_akin(noun, known));

        match self.nouns.iter().filter(is_other).collect::<Vec<_>>()[..] {
            [] => true,
            [other] if self.reads() && self.nouns.len() > 1 => {
                !is_among(other, DERIVATIVES) && !is_about(&self.name) && says(&self.name, other)
            }
            _ => false,
        }
    }

    pub fn requires(&self, parameter: &str) -> bool {
        self.required.iter().any(|known| known == parameter)
    }

    /// Whether its name or description has one of these phrases, which are in lower case.
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.prose.contains(phrase))
    }

    /// The same, with the names and descriptions of its parameters.
    pub fn mentions_anywhere(&self, phrases: &[&str]) -> bool {
        self.mentions(phrases) || mentions(&self.parameter_prose, phrases)
    }

    /// Whether it says that it ranks or samples its results.
    pub fn selects(&self) -> bool {
        self.mentions(&SELECTIONS)
    }
}

/// The names under every `properties` in a schema.
fn fields_in(schema: &Value) -> Vec<String> {
    let own = wire::members(&schema["properties"]).map(|(name, _)| name.clone());
    let inner = wire::members(schema).map(|(_, member)| member).chain(wire::items(schema));
    own.chain(inner.flat_map(fields_in)).collect()
}

/// The first known verb of the name. A name with none takes that with which its description begins.
fn verb_of(name: &str, description: &str) -> String {
    let opening = words(description).next().map(|word| word.strip_suffix('s').unwrap_or(&word).to_owned());
    // A description that begins with "Return" is about the result.
    let opening = opening.filter(|word| word != "return");

    // `cancel_membership` may well erase the member.
    if let Some(opening) = opening.clone().filter(|word| is_among(word, DELETES) && says(name, ENDS)) {
        return opening;
    }

    let leading = words(name).next().filter(|word| is_verb(word));
    words(name)
        .find(|word| is_plain_verb(word))
        .or(opening.filter(|word| is_verb(word)))
        .or(leading)
        .unwrap_or_default()
}

fn is_plain_verb(word: &str) -> bool {
    is_verb(word) && !is_among(word, NOUNS_TOO)
}

fn is_verb(word: &str) -> bool {
    [CREATES, STORES, UPDATES, OTHER_CHANGES, READS, ENDS, DELETES].iter().any(|verbs| is_among(word, verbs))
}

fn purpose_of(verb: &str, name: &str, hints: &Value) -> Purpose {
    let does_more = says(name, "or and");

    if is_among(verb, DELETES) {
        Purpose::Deletes
    } else if hints["readOnlyHint"] == true || is_among(verb, READS) && !does_more {
        Purpose::Reads
    } else if is_among(verb, ENDS) {
        Purpose::Ends
    } else if is_among(verb, CREATES) {
        Purpose::Creates
    } else {
        Purpose::Changes
    }
}

/// The words of a name that say which kind of thing it is about, in the singular: `delete_notes_by_id` has `note`.
pub fn nouns(name: &str) -> Vec<String> {
    let mut nouns: Vec<_> = words(name).collect();

    // In `list_id` and `get_shopping_list`, the word `list` is no verb.
    let is_id_of_kind = nouns.len() == 2 && is_id_name(name);
    if let Some(verb) = nouns.iter().position(|word| is_plain_verb(word)).filter(|_| !is_id_of_kind) {
        nouns.remove(verb);
    }
    nouns.retain(|word| ![IDS, KEYS, FILLERS].iter().any(|list| is_among(word, list)));

    let singular = |word: String| match word.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => word.strip_suffix('s').unwrap_or(&word).to_owned(),
    };
    nouns.into_iter().map(singular).collect()
}

/// Whether two nouns are for one kind of thing, as `member` and `membership` are.
pub fn are_akin(one: &str, other: &str) -> bool {
    let is_derived =
        |long: &str, short: &str| long.strip_prefix(short).is_some_and(|rest| is_among(rest, "ship ing ment e"));
    one == other || is_derived(one, other) || is_derived(other, one)
}

pub fn is_id_name(name: &str) -> bool {
    words(name).last().is_some_and(|last| is_among(&last, IDS))
}

pub fn is_key_name(name: &str) -> bool {
    words(name).last().is_some_and(|last| is_among(&last, KEYS))
}

impl Paging {
    fn of(schema: &Value) -> Self {
        let mut paging = Self::default();

        for (name, parameter) in wire::members(&schema["properties"]) {
            let is_last = |list| words(name).last().is_some_and(|last| is_among(&last, list));
            let is_alone = words(name).count() == 1;

            if says(name, LIMITS) && (is_alone || says(name, "page results items limit")) {
                paging.limit = Some(name.clone());
                paging.default_limit = parameter["default"].as_u64();
            } else if is_last(CURSORS) && (is_alone && name != "token" || says(name, "cursor page next continuation")) {
                paging.position = Some((name.clone(), Position::Cursor));
            } else if is_last(OFFSETS) {
                paging.position = Some((name.clone(), Position::Offset));
            } else if says(name, "page") && (is_alone || is_last("number num no index")) {
                paging.position = Some((name.clone(), Position::Page));
            }
        }
        paging
    }

    /// Whether the parameter says only which part of the results to give.
    pub fn has(&self, parameter: &str) -> bool {
        self.limit.as_deref() == Some(parameter) || self.position.as_ref().is_some_and(|(name, _)| name == parameter)
    }
}
