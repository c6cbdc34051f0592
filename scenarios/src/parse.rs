//! Reads a scenario, and says where it is wrong and what would be right.

use crate::{
    Error, FORMAT, Items, Key, Pick, Scenario, Step, Verb,
    check::{Names, check_matchers, check_value, requirements},
    grammar::Kind,
    tree::{self, Content, Node},
};
use mcproof_model::{Method, Revision, wire};
use serde_json::{Map, Value};

/// The largest scenario file.
pub const MAX_BYTES: usize = 8 << 20;

const TOP_LEVEL_KEYS: [&str; 7] = ["name", "about", "format", "revision", "requires", "for-all", "steps"];

pub fn parse(source: &str) -> Result<Scenario, Error> {
    let root = tree::read(source)?;
    let Content::Map(members) = &root.content else {
        let error = root.error("a scenario is a map with `name` and `steps`");
        return Err(error.help("begin with `name: …`, then `steps:` and a list"));
    };

    check_format(members)?;
    if let Some((key, _)) = members.iter().find(|(key, node)| key.text() == Some("for") && node.value() == "client") {
        return Err(key.error("this scenario is for a client").help("run it with `mcproof client FILE -- COMMAND`"));
    }

    // The steps may use the generated variables, wherever in the file those are declared.
    let mut scenario = Scenario::default();
    let mut names = Names::default();
    if let Some((_, node)) = members.iter().find(|(key, _)| key.text() == Some("for-all")) {
        let variables = generated_variables(node)?;
        names.variables.extend(variables.keys().cloned());
        scenario.for_all = Some(variables);
    }

    for (key, node) in members {
        match key.to_text().as_str() {
            "format" | "about" | "for-all" => {}
            "name" => scenario.name = node.to_text(),
            "revision" => scenario.revision = Some(revision(node)?),
            "requires" => scenario.requires = requirements(node)?,
            "steps" => scenario.steps = steps(node, &mut names)?,
            other => return Err(key.error(format!("a scenario has no `{other}`")).choose(other, TOP_LEVEL_KEYS)),
        }
    }

    if scenario.steps.is_empty() {
        return Err(root.error("the scenario has no steps").help("add `steps:` with a list, such as `- ping`"));
    }
    Ok(scenario)
}

/// The format is checked first, since a later one may have keys that are unknown here.
pub(crate) fn check_format(members: &[(Node, Node)]) -> Result<(), Error> {
    for (key, node) in members {
        if key.text() == Some("format") && node.value() != FORMAT {
            let error = node.error(format!("this mcproof reads scenarios of format {FORMAT}"));
            return Err(error.help("a later format needs a later mcproof"));
        }
    }
    Ok(())
}

fn generated_variables(node: &Node) -> Result<Map<String, Value>, Error> {
    match node.value() {
        Value::Object(schemas) if schemas.values().all(Value::is_object) => Ok(schemas),
        _ => {
            let error = node.error("`for-all` takes names, each with the JSON Schema of its values");
            Err(error.help("write it like `for-all: {title: {type: string}}`"))
        }
    }
}

fn revision(node: &Node) -> Result<Revision, Error> {
    let date = node.to_text();
    let unknown = || node.error("there is no such revision").choose(&date, Revision::ALL.map(Revision::date));
    Revision::of(&date).ok_or_else(unknown)
}

fn steps(node: &Node, names: &mut Names) -> Result<Vec<Step>, Error> {
    match &node.content {
        Content::List(items) => items.iter().map(|item| step(item, names)).collect(),
        _ => Err(node.error("this has to be a list of steps").help("begin each step with `- `")),
    }
}

