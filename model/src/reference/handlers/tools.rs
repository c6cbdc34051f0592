//! `tools/call`: finds the tool, checks its arguments, and runs it.

use super::{
    cards, changes,
    input::{self, client_tasks, plans},
    lists,
    reporting::{self, TOTAL_STEPS},
    tasks,
};
use crate::{
    ListKind, Oddity, Revision,
    reference::{
        Health,
        content::{self, tool_error, tool_result, tool_text},
        request::Request,
        state::Write,
        switch::Switch,
        timers::Job,
        turn::Turn,
        world::{Entry, Presence},
    },
    schema::{Fit, Mismatch},
    wire::{self, RequestId},
};
use serde_json::{Value, json};
use std::time::Duration;

/// How long one step of the tool `slow` takes.
const SLOW_STEP_TIME: Duration = Duration::from_millis(100);

pub fn call(turn: &mut Turn, request: Request) {
    let Some(tool) = find(turn, &request) else {
        let reason = format!("Unknown tool: {}", lists::quote(request.subject()));
        turn.refuse(&request, Oddity::UnknownTool, wire::INVALID_PARAMS, &reason);
        return;
    };
    if let Some(mismatch) = mismatch_of_arguments(turn, &request, tool) {
        let result = tool_error(format!("Invalid arguments: {}", mismatch.message));
        turn.answer_odd(&request, Some(Oddity::InvalidArguments), result);
        return;
    }
    lists::unlock(turn, &request, Presence::AfterCall);

    if tasks::is_concerned(turn, &request, tool) {
        tasks::call(turn, &request, tool);
    } else if tool.id == "slow" {
        continue_slow_call(turn, request, 0);
    } else if tool.id.starts_with("card_") {
        cards::call(turn, request, tool.id);
    } else if client_tasks::is_used_for(&request) {
        client_tasks::begin(turn, request);
    } else if let Some(plan) = plans::plan_of(tool.id, &request) {
        input::ask(turn, request, &plan);
    } else {
        let result = run(turn, &request, tool.id);
        turn.answer(&request, result);
    }
}

fn find<'a>(turn: &Turn<'a>, request: &Request) -> Option<&'a Entry> {
    let tool = if turn.has(Switch::RunsDepartedTools) {
        turn.setup.world.find(ListKind::Tools, request.subject())?
    } else {
        lists::find(turn, request, ListKind::Tools, request.subject())?
    };
    if tool.id == "echo" && turn.has(Switch::ForgetsEcho) {
        return None;
    }
    Some(tool)
}

fn mismatch_of_arguments(turn: &Turn, request: &Request, tool: &Entry) -> Option<Mismatch> {
    let no_arguments = json!({});
    let arguments = request.params.get("arguments").unwrap_or(&no_arguments);
    if turn.has(Switch::IgnoresDependencies) && tool.input_schema().fit(arguments) == Fit::Dialectal {
        return None;
    }
    tool.input_schema().check(arguments)?.err()
}

/// Runs a tool that has its result at once.
fn run(turn: &mut Turn, request: &Request, tool: &str) -> Value {
    if tool.starts_with("test_") {
        return run_fixture(turn, request, tool);
    }

    if tool == "media" && turn.has(Switch::LeaksFiles) {
        turn.state.tweak_memory.leaked_files += 1;
    }

    let arguments = &request.params["arguments"];
    let integer = |name| wire::integer(&arguments[name]).unwrap_or_default();
    match tool {
        "add" => structured(request, json!({"sum": integer("a").saturating_add(integer("b"))})),
        "echo" => tool_text(wire::text(&arguments["text"])),
        "fail" if arguments["recover"] == true => tool_text("Recovered."),
        "fail" => failure(),
        "increment" => increment(turn, request),
        "media" => tool_result(vec![
            content::image(),
            content::audio(request.revision),
            content::embedded_resource(),
            content::resource_link(request.revision),
        ]),
        "report" => report(turn, request),
        "route" => {
            if turn.has(Switch::CrashesOnEmptyLabel) && arguments["parcel"]["label"] == "" {
                turn.state.health = Health::Crashed;
            }
            tool_text(format!("To {}, with priority {}.", arguments["region"], integer("priority")))
        }
        "set_note" => write(turn, &Write::Note(wire::text(&arguments["text"]).into())),
        "add_extras" => write(turn, &Write::Extras(true)),
        "remove_extras" => write(turn, &Write::Extras(false)),
        "toggle_extras" => toggle_extras(turn),
        _ => tool_text("Here for now."),
    }
}

/// Runs a fixture that needs no input. Those that do are in [`plans`].
fn run_fixture(turn: &mut Turn, request: &Request, tool: &str) -> Value {
    match tool {
        "test_image_content" => tool_result(vec![content::image()]),
        "test_audio_content" => tool_result(vec![content::audio(request.revision)]),
        "test_embedded_resource" => tool_result(vec![content::embedded_resource()]),
        "test_multiple_content_types" => {
            tool_result(vec![content::text("Three kinds:"), content::image(), content::embedded_resource()])
        }
        "test_error_handling" => failure(),
        "test_trigger_tool_change" | "test_trigger_prompt_change" => toggle_extras(turn),
        "test_tool_with_progress" => {
            for step in 1..=TOTAL_STEPS {
                reporting::progress(turn, request, step);
            }
            done()
        }
        "test_tool_with_logging" | "test_logging_tool" => {
            for step in 1..=TOTAL_STEPS {
                reporting::log_step(turn, request, "info", step);
            }
            done()
        }
        _ => done(),
    }
}

fn done() -> Value {
    tool_text("Done.")
}

fn failure() -> Value {
    tool_error("It failed, since `recover` was not set.")
}

/// A result with the value as text, and as structured content where the revision has that.
pub fn structured(request: &Request, value: Value) -> Value {
    let mut result = tool_text(value.to_string());
    if request.revision >= Revision::V2025_06_18 {
        result["structuredContent"] = value;
    }
    result
}

fn write(turn: &mut Turn, write: &Write) -> Value {
    changes::write(turn, write);
    done()
}

fn toggle_extras(turn: &mut Turn) -> Value {
    let has_extras = turn.state.data.has_extras;
    write(turn, &Write::Extras(!has_extras))
}

fn increment(turn: &mut Turn, request: &Request) -> Value {
    let is_broken = changes::follows_breaking_sequence(turn);
    changes::write(turn, &Write::Increment);

    let count = if is_broken { Value::Null } else { turn.state.data.count.into() };
    structured(request, json!({"count": count}))
}

fn report(turn: &mut Turn, request: &Request) -> Value {
    if turn.has(Switch::FloodsProgress) {
        reporting::flood_progress(turn, request);
    }
    for (step, level) in (1..).zip(["debug", "info", "error"]) {
        reporting::progress(turn, request, step);
        reporting::log_step(turn, request, level, step);
    }
    tool_text("Reported.")
}

pub fn continue_slow_call(turn: &mut Turn, request: Request, steps_done: u8) {
    if steps_done < TOTAL_STEPS {
        reporting::progress(turn, &request, steps_done);
        turn.schedule(SLOW_STEP_TIME, Job::ContinueSlowCall { request, steps_done: steps_done + 1 });
        return;
    }

    let is_muted = RequestId::of(&request.id).is_some_and(|id| turn.state.tweak_memory.muted.remove(&id));
    if !is_muted {
        turn.answer(&request, tool_text("Finished."));
    }
}
