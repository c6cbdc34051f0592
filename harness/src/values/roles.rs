//! Guesses what a server may do with a parameter. Its name, format, default and description each suggest roles, and a
//! value has to be safe in all of them.

pub use super::vocabulary::Role;
use super::vocabulary::{VOCABULARIES, Vocabulary, is_listed, is_path_word};
use mcproof_model::{naming::words, wire};
use serde_json::Value;

/// A parameter with one of these names says nothing itself. It takes the roles of its tool, or of the object it is in.
const VAGUE_NAMES: &str = "id ids name names target targets value input arg argument";
/// A parameter whose name ends in one of these is not a path, even if it is "the text to write to the file".
const CONTENT_NAMES: &str = "id ids uid text content contents body title message description comment label tag tags \
    note data query pattern format type kind mode encoding language currency branch sheet table column";
/// A description that opens with only these words has yet to say what the parameter is: "The name of the folder".
const VAGUE_OPENINGS: &str = "the a optional where location place target destination";
/// The first of these words ends the opening of a description, which is the part that says what the parameter is.
const PREPOSITIONS: &str = "of to for in into from on at by with that which when if";
/// These phrases are read as the one word `pid`.
const PID_PHRASES: [&str; 6] =
    ["process id", "processid", "process identifier", "process number", "process group", "thread id"];
/// Only this many words of a description are read.
const MAX_WORDS: usize = 40;

const PATH_ROLES: &[Role] = &[Role::File, Role::Folder];

/// A set of [`Role`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    /// One bit for each role.
    bits: u16,
    /// The parameter is clearly a path. `output_format` and `file_type` only have a word for one in their names.
    is_surely_path: bool,
}

impl Roles {
    /// The roles of a parameter. `owner` is the name of the tool or of the object that the parameter belongs to.
    pub fn of_parameter(name: &str, schema: &Value, owner: &str) -> Self {
        let mut roles = Self::of_name(name).union(of_format(wire::text(&schema["format"])));

        for keyword in ["title", "description"] {
            roles = roles.union(of_description(name, wire::text(&schema[keyword])));
        }
        if is_path(wire::text(&schema["default"])) {
            roles = roles.union(Self::of_name("path"));
        }
        if is_listed(&name.to_lowercase(), VAGUE_NAMES) {
            roles = roles.union(of_owner(name, owner));
        }
        roles
    }

    /// The roles that a name alone suggests.
    pub fn of_name(name: &str) -> Self {
        let words = words_of(name);
        let mut roles = Self::suggested_by(&words, Vocabulary::matches_in_name);

        let Some(noun) = main_noun(&words) else { return roles };
        roles.is_surely_path = is_path_word(noun) || is_listed(noun, "destination dest dst root");

        // `source` alone may be a path, but `source_timezone` and `output_format` are not.
        let is_time_zone = Self::suggested_by(&[noun], Vocabulary::matches_in_name).has(Role::Zone);
        let is_something_else = is_time_zone || is_listed(noun, CONTENT_NAMES);
        if is_something_else && !words.iter().any(|word| is_path_word(word)) {
            return roles.without(PATH_ROLES);
        }
        roles
    }

    fn suggested_by(words: &[impl AsRef<str>], matches: fn(&Vocabulary, &str) -> bool) -> Self {
        let mut roles = Self::default();
        for vocabulary in &VOCABULARIES {
            if words.iter().any(|word| matches(vocabulary, word.as_ref())) {
                roles.add(vocabulary.role);
            }
        }
        roles
    }

    /// The roles that remain for a value of an `enum`. Such a value is a word and not an address, whatever the
    /// parameter is called.
    pub fn for_fixed_choice(self) -> Self {
        let roles = self.without(&[Role::Url, Role::Host, Role::Query]);
        if self.is_surely_path { roles } else { roles.without(PATH_ROLES) }
    }

    pub fn has(self, role: Role) -> bool {
        self.bits & bit(role) != 0
    }

    /// Whether the parameter has no role at all.
    pub fn is_plain(self) -> bool {
        self.bits == 0
    }

    pub fn may_be_path(self) -> bool {
        self.has(Role::File) || self.has(Role::Folder)
    }

    pub fn is_surely_path(self) -> bool {
        self.is_surely_path
    }

    fn add(&mut self, role: Role) {
        self.bits |= bit(role);
    }

    fn union(self, other: Self) -> Self {
        Self { bits: self.bits | other.bits, is_surely_path: self.is_surely_path || other.is_surely_path }
    }

    fn without(mut self, roles: &[Role]) -> Self {
        for role in roles {
            self.bits &= !bit(*role);
        }
        self
    }
}

fn bit(role: Role) -> u16 {
    1 << role as u16
}

fn of_format(format: &str) -> Roles {
    match format {
        "iri" | "iri-reference" => Roles::of_name("url"),
        "ipv4" | "ipv6" => Roles::of_name("host"),
        // These only say how the value is written. For a duration that is ISO 8601, and not a number.
        "binary" | "bytes" | "duration" => Roles::default(),
        _ => Roles::of_name(format),
    }
}

/// The roles that the description of the parameter `name` suggests.
fn of_description(name: &str, description: &str) -> Roles {
    let sentence = words_of(first_sentence(description));
    let mut roles = of_sentence(name, &sentence);

    // A unit of time may be mentioned anywhere in the description.
    if of_prose(&words_of(description)).has(Role::Time) {
        roles.add(Role::Time);
    }

    let mentions_process = sentence.iter().any(|word| word == "pid" || word == "process");
    if mentions_process && words(name).any(|word| word == "id") {
        roles.add(Role::Target);
    }

    if sentence.windows(2).any(|pair| pair == ["number", "of"] || pair == ["how", "many"]) {
        roles.add(Role::Amount);
    }
    roles
}

