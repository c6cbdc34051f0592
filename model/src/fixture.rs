//! The fixtures: tools, prompts and resources with fixed names and known behaviour, which SDKs ship for the official
//! suite. They make a server do things that mcproof could not otherwise provoke. The names have this meaning only under
//! `--suite fixture`.

use crate::{
    ListKind::{self, *},
    Method::{self, *},
    Revision::*,
    Span,
};
use Promise::*;
use serde_json::Value;

#[derive(Debug)]
pub struct Fixture {
    pub kind: ListKind,
    /// The name, URI or template under which it is listed.
    pub name: &'static str,
    pub span: Span,
    /// The name and value of each argument that mcproof passes. For a template, those of its variables.
    pub arguments: &'static [(&'static str, &'static str)],
    pub(crate) promises: &'static [Promise],
}

/// One thing that a fixture is known to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Promise {
    /// Its result has a block of this type, or resource contents with this member.
    Holds(&'static str),
    /// Its result repeats its arguments.
    Repeats,
    /// Its result has `isError`.
    Fails,
    /// It sends at least so many of these notifications.
    Sends(Method, u8),
    /// It asks for this, and succeeds once it has the answer.
    Asks(Method),
    /// Its `input_required` has a `requestState`.
    HasState,
    /// It asks a second time, with another state.
    AsksAgain,
    /// Its state matters, so that an altered one has to be refused.
    GuardsState,
    /// Its form has a default of each primitive type.
    OffersDefaults,
    /// Its form has each kind of choice.
    OffersChoices,
    /// It refuses a client that has not declared sampling.
    NeedsSampling,
}

pub static FIXTURES: &[Fixture] = &[
    tool("test_simple_text").promising(&[Holds("text")]),
    tool("test_image_content").promising(&[Holds("image")]),
    tool("test_audio_content").during(Span::since(V2025_03_26)).promising(&[Holds("audio")]),
    tool("test_embedded_resource").promising(&[Holds("resource")]),
    tool("test_multiple_content_types").promising(&[Holds("text"), Holds("image"), Holds("resource")]),
    tool("test_error_handling").promising(&[Fails]),
    tool("test_tool_with_logging").during(Span::LEGACY).promising(&[Sends(Log, 3)]),
    tool("test_tool_with_progress").promising(&[Sends(Progress, 3)]),
    tool("test_sampling")
        .during(Span::LEGACY)
        .with_arguments(&[("prompt", "Say hello.")])
        .promising(&[Asks(CreateMessage)]),
    tool("test_elicitation")
        .during(Span(V2025_06_18, V2025_11_25))
        .with_arguments(&[("message", "Who are you?")])
        .promising(&[Asks(Elicit)]),
    tool("test_elicitation_sep1034_defaults")
        .during(Span::only(V2025_11_25))
        .promising(&[Asks(Elicit), OffersDefaults]),
    tool("test_elicitation_sep1330_enums").during(Span::only(V2025_11_25)).promising(&[Asks(Elicit), OffersChoices]),
    tool("test_input_required_result_elicitation").during(Span::MODERN).promising(&[Asks(Elicit)]),
    tool("test_input_required_result_sampling").during(Span::MODERN).promising(&[Asks(CreateMessage)]),
    tool("test_input_required_result_list_roots").during(Span::MODERN).promising(&[Asks(ListRoots)]),
    tool("test_input_required_result_request_state").during(Span::MODERN).promising(&[Asks(Elicit), HasState]),
    tool("test_input_required_result_multiple_inputs").during(Span::MODERN).promising(&[
        Asks(Elicit),
        Asks(CreateMessage),
        Asks(ListRoots),
        HasState,
    ]),
    tool("test_input_required_result_multi_round").during(Span::MODERN).promising(&[Asks(Elicit), HasState, AsksAgain]),
    tool("test_input_required_result_tampered_state").during(Span::MODERN).promising(&[
        Asks(Elicit),
        HasState,
        GuardsState,
    ]),
    tool("test_input_required_result_capabilities").during(Span::MODERN).promising(&[Asks(CreateMessage)]),
    tool("test_missing_capability").during(Span::MODERN).promising(&[NeedsSampling]),
    tool("test_streaming_elicitation").during(Span::MODERN),
    tool("test_logging_tool").during(Span::MODERN),
    tool("test_trigger_tool_change").during(Span::MODERN).promising(&[Sends(ToolsChanged, 1)]),
    tool("test_trigger_prompt_change").during(Span::MODERN).promising(&[Sends(PromptsChanged, 1)]),
    prompt("test_simple_prompt").promising(&[Holds("text")]),
    prompt("test_prompt_with_arguments")
        .with_arguments(&[("arg1", "mcproof-first"), ("arg2", "mcproof-second")])
        .promising(&[Repeats]),
    prompt("test_prompt_with_embedded_resource")
        .with_arguments(&[("resourceUri", "test://static-text")])
        .promising(&[Holds("resource")]),
    prompt("test_prompt_with_image").promising(&[Holds("image")]),
    prompt("test_input_required_result_prompt").during(Span::MODERN).promising(&[Asks(Elicit)]),
    resource("test://static-text").promising(&[Holds("text")]),
    resource("test://static-binary").promising(&[Holds("blob")]),
    resource("test://watched-resource").during(Span::LEGACY),
    template("test://template/{id}/data").with_arguments(&[("id", "123")]).promising(&[Repeats]),
];

const fn tool(name: &'static str) -> Fixture {
    Fixture::new(Tools, name)
}

const fn resource(uri: &'static str) -> Fixture {
    Fixture::new(Resources, uri)
}

const fn template(uri: &'static str) -> Fixture {
    Fixture::new(Templates, uri)
}

const fn prompt(name: &'static str) -> Fixture {
    Fixture::new(Prompts, name)
}

impl Fixture {
    const fn new(kind: ListKind, name: &'static str) -> Self {
        Self { kind, name, span: Span::ALL, arguments: &[], promises: &[] }
    }

    const fn during(self, span: Span) -> Self {
        Self { span, ..self }
    }

    const fn with_arguments(self, arguments: &'static [(&'static str, &'static str)]) -> Self {
        Self { arguments, ..self }
    }

    const fn promising(self, promises: &'static [Promise]) -> Self {
        Self { promises, ..self }
    }

    /// The method of a request for the fixture.
    pub fn method(&self) -> Method {
        match self.kind {
            Tools => CallTool,
            Prompts => GetPrompt,
            Resources | Templates => ReadResource,
        }
    }

    /// The name or URI that a request for it gives.
    pub fn subject(&self) -> String {
        let mut subject = self.name.to_owned();
        if self.kind == Templates {
            for (variable, value) in self.arguments {
                subject = subject.replace(&format!("{{{variable}}}"), value);
            }
        }
        subject
    }

    pub fn arguments(&self) -> Value {
        self.arguments.iter().copied().collect()
    }
}
