//! The ways in which the fuzzer takes the model's actions, and how often.

use super::{calls, memory::Memory, mix::Mix, requests, subscriptions, tasks, view::View, violations};
use arbitrary::Unstructured;
use mcproof_model::{
    ListKind, Rule,
    protocol::action::{
        Action::{self, *},
        Violation::*,
    },
    rules::{effects, server},
};
use mcproof_scenarios::Step;

/// What a recipe writes its steps from.
pub struct Context<'a> {
    /// What is left of the choice.
    pub bytes: Unstructured<'a>,
    pub mix: &'a Mix,
    pub view: &'a View<'a>,
    pub memory: &'a mut Memory,
}

/// One way to take an action. An action may have several: a tool is called once, called again, or called and cancelled.
pub struct Recipe {
    /// It is chosen only while the model enables one of these.
    pub actions: &'static [Action],
    /// Whether there is anything to use it on that the user allows.
    pub has_subject: fn(&View, &Memory) -> bool,
    pub weights: Weights,
    /// A rule that other recipes do not exercise. The recipe is favoured until that rule has met traffic.
    pub rule: Option<&'static Rule>,
    /// `None` if the bytes lead to nothing that can be sent.
    pub write: fn(&mut Context) -> Option<Vec<Step>>,
}

/// How often a recipe is chosen in each kind of sequence. What has to wait for a response is never concurrent.
pub struct Weights {
    pub sequential: u32,
    pub concurrent: u32,
    pub presence: Presence,
}

/// Which sequences have a recipe in their mix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Every,
    Most,
    Some,
}

impl Recipe {
    pub fn is_available(&self, view: &View, memory: &Memory) -> bool {
        (self.has_subject)(view, memory) && self.actions.iter().any(|action| view.allows(*action))
    }
}

const fn weights(sequential: u32, concurrent: u32) -> Weights {
    Weights { sequential, concurrent, presence: Presence::Some }
}

fn needs_no_subject(_: &View, _: &Memory) -> bool {
    true
}

fn has_tool(view: &View, _: &Memory) -> bool {
    !view.inventory.tools.is_empty()
}

const LISTS: &[Action] =
    &[List(ListKind::Tools), List(ListKind::Resources), List(ListKind::Templates), List(ListKind::Prompts)];

/// A stale list need not stop a call, since the interpreter lists the tools again first. If the list never ends, the
/// interpreter calls all the same.
const CALLS: &[Action] = &[CallTool, Violate(CallWithoutListing)];

/// The simplest comes first, since that is the one to which a choice shrinks.
pub const RECIPES: [Recipe; 19] = [
    Recipe {
        actions: &[Ping, Discover, Violate(RequestBeforeInitialize)],
        has_subject: needs_no_subject,
        weights: Weights { presence: Presence::Every, ..weights(3, 8) },
        rule: None,
        write: requests::ping,
    },
    Recipe { actions: LISTS, has_subject: needs_no_subject, weights: weights(5, 2), rule: None, write: requests::list },
    Recipe {
        actions: CALLS,
        has_subject: has_tool,
        weights: Weights { presence: Presence::Most, ..weights(30, 200) },
        rule: None,
        write: calls::call,
    },
    Recipe {
        actions: CALLS,
        has_subject: |_, memory| memory.last_call.is_some(),
        weights: weights(5, 0),
        rule: Some(&effects::mutation::IDEMPOTENT),
        write: calls::call_again,
    },
    Recipe {
        actions: &[Violate(CallWithInvalidArguments)],
        has_subject: has_tool,
        weights: weights(3, 8),
        rule: Some(&server::tools::INPUTS_VALIDATED),
        write: calls::call_with_invalid_arguments,
    },
    Recipe {
        actions: &[Violate(CallUnlistedTool)],
        has_subject: |view, _| view.inventory.allowed.len() > view.inventory.tools.len(),
        weights: weights(3, 0),
        rule: None,
        write: calls::call_departed_tool,
    },
    Recipe {
        actions: LISTS,
        has_subject: needs_no_subject,
        weights: weights(4, 4),
        rule: Some(&server::cancellation::RACES_TOLERATED),
        write: calls::request_and_cancel,
    },
    Recipe { actions: &[CallAsTask], has_subject: has_tool, weights: weights(3, 0), rule: None, write: tasks::life },
    Recipe {
        actions: &[ReadResource],
        has_subject: |view, _| !view.inventory.resources.is_empty(),
        weights: weights(8, 24),
        rule: None,
        write: requests::read,
    },
    Recipe {
        actions: &[ReadResource],
        has_subject: |view, _| !view.inventory.templates.is_empty(),
        weights: weights(3, 8),
        rule: None,
        write: requests::read_from_template,
    },
    Recipe {
        actions: &[GetPrompt, Violate(GetPromptWithoutListing)],
        has_subject: |view, _| !view.inventory.prompts.is_empty(),
        weights: weights(3, 8),
        rule: None,
        write: requests::get_prompt,
    },
    Recipe {
        actions: &[Complete],
        has_subject: needs_no_subject,
        weights: weights(2, 2),
        rule: None,
        write: requests::complete,
    },
    Recipe {
        actions: &[SetLogLevel],
        has_subject: needs_no_subject,
        weights: weights(2, 2),
        rule: None,
        write: requests::set_log_level,
    },
    Recipe {
        actions: &[Subscribe],
        has_subject: needs_no_subject,
        weights: weights(5, 0),
        rule: Some(&effects::changes::RELIST),
        write: subscriptions::subscribe,
    },
    Recipe {
        actions: &[Unsubscribe],
        has_subject: |_, memory| !memory.subscriptions.is_empty(),
        weights: weights(3, 0),
        rule: None,
        write: subscriptions::unsubscribe,
    },
    Recipe {
        actions: LISTS,
        has_subject: needs_no_subject,
        weights: weights(5, 0),
        rule: Some(&effects::changes::RELIST),
        write: requests::survey,
    },
    Recipe {
        actions: &[ChangeRoots, Violate(ChangeRootsUndeclared)],
        has_subject: needs_no_subject,
        weights: weights(1, 0),
        rule: None,
        write: requests::change_roots,
    },
    Recipe {
        actions: &[Violate(RequestAbsent)],
        has_subject: needs_no_subject,
        weights: weights(2, 2),
        rule: Some(&server::jsonrpc::UNKNOWN_METHOD_CODE),
        write: violations::request_absent,
    },
    Recipe {
        actions: &[Violate(SendMalformed)],
        has_subject: needs_no_subject,
        weights: weights(5, 0),
        rule: Some(&server::jsonrpc::PARSE_ERROR_CODE),
        write: violations::send_malformed,
    },
];
