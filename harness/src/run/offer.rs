//! One thing that a server lists and that takes arguments.

use super::Inventory;
use crate::{
    client::Client,
    values::{
        Arguments, Destroyer,
        safety::{HOST, SCRATCH},
    },
};
use iri_string::{spec::UriSpec, template::simple_context::SimpleContext};
use mcproof_model::{ListKind, Revision, TaskSupport, naming::words, template, wire};
use mcproof_scenarios::variables::escape;
use serde_json::{Value, json};
use std::cell::OnceCell;

/// A tool, prompt or template.
pub struct Offer {
    pub name: String,
    pub is_read_only: bool,
    pub(super) kind: ListKind,
    pub(super) item: Value,
    revision: Revision,
    /// The arguments that the user has given for it.
    pub(super) examples: Vec<Value>,
    /// Where it may destroy, on a server that cannot be put back as it was.
    destroyer: Option<Destroyer>,
    arguments: OnceCell<Arguments>,
    invalid: OnceCell<Vec<Value>>,
}

impl Offer {
    pub(super) fn new(kind: ListKind, item: &Value, client: &Client) -> Self {
        let name = wire::text(&item[kind.key()]);
        let (config, is_tool) = (client.config(), kind == ListKind::Tools);
        let examples = config.examples.iter().filter(|(tool, _)| tool == name && is_tool);
        let is_guarded = is_tool && !config.can_start_afresh() && !config.permit.allows_fixture(name);
        Self {
            name: name.into(),
            is_read_only: item["annotations"]["readOnlyHint"] == true,
            kind,
            item: item.clone(),
            revision: client.revision(),
            examples: examples.map(|(_, arguments)| arguments.clone()).collect(),
            destroyer: if is_guarded { Destroyer::of(item) } else { None },
            arguments: OnceCell::new(),
            invalid: OnceCell::new(),
        }
    }

    /// Going by its name: what creates comes before what changes, that before what looks, and what removes last.
    /// In that order each tool finds something to work on.
    pub(super) fn place_in_life_cycle(&self) -> u8 {
        let says = |verbs: &[&str]| words(&self.name).any(|word| verbs.contains(&word.as_str()));
        match () {
            () if says(&["delete", "remove", "clear", "reset", "close", "drop", "stop", "cancel"]) => 3,
            () if self.is_read_only || says(&["get", "read", "list", "search", "find", "show", "query"]) => 2,
            () if says(&["create", "new", "start", "init", "register"]) => 0,
            () => 1,
        }
    }

    pub fn task_support(&self) -> TaskSupport {
        TaskSupport::of(&self.item)
    }

    /// Its name, as a step has to spell it.
    pub fn subject(&self) -> String {
        escape(&self.name)
    }

    pub fn arguments(&self) -> &Arguments {
        self.arguments.get_or_init(|| match self.kind {
            ListKind::Tools => Arguments::of_tool(&self.item, self.revision, self.destroyer.as_ref()),
            ListKind::Prompts => {
                let arguments = wire::items(&self.item["arguments"]).iter();
                Arguments::of_strings(arguments.map(|argument| {
                    (wire::text(&argument["name"]), &argument["description"], argument["required"] == true)
                }))
            }
            _ => {
                let template = template::parse(&self.name);
                let variables = template.iter().flat_map(|template| template.variables());
                Arguments::of_strings(variables.map(|variable| (variable.as_str(), &Value::Null, true)))
            }
        })
    }

    /// Arguments that are each invalid in one way, the grossest first.
    pub fn invalid_arguments(&self, inventory: &Inventory) -> &[Value] {
        if self.invalid.get().is_none()
            && let Some(valid) = inventory.likely_arguments(self)
        {
            _ = self.invalid.set(self.arguments().invalid(&valid, &inventory.pool));
        }
        self.invalid.get().map_or(&[], Vec::as_slice)
    }

    /// How a completion request names a prompt or a template.
    pub fn reference(&self) -> Value {
        match self.kind {
            ListKind::Prompts => json!({"type": "ref/prompt", "name": self.subject()}),
            _ => json!({"type": "ref/resource", "uri": self.subject()}),
        }
    }

    /// A template's URI for these values. The scratch folder stays a variable.
    pub fn expand(&self, values: &Value) -> Option<String> {
        const MARKER: &str = "mcproof-scratch";
        let mut context = SimpleContext::new();
        for (name, value) in wire::members(values) {
            context.insert(name, wire::text(value).replace(SCRATCH, MARKER));
        }
        let uri = template::parse(&self.name)?.expand::<UriSpec, _>(&context).ok()?.to_string();
        let uri = escape(&uri).replace(MARKER, SCRATCH);
        // The values are safe, but together with the template they must not spell a place elsewhere.
        let is_elsewhere =
            ["file:", "http:", "https:", "ftp:"].iter().any(|scheme| uri.to_ascii_lowercase().starts_with(scheme));
        (!is_elsewhere || uri.contains(SCRATCH) || uri.contains(HOST)).then_some(uri)
    }
}
