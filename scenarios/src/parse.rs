//! Reads a scenario, and says where it is wrong and what would be right.

use crate::{
    Error, FORMAT, Key, Pick, Requirement, Scenario, Step, Verb,
    grammar::Kind,
    tree::{self, Content, Node},
    variables,
};
use mcproof_model::{LogLevel, Method, Revision, wire};
use serde_json::Value;
use std::{collections::BTreeSet, time::Duration};

/// The largest scenario file.
pub const MAX_BYTES: usize = 8 << 20;
const MAX_WAIT: Duration = Duration::from_secs(400 * 24 * 3600);

pub fn parse(source: &str) -> Result<Scenario, Error> {
    let root = tree::read(source)?;
    let Content::Map(members) = &root.content else {
        return Err(root
            .error("a scenario is a map with `name` and `steps`")
            .help("begin with `name: …`, then `steps:` and a list"));
    };
    let mut scenario = Scenario::default();
    if let Some((_, format)) =
        members.iter().find(|(key, format)| key.text() == Some("format") && format.value() != FORMAT)
    {
        return Err(format
            .error(format!("this mcproof reads scenarios of format {FORMAT}"))
            .help("a later format needs a later mcproof"));
    }
    for (key, node) in members {
        match key.key().as_str() {
            "format" | "about" => {}
            "name" => scenario.name = node.key(),
            "revision" => {
                let unknown =
                    || node.error("there is no such revision").choose(&node.key(), Revision::ALL.map(Revision::date));
                scenario.revision = Some(Revision::of(&node.key()).ok_or_else(unknown)?);
            }
            "requires" => scenario.requires = requirements(node)?,
            "steps" => scenario.steps = Scope::default().steps(node)?,
            other => {
                let keys = ["name", "about", "format", "revision", "requires", "steps"];
                return Err(key.error(format!("a scenario has no `{other}`")).choose(other, keys));
            }
        }
    }
    if scenario.steps.is_empty() {
        return Err(root.error("the scenario has no steps").help("add `steps:` with a list, such as `- ping`"));
    }
    Ok(scenario)
}

fn requirements(node: &Node) -> Result<Vec<Requirement>, Error> {
    let one = |item: &Node| {
        let word = item.key();
        word.parse()
            .map_err(|()| item.error(format!("`{word}` is not a requirement")).choose(&word, Requirement::words()))
    };
    node.items().iter().map(one).collect()
}

/// The names that earlier steps have given.
#[derive(Default)]
struct Scope {
    variables: BTreeSet<String>,
    connections: BTreeSet<String>,
    requests: BTreeSet<String>,
}

impl Scope {
    fn steps(&mut self, node: &Node) -> Result<Vec<Step>, Error> {
        match &node.content {
            Content::List(items) => items.iter().map(|item| self.step(item)).collect(),
            _ => Err(node.error("this has to be a list of steps").help("begin each step with `- `")),
        }
    }

