//! One thing that a server lists and that takes arguments: a tool, a prompt or a resource template.

use super::Inventory;
use crate::{
    client::Client,
    values::{
        Arguments, Destroyer, Slot,
        safety::{HOST, SCRATCH},
    },
};
use iri_string::{spec::UriSpec, template::simple_context::SimpleContext};
use mcproof_model::{ListKind, Revision, TaskSupport, template, things::Tool, wire};
use mcproof_scenarios::variables::escape;
use serde_json::{Value, json};
use std::cell::OnceCell;

pub struct Offer {
    /// For a template, its URI template.
    pub name: String,
    pub is_read_only: bool,
    /// What it seems to do, if it is a tool.
    pub tool: Tool,
    /// The arguments that the user has given for it with `--example`.
    pub examples: Vec<Value>,
    pub(super) kind: ListKind,
    /// Its entry in the server's list.
    pub(super) item: Value,
    revision: Revision,
    /// Set for a tool that may destroy, on a server that cannot be put back as it was.
    destroyer: Option<Destroyer>,
    arguments: OnceCell<Arguments>,
    slots: OnceCell<Vec<Slot>>,
    invalid_arguments: OnceCell<Vec<Value>>,
}

impl Offer {
    pub(super) fn new(kind: ListKind, item: &Value, client: &Client) -> Self {
        let config = client.config();
        let name = wire::text(&item[kind.key()]);

        let mut examples = Vec::new();
        let mut destroyer = None;
        if kind == ListKind::Tools {
            let given = config.examples.iter().filter(|(tool, _)| tool == name);
            examples.extend(given.map(|(_, arguments)| arguments.clone()));
            if !config.can_start_afresh() && !config.permit.allows_fixture(name) {
                destroyer = Destroyer::of(item);
            }
        }

        Self {
            name: name.into(),
            is_read_only: item["annotations"]["readOnlyHint"] == true,
            tool: Tool::of(item),
            examples,
            kind,
            item: item.clone(),
            revision: client.revision(),
            destroyer,
            arguments: OnceCell::new(),
            slots: OnceCell::new(),
            invalid_arguments: OnceCell::new(),
        }
    }

    pub fn task_support(&self) -> TaskSupport {
        TaskSupport::of(&self.item)
    }

    /// Its name, as a step has to spell it.
    pub fn subject(&self) -> String {
        escape(&self.name)
    }

    /// What makes valid and invalid arguments for it.
    pub fn arguments(&self) -> &Arguments {
        self.arguments.get_or_init(|| match self.kind {
            ListKind::Tools => Arguments::of_tool(&self.item, self.revision, self.destroyer.as_ref()),
            ListKind::Prompts => {
                let arguments = wire::items(&self.item["arguments"]).iter();
                Arguments::of_strings(arguments.map(|argument| {
                    (wire::text(&argument["name"]), &argument["description"], argument["required"] == true)
                }))
            }
            ListKind::Templates | ListKind::Resources => {
                let template = template::parse(&self.name);
                let variables = template.iter().flat_map(|template| template.variables());
                Arguments::of_strings(variables.map(|variable| (variable.as_str(), &Value::Null, true)))
            }
        })
    }

    pub fn slots(&self) -> &[Slot] {
        self.slots.get_or_init(|| self.arguments().slots())
    }

    /// Arguments that are each invalid in one way, the most blatant first. There are none until valid ones are known.
    pub fn invalid_arguments(&self, inventory: &Inventory) -> &[Value] {
        if let Some(invalid) = self.invalid_arguments.get() {
            return invalid;
        }

        let Some(valid) = inventory.likely_arguments(self) else { return &[] };
        self.invalid_arguments.get_or_init(|| self.arguments().invalid(&valid, &inventory.pool))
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
        // Expansion would percent-encode the variable, so a plain word stands in for it meanwhile.
        const PLACEHOLDER: &str = "mcproof-scratch";

        let mut context = SimpleContext::new();
        for (name, value) in wire::members(values) {
            context.insert(name, wire::text(value).replace(SCRATCH, PLACEHOLDER));
        }
        let uri = template::parse(&self.name)?.expand::<UriSpec, _>(&context).ok()?.to_string();
        let uri = escape(&uri).replace(PLACEHOLDER, SCRATCH);

        // The values are safe, but together with the template they must not spell a place elsewhere.
        let lowercase = uri.to_ascii_lowercase();
        let names_a_place = ["file:", "http:", "https:", "ftp:"].iter().any(|scheme| lowercase.starts_with(scheme));
        if names_a_place && !uri.contains(SCRATCH) && !uri.contains(HOST) {
            return None;
        }
        Some(uri)
    }
}
