//! The list of tools of a played server, in pages.

use mcproof_scenarios::client::{Page, Scenario, Time, Tool};
use serde_json::{Value, json};

/// In a cursor, this stands for the number of the session.
const SESSION: &str = "${session}";

pub struct Catalog {
    earlier_pages: Vec<Page>,
    last_page: Vec<Tool>,
}

impl Catalog {
    pub fn new(scenario: &Scenario) -> Self {
        Self { earlier_pages: scenario.pages.clone(), last_page: scenario.last_page() }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.earlier_pages.iter().flat_map(|page| &page.tools).chain(&self.last_page).map(Tool::name)
    }

    pub fn add(&mut self, tool: Tool) {
        self.last_page.push(tool);
    }

    pub fn remove(&mut self, name: &str) {
        let pages = self.earlier_pages.iter_mut().map(|page| &mut page.tools);
        pages.chain([&mut self.last_page]).for_each(|tools| tools.retain(|tool| tool.name() != name));
    }

    /// The result for a cursor, and the page's own lifetime if it has one. `None` for a cursor that was never given.
    pub fn page(&self, cursor: Option<&str>, session: u32) -> Option<(Value, Option<Time>)> {
        let next_of = |page: &Page| page.next.replace(SESSION, &session.to_string());
        let definitions = |tools: &[Tool]| tools.iter().map(Tool::definition).collect::<Vec<_>>();

        let index = match cursor {
            Some(cursor) => self.earlier_pages.iter().position(|page| next_of(page) == cursor)? + 1,
            None => 0,
        };
        Some(match self.earlier_pages.get(index) {
            Some(page) => (json!({"tools": definitions(&page.tools), "nextCursor": next_of(page)}), page.ttl),
            None => (json!({"tools": definitions(&self.last_page)}), None),
        })
    }
}
