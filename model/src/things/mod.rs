//! What the server stores: the things that its tools create, their ids, and what its answers show of them.
//!
//! The specification says nothing of this, so it is all learnt from names, schemas and answers. The [`Story`] of a
//! process is its latest calls and reads. A write that brings new [marked text](marked) has created a thing, or has
//! changed the thing that it names, and an answer with that text in it shows the thing. The rules in
//! [`crate::rules::app`] read the story, and cannot change it.
//!
//! A story holds payloads, so it lies beside the [protocol state](crate::protocol) and not in it.

pub mod marked;

mod answer;
mod exchange;
mod ids;
mod story;
mod tool;

pub use answer::{Answer, Standing};
pub use exchange::{Exchange, Given, field_of, leaves};
pub use ids::{NewId, id_as_text, is_distinctive};
pub use story::Story;
pub use tool::{Paging, Position, Purpose, Tool, are_akin, is_id_name, is_key_name, nouns};

use crate::{
    Digest, Event, ListKind, Method, ProcessId, State,
    protocol::{Connection, EndedRequest, Moment, PendingRequest, RequestState, TransitionKind, View},
};
use foldhash::HashMap;
use serde_json::{Value, json};
use std::sync::Arc;

/// With more requests at work than this, nothing can be said of what each has done.
pub const MAX_TOGETHER: u32 = 8;

/// The definitions of tools that are kept.
const MAX_TOOLS: usize = 4096;

#[derive(Debug, Default)]
pub(crate) struct Things {
    /// By the digest of the definition.
    tools: HashMap<Digest, Arc<Tool>>,
    stories: HashMap<ProcessId, Story>,
}

impl Things {
    pub fn apply(&mut self, view: &View, event: &Event, transition: &TransitionKind) {
        let process = view.connection.link.process;

        match transition {
            TransitionKind::Page(page) if page.kind == ListKind::Tools => {
                for entry in &page.entries {
                    self.learn_tool(entry.definition, entry.json);
                }
            }
            TransitionKind::RequestSent { id, params } => {
                if let Some(request) = view.connection.pending_request(id) {
                    self.on_request(view, request, params);
                }
            }
            TransitionKind::RequestEnded(EndedRequest { request, .. }) if !is_told(request) => {}
            TransitionKind::RequestEnded(ended) => {
                let moment = Moment { order: view.process.sent(), at: event.at, mark: event.mark };
                self.stories.entry(process).or_default().end(ended, moment);
            }
            // A cancelled write may or may not happen, at any time.
            TransitionKind::Request(change) if change.to == RequestState::Cancelled => self.forget_story(process),
            _ => {}
        }
    }

    fn learn_tool(&mut self, digest: Digest, definition: &Value) {
        if self.tools.len() >= MAX_TOOLS {
            self.tools.clear();
        }
        self.tools.entry(digest).or_insert_with(|| Arc::new(Tool::of(definition)));
    }

    fn on_request(&mut self, view: &View, request: &PendingRequest, params: &Value) {
        let link = &view.connection.link;
        if !is_told(request) {
            return;
        }
        if view.process.activity.at_work() > MAX_TOGETHER {
            return self.forget_story(link.process);
        }

        let (tool, arguments) = if request.method == Method::ReadResource {
            (Arc::new(Tool::for_resource(&request.name)), json!({"uri": request.name}))
        } else if let Some(tool) = self.tool(view.connection, &request.name) {
            (tool.clone(), params["arguments"].clone())
        } else {
            return;
        };
        self.stories.entry(link.process).or_default().begin(request, tool, arguments, link.caller);
    }

    /// The listed tool of this name.
    pub fn tool(&self, connection: &Connection, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(&connection.catalog().item(ListKind::Tools, name)?.definition)
    }

    pub fn story(&self, process: ProcessId) -> Option<&Story> {
        self.stories.get(&process)
    }

    pub fn forget_story(&mut self, process: ProcessId) {
        if let Some(story) = self.stories.get_mut(&process) {
            story.clear();
        }
    }

    /// Drops the stories of the processes that the state has dropped.
    pub fn retain(&mut self, state: &State) {
        self.stories.retain(|process, _| state.has_process(*process));
    }
}

fn is_told(request: &PendingRequest) -> bool {
    matches!(request.method, Method::CallTool | Method::ReadResource)
}