    fn step(&mut self, node: &Node) -> Result<Step, Error> {
        let members: Vec<(&Node, Option<&Node>)> = match &node.content {
            Content::Map(members) if !members.is_empty() => {
                members.iter().map(|(key, value)| (key, Some(value))).collect()
            }
            _ => vec![(node, None)],
        };
        let mut verbs = members.iter().filter_map(|&(key, value)| Some((Verb::of(key.text()?)?, key, value)));
        let Some((verb, verb_node, subject)) = verbs.next() else {
            let key =
                members.iter().map(|(key, _)| *key).find(|key| Key::of(&key.key()).is_none()).unwrap_or(members[0].0);
            return Err(unknown_verb(key));
        };
        if let Some((second, key, _)) = verbs.next() {
            return Err(key
                .error(format!("one step has both `{}` and `{}`", verb.word(), second.word()))
                .help("begin the next step with `- `"));
        }
        let (mut given, mut options, mut steps) = (Value::Null, Vec::new(), Vec::new());
        match (verb.takes().0, subject) {
            (Kind::Steps, Some(inner)) => steps = self.steps(inner)?,
            (Kind::Nothing | Kind::MaybeMap, None) => {}
            (_, None) => {
                let word = verb.word();
                return Err(verb_node.error(format!("`{word}` needs a value")).help(format!("write `{word}: …`")));
            }
            (kind, Some(subject)) => given = self.value(kind, subject, verb.word())?,
        }
        let outer = (verb == Verb::Each).then(|| self.enter(&given));
        for (key_node, value) in members
            .iter()
            .filter_map(|&(key, value)| Some((key, value?)))
            .filter(|(key, _)| !std::ptr::eq(*key, verb_node))
        {
            let (word, keys) = (key_node.key(), verb.keys());
            let unknown = || {
                key_node
                    .error(format!("`{}` has no option `{word}`", verb.word()))
                    .choose(&word, keys.iter().map(|key| key.word()))
            };
            match Key::of(&word).filter(|key| keys.contains(key)).ok_or_else(unknown)? {
                Key::Steps => steps = self.steps(value)?,
                key => options.push((key, self.value(key.takes(), value, key.word())?)),
            }
        }
        outer.into_iter().flatten().for_each(|name| _ = self.variables.remove(name));
        let mut step = Step::from_parts(verb, given, options, steps);
        step.line = node.line as u32;
        check_whole(&step, verb_node)?;
        Ok(step)
    }

    /// Declares the variables of an `each`, and returns those that end with it.
    fn enter(&mut self, items: &Value) -> Vec<&'static str> {
        let names = Pick::of(wire::text(items)).map_or(&["item"][..], Pick::variables);
        names.iter().copied().filter(|name| self.variables.insert((*name).into())).collect()
    }

    fn value(&mut self, kind: Kind, node: &Node, word: &str) -> Result<Value, Error> {
        self.check_variables(node)?;
        let (value, text) = (node.value(), node.key());
        let is_variable = text.starts_with("${") && text.ends_with('}');
        let expected = |holds: bool, what: &str, help: &str| match holds || is_variable {
            true => Ok(()),
            false => Err(node.error(format!("`{word}` takes {what}, not {}", wire::brief(&value))).help(help)),
        };
        let like = |example: &str| format!("write it like `{word}: {example}`");
        let one_of = |words: &mut dyn Iterator<Item = &str>, what: &str| {
            let words: Vec<_> = words.collect();
            match words.contains(&text.as_str()) {
                true => Ok(()),
                false => Err(node.error(format!("`{text}` is not {what}")).choose(&text, words)),
            }
        };
        match kind {
            Kind::Any | Kind::Steps => {}
            Kind::Nothing => expected(value.is_null(), "no value", "remove the value")?,
            Kind::Text => expected(value.is_string(), "text", "put quotes around it")?,
            Kind::Flag => expected(value.is_boolean(), "true or false", &like("true"))?,
            Kind::Count => expected(value.is_u64(), "a whole number", &like("3"))?,
            Kind::Map => expected(value.is_object(), "a map", &like("{name: value}"))?,
            Kind::MaybeMap => expected(value.is_object() || value.is_null(), "a map", &like("{name: value}"))?,
            Kind::MapOrFlag => {
                expected(value.is_object() || value.is_boolean(), "true, false or a map", &like("true"))?
            }
            Kind::Time => {
                let is_time = humantime::parse_duration(&text).is_ok_and(|time| time < MAX_WAIT);
                expected(is_time, "a length of time", "give a unit, as in `250ms` or `5s`")?;
            }
            Kind::Words(_) | Kind::Level if is_variable => {}
            Kind::Words(words) => one_of(&mut words.iter().copied(), &format!("a value of `{word}`"))?,
            Kind::Level => one_of(&mut LogLevel::NAMES.iter().copied(), "a log level")?,
            Kind::Requirements => _ = requirements(node)?,
            Kind::Pick if value.is_array() => {}
            Kind::Pick => one_of(&mut Pick::ALL.iter().map(|pick| pick.word()), "something that `each` can pick")?,
            Kind::Pointers => {
                let is_pointer =
                    |pointer: &Value| pointer.as_str().is_some_and(|text| text.is_empty() || text.starts_with('/'));
                let holds = value.is_object() && wire::members(&value).all(|(_, pointer)| is_pointer(pointer));
                expected(holds, "names with JSON pointers", &like("{uri: /content/0/text}"))?;
                self.variables.extend(wire::members(&value).map(|(name, _)| name.clone()));
            }
            Kind::Headers => {
                let is_token = |name: &str| {
                    !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
                };
                let is_value = |value: &Value| {
                    value.is_null() || value.as_str().is_some_and(|text| !text.contains(char::is_control))
                };
                let holds =
                    value.is_object() && wire::members(&value).all(|(name, value)| is_token(name) && is_value(value));
                expected(holds, "header names, each with one line of text or with null", &like("{X-Count: \"1\"}"))?;
            }
            Kind::NewConnection => _ = self.connections.insert(text.clone()),
            Kind::NewRequest => _ = self.requests.insert(text.clone()),
            Kind::Connection => one_of(
                &mut self.connections.iter().map(String::as_str).chain(["main"]),
                "a connection that `connect` has opened",
            )?,
            Kind::Awaited if text.contains('/') => {}
            Kind::Request | Kind::Awaited => {
                let found = one_of(&mut self.requests.iter().map(String::as_str), "the name of an earlier request");
                found.map_err(|error| {
                    if self.requests.is_empty() { error.help(format!("give a request `as: {text}`")) } else { error }
                })?;
            }
        }
        let is_name =
            matches!(kind, Kind::NewConnection | Kind::NewRequest | Kind::Connection | Kind::Request | Kind::Awaited);
        Ok(if is_name { text.into() } else { value })
    }

    fn check_variables(&self, node: &Node) -> Result<(), Error> {
        match &node.content {
            Content::List(items) => items.iter().try_for_each(|item| self.check_variables(item)),
            Content::Map(members) => members.iter().try_for_each(|(_, value)| self.check_variables(value)),
            Content::Scalar(value) => {
                let known = || self.variables.iter().map(String::as_str).chain(variables::BUILT_IN);
                let is_known = |name: &str| {
                    name.starts_with(variables::ENVIRONMENT)
                        || self.variables.contains(name)
                        || variables::BUILT_IN.contains(&name)
                };
                match variables::names(wire::text(value)).find(|name| !is_known(name)) {
                    Some(name) => Err(node.error(format!("no earlier step saves `{name}`")).choose(name, known())),
                    None => Ok(()),
                }
            }
        }
    }
}