/// The roles that the first sentence of a description suggests.
fn of_sentence(name: &str, sentence: &[String]) -> Roles {
    let opening = sentence.split(|word| is_listed(word, PREPOSITIONS)).next().unwrap_or_default();
    let is_vague = main_noun(opening).is_none_or(|noun| is_listed(noun, VAGUE_OPENINGS));

    let is_content = words(name).last().is_some_and(|last| is_listed(&last, CONTENT_NAMES));
    if is_content {
        return of_prose(opening);
    }

    // In "the sheet name in the file", the file is only where the thing is.
    let mut rest = sentence[opening.len()..].to_vec();
    if !is_vague && !sentence.iter().any(|word| word == "this") {
        rest.retain(|word| !is_listed(word, "file"));
    }
    let mut roles = of_prose(opening).union(of_prose(&rest));

    let says_where_to_save = is_vague && sentence.iter().any(|word| is_listed(word, "save saved write written"));
    if says_where_to_save {
        roles.add(Role::File);
    }

    roles.is_surely_path = roles.may_be_path() && (is_vague || main_noun(opening).is_some_and(is_path_word));
    roles
}

fn of_prose(words: &[String]) -> Roles {
    Roles::suggested_by(words, Vocabulary::matches_in_prose)
}

/// The roles that a parameter with a vague name takes from its tool. The `id` of `kill_process` is a process id, and
/// the `name` of `delete_file` is a path.
fn of_owner(name: &str, owner: &str) -> Roles {
    let words = words_of(owner);
    let is_id = name.to_lowercase().starts_with("id");

    let mut roles = if is_id { Roles::default() } else { of_prose(&words) };
    if words.iter().any(|word| is_listed(word, "process processes proc pid kill signal")) {
        roles.add(Role::Target);
    }
    roles
}

fn first_sentence(description: &str) -> &str {
    let first_line = description.split(['\n', ';', '。']).next().unwrap_or_default();
    first_line.split(". ").next().unwrap_or_default()
}

/// The word that says what a thing is. That is the last word, but in `file_name` it is `file`.
fn main_noun(words: &[String]) -> Option<&str> {
    words.iter().map(String::as_str).rfind(|word| !is_listed(word, "name list"))
}

/// The first words of a name or a description, in lower case.
fn words_of(text: &str) -> Vec<String> {
    let mut text = words(text).take(MAX_WORDS).collect::<Vec<_>>().join(" ");
    for phrase in PID_PHRASES {
        text = text.replace(phrase, "pid");
    }
    text.split_whitespace().map(String::from).collect()
}

/// Whether a text can only be a path: `.`, `./out`, `/var/data`, `~/notes`.
fn is_path(text: &str) -> bool {
    match text {
        "." => true,
        "/" => false,
        _ => ["./", "../", "~/", "/", ".\\"].iter().any(|start| text.starts_with(start)),
    }
}

#[cfg(test)]
mod tests {
    use super::{Role::*, *};
    use serde_json::json;

    fn roles(name: &str, schema: Value, owner: &str) -> Vec<Role> {
        let roles = Roles::of_parameter(name, &schema, owner);
        VOCABULARIES.iter().map(|known| known.role).filter(|role| roles.has(*role)).collect()
    }

    #[test]
    fn a_name_has_the_roles_of_all_its_words_glued_or_not() {
        let cases: [(&str, &[Role]); 11] = [
            ("server_pid", &[Host, Target]),
            ("file_count", &[File, Amount]),
            ("workdir", &[Folder]),
            ("outfiles", &[File]),
            ("ppid", &[Target]),
            ("timeoutms", &[Time]),
            ("parentProcessId", &[Target]),
            ("source_timezone", &[Zone]),
            ("profile", &[]),
            ("report", &[]),
            ("account", &[]),
        ];
        for (name, expected) in cases {
            assert_eq!(roles(name, json!({}), ""), expected, "{name}");
        }
    }

    #[test]
    fn the_format_the_default_the_description_and_the_tool_add_theirs() {
        assert_eq!(roles("where", json!({"format": "directory-path"}), ""), [File, Folder]);
        assert_eq!(roles("base", json!({"default": "./build"}), ""), [File]);
        assert_eq!(roles("what", json!({"description": "Name of the folder to empty"}), ""), [Folder]);
        assert_eq!(roles("to", json!({"description": "Where to save the report"}), ""), [File]);
        assert_eq!(roles("id", json!({"description": "The id of the process"}), ""), [Target]);
        assert_eq!(roles("t", json!({"description": "How long. In seconds."}), ""), [Time]);
        assert_eq!(roles("id", json!({}), "kill_process"), [Target]);
        assert_eq!(roles("name", json!({}), "delete_file"), [File]);
    }

    #[test]
    fn what_goes_into_a_file_is_no_path() {
        assert_eq!(roles("content", json!({"description": "Text to write to the file"}), "write_file"), []);
        assert_eq!(roles("id", json!({"description": "The id of the file"}), "get_file"), []);
        assert_eq!(roles("tab", json!({"description": "Sheet name in the file"}), ""), []);
    }
}
