//! The fixtures: tools, prompts and resources with fixed names and known behaviour, which SDKs ship for the official
//! suite. They show what a black box cannot be made to do. A name means this only under `--suite fixture`.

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
    /// What it is called with. For a template, its variables.
    pub arguments: &'static [(&'static str, &'static str)],
    pub(crate) promises: &'static [Promise],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Promise {
    /// Its result has a block of this type, or resource contents with this member.
    Holds(&'static str),
    /// Its result repeats its arguments.
    Repeats,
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
    NeedsSampling,
}

macro_rules! fixtures {
    ($($kind:ident $name:literal $span:expr, {$($key:literal: $value:literal),*} [$($promise:expr),*];)*) => {
        pub static FIXTURES: &[Fixture] = &[$(Fixture {
            kind: $kind,
            name: $name,
            span: $span,
            arguments: &[$(($key, $value)),*],
            promises: &[$($promise),*],
        }),*];
    };
}

fixtures! {
    Tools "test_simple_text" Span::ALL, {} [Holds("text")];
    Tools "test_image_content" Span::ALL, {} [Holds("image")];
    Tools "test_audio_content" Span::since(V2025_03_26), {} [Holds("audio")];
    Tools "test_embedded_resource" Span::ALL, {} [Holds("resource")];
    Tools "test_multiple_content_types" Span::ALL, {} [Holds("text"), Holds("image"), Holds("resource")];
    Tools "test_error_handling" Span::ALL, {} [Fails];
    Tools "test_tool_with_logging" Span::LEGACY, {} [Sends(Log, 3)];
    Tools "test_tool_with_progress" Span::ALL, {} [Sends(Progress, 3)];
    Tools "test_sampling" Span::LEGACY, {"prompt": "Say hello."} [Asks(CreateMessage)];
    Tools "test_elicitation" Span(V2025_06_18, V2025_11_25), {"message": "Who are you?"} [Asks(Elicit)];
    Tools "test_elicitation_sep1034_defaults" Span::only(V2025_11_25), {} [Asks(Elicit), OffersDefaults];
    Tools "test_elicitation_sep1330_enums" Span::only(V2025_11_25), {} [Asks(Elicit), OffersChoices];
    Tools "test_input_required_result_elicitation" Span::MODERN, {} [Asks(Elicit)];
    Tools "test_input_required_result_sampling" Span::MODERN, {} [Asks(CreateMessage)];
    Tools "test_input_required_result_list_roots" Span::MODERN, {} [Asks(ListRoots)];
    Tools "test_input_required_result_request_state" Span::MODERN, {} [Asks(Elicit), HasState];
    Tools "test_input_required_result_multiple_inputs" Span::MODERN, {} [Asks(Elicit), Asks(CreateMessage), Asks(ListRoots), HasState];
    Tools "test_input_required_result_multi_round" Span::MODERN, {} [Asks(Elicit), HasState, AsksAgain];
    Tools "test_input_required_result_tampered_state" Span::MODERN, {} [Asks(Elicit), HasState, GuardsState];
    Tools "test_input_required_result_capabilities" Span::MODERN, {} [Asks(CreateMessage)];
    Tools "test_missing_capability" Span::MODERN, {} [NeedsSampling];
    Tools "test_streaming_elicitation" Span::MODERN, {} [];
    Tools "test_logging_tool" Span::MODERN, {} [];
    Tools "test_trigger_tool_change" Span::MODERN, {} [Sends(ToolsChanged, 1)];
    Tools "test_trigger_prompt_change" Span::MODERN, {} [Sends(PromptsChanged, 1)];
    Prompts "test_simple_prompt" Span::ALL, {} [Holds("text")];
    Prompts "test_prompt_with_arguments" Span::ALL, {"arg1": "mcproof-first", "arg2": "mcproof-second"} [Repeats];
    Prompts "test_prompt_with_embedded_resource" Span::ALL, {"resourceUri": "test://static-text"} [Holds("resource")];
    Prompts "test_prompt_with_image" Span::ALL, {} [Holds("image")];
    Prompts "test_input_required_result_prompt" Span::MODERN, {} [Asks(Elicit)];
    Resources "test://static-text" Span::ALL, {} [Holds("text")];
    Resources "test://static-binary" Span::ALL, {} [Holds("blob")];
    Resources "test://watched-resource" Span::LEGACY, {} [];
    Templates "test://template/{id}/data" Span::ALL, {"id": "123"} [Repeats];
}

impl Fixture {
    pub fn method(&self) -> Method {
        match self.kind {
            Tools => CallTool,
            Prompts => GetPrompt,
            Resources | Templates => ReadResource,
        }
    }

    /// The name or URI that a request for it gives.
    pub fn subject(&self) -> String {
        let variables = self.arguments.iter().filter(|_| self.kind == Templates);
        variables.fold(self.name.into(), |uri: String, (name, value)| uri.replace(&format!("{{{name}}}"), value))
    }

    pub fn arguments(&self) -> Value {
        self.arguments.iter().copied().collect()
    }
}