fn step(node: &Node, names: &mut Names) -> Result<Step, Error> {
    let written = WrittenStep::read(node)?;
    let verb = written.verb;
    let mut subject = Value::Null;
    let mut inner_steps = Vec::new();

    match (verb.subject_kind(), written.subject) {
        (Kind::Steps, Some(node)) => inner_steps = steps(node, names)?,
        (kind, Some(node)) => subject = check_value(kind, node, verb.word(), names)?,
        (_, None) if verb.may_stand_alone() => {}
        (_, None) => {
            let error = written.verb_node.error(format!("`{}` needs a value", verb.word()));
            return Err(error.help(format!("write `{}: …`", verb.word())));
        }
    }

    // The variables of an `each` end with it, unless they were known before.
    let mut own_variables = Vec::new();
    if verb == Verb::Each {
        let variables = Pick::of(wire::text(&subject)).map_or(&[Items::VARIABLE][..], Pick::variables);
        own_variables.extend(variables.iter().filter(|name| names.variables.insert(name.to_string())));
    }

    let mut options = Vec::new();
    for (key, node) in written.options {
        match option_key(verb, key)? {
            Key::Steps => inner_steps = steps(node, names)?,
            key @ (Key::Expect | Key::ExpectError) => {
                check_matchers(node)?;
                options.push((key, check_value(key.kind(), node, key.word(), names)?));
            }
            key => options.push((key, check_value(key.kind(), node, key.word(), names)?)),
        }
    }
    names.variables.retain(|name| !own_variables.contains(&name.as_str()));

    let mut step = Step::from_parts(verb, subject, options, inner_steps);
    step.line = node.line as u32;
    check_whole(&step, written.verb_node)?;
    Ok(step)
}

/// The nodes of one step, sorted by their part in it.
struct WrittenStep<'a> {
    verb: Verb,
    verb_node: &'a Node,
    /// What follows the verb.
    subject: Option<&'a Node>,
    options: Vec<&'a (Node, Node)>,
}

impl<'a> WrittenStep<'a> {
    fn read(node: &'a Node) -> Result<Self, Error> {
        let verb_of = |node: &Node| Verb::of(node.text()?);

        let members = match &node.content {
            Content::Map(members) if !members.is_empty() => members,
            _ => {
                let verb = verb_of(node).ok_or_else(|| unknown_verb(node))?;
                return Ok(Self { verb, verb_node: node, subject: None, options: Vec::new() });
            }
        };

        let mut verbs = members.iter().filter_map(|member| Some((verb_of(&member.0)?, member)));
        let Some((verb, (verb_node, subject))) = verbs.next() else {
            // The key that is no option either is likely the misspelt verb.
            let (key, _) = members.iter().find(|(key, _)| Key::of(&key.to_text()).is_none()).unwrap_or(&members[0]);
            return Err(unknown_verb(key));
        };
        if let Some((second, (key, _))) = verbs.next() {
            let error = key.error(format!("one step has both `{}` and `{}`", verb.word(), second.word()));
            return Err(error.help("begin the next step with `- `"));
        }

        let options = members.iter().filter(|(key, _)| verb_of(key).is_none()).collect();
        Ok(Self { verb, verb_node, subject: Some(subject), options })
    }
}

fn unknown_verb(node: &Node) -> Error {
    let word = node.to_text();
    let error = node.error(format!("`{}` is not a step", wire::clip(&word, 40)));

    match Method::of(&word) {
        Method::Other => error.choose(&word, Verb::WORDS.iter().copied()),
        method if method.is_notification() => error.help(format!("write `notify: {word}`")),
        _ => error.help(format!("write `request: {word}`")),
    }
}

fn option_key(verb: Verb, node: &Node) -> Result<Key, Error> {
    let word = node.to_text();
    let keys = verb.keys();

    keys.iter().copied().find(|key| key.word() == word).ok_or_else(|| {
        let error = node.error(format!("`{}` has no option `{word}`", verb.word()));
        error.choose(&word, keys.iter().map(|key| key.word()))
    })
}

/// Checks what cannot be seen from one value alone.
fn check_whole(step: &Step, node: &Node) -> Result<(), Error> {
    let (verb, options) = (step.verb(), &step.options);

    let is_block = matches!(verb, Verb::Each | Verb::Repeat | Verb::Together | Verb::Batch);
    if is_block && step.steps().is_empty() {
        return Err(node.error(format!("`{}` has no steps", verb.word())).help("put a list of steps under it"));
    }
    if verb == Verb::Batch && !step.steps().iter().all(|inner| inner.verb().fits_in_batch()) {
        return Err(node.error("a batch holds only requests and notifications").help("use `together` for other steps"));
    }

    if options.expect.is_some() && options.expect_error.is_some() {
        let error = node.error("a step cannot expect both a result and an error");
        return Err(error.help("remove `expect` or `expect-error`"));
    }
    if options.name.is_some() && verb != Verb::Subscribe && options.reads_response() {
        let error = node.error("a request with `as` is left in flight, so there is no response yet");
        return Err(error.help("move `expect` and `save` to its `await` step"));
    }
    Ok(())
}