fn unknown_verb(key: &Node) -> Error {
    let word = key.key();
    let error = key.error(format!("`{}` is not a step", wire::clip(&word, 40)));
    match Method::of(&word) {
        Method::Other => error.choose(&word, Verb::ALL.iter().map(|verb| verb.word())),
        method => {
            error.help(format!("write `{}: {word}`", if method.is_notification() { "notify" } else { "request" }))
        }
    }
}

/// What cannot be seen from one value alone.
fn check_whole(step: &Step, node: &Node) -> Result<(), Error> {
    let options = &step.options;
    let is_block = matches!(step.verb(), Verb::Each | Verb::Repeat | Verb::Together | Verb::Batch);
    if is_block && step.steps().is_empty() {
        Err(node.error(format!("`{}` has no steps", step.verb().word())).help("put a list of steps under it"))
    } else if step.verb() == Verb::Batch && !step.steps().iter().all(|inner| inner.verb().fits_in_batch()) {
        Err(node.error("a batch holds only requests and notifications").help("use `together` for other steps"))
    } else if options.expect.is_some() && options.expect_error.is_some() {
        Err(node.error("a step cannot expect both a result and an error").help("remove `expect` or `expect-error`"))
    } else if options.name.is_some() && step.verb() != Verb::Subscribe && options.reads_response() {
        Err(node
            .error("a request with `as` is left in flight, so there is no response yet")
            .help("move `expect` and `save` to its `await` step"))
    } else {
        Ok(())
    }
}
