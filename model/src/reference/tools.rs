//! Tool calls, with the progress, logs and requests for input that travel with them.

use super::{
    Health,
    changes::Write,
    content::{self, text},
    scripts::Script,
    server::{Call, Job, Turn},
    tweak::{FLOOD, Switch},
    world::Presence,
};
use crate::{ListKind, LogLevel, Method, Oddity, Revision, schema::Fit, wire, wire::RequestId};
use serde_json::{Value, json};
use std::time::Duration;

const STEPS: u8 = 3;
const STEP: Duration = Duration::from_millis(100);

/// The steps that a call has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Progress(pub u8);

pub(super) fn say(words: impl Into<String>) -> Value {
    wire::object([("content", vec![text(words)].into())])
}

pub(super) fn failure(words: impl Into<String>) -> Value {
    json!({"content": [text(words)], "isError": true})
}

fn structured(call: &Call, value: Value) -> Value {
    let mut result = say(value.to_string());
    if call.revision >= Revision::V2025_06_18 {
        result["structuredContent"] = value;
    }
    result
}

impl Turn<'_> {
    pub fn call_tool(&mut self, call: Call) {
        let name = call.subject();
        let entry = match self.has(Switch::RunsDepartedTools) {
            true => self.setup.world.find(ListKind::Tools, name),
            false => self.entry(&call, ListKind::Tools, name),
        };
        let Some(entry) = entry.filter(|entry| entry.role != "echo" || !self.has(Switch::ForgetsEcho)) else {
            let complaint = format!("Unknown tool: {}", wire::clip(name, 200));
            return self.refuse(&call, Oddity::UnknownTool, wire::INVALID_PARAMS, &complaint);
        };
        let none = json!({});
        let arguments = call.params.get("arguments").unwrap_or(&none);
        let is_overlooked =
            || self.has(Switch::IgnoresDependencies) && entry.input_schema().fit(arguments) == Fit::Dialectal;
        if let Some(Err(mismatch)) = entry.input_schema().check(arguments).filter(|_| !is_overlooked()) {
            let result = failure(format!("Invalid arguments: {}", mismatch.message));
            return self.answer_odd(&call, Some(Oddity::InvalidArguments), result);
        }
        self.earn(&call, Presence::AfterCall);
        if self.serve_as_task(&call, entry) {
            return;
        }
        let result = match entry.role {
            "slow" => return self.continue_slow(call, Progress(0)),
            _ if self.delegates(&call) => return self.delegate(call),
            role if let Some(script) = Script::of(role, &call) => return self.converse(call, &script),
            role if role.starts_with("test_") => self.run_fixture(&call, role),
            role => self.run(&call, role, arguments),
        };
        self.answer(&call, result);
    }

    pub fn run(&mut self, call: &Call, role: &str, arguments: &Value) -> Value {
        let number = |name| wire::integer(&arguments[name]).unwrap_or_default();
        let write = match role {
            "add" => return structured(call, json!({"sum": number("a").saturating_add(number("b"))})),
            "echo" => return say(wire::text(&arguments["text"])),
            "fail" if arguments["recover"] == true => return say("Recovered."),
            "fail" => return failure("It failed, since `recover` was not set."),
            "increment" => return self.increment(call),
            "media" => {
                let revision = call.revision;
                let blocks = [content::image(), content::audio(revision), content::embedded(), content::link(revision)];
                return json!({"content": blocks});
            }
            "report" => {
                let token = call.params["_meta"].get("progressToken").filter(|_| self.has(Switch::FloodsProgress));
                for (token, step) in token.iter().flat_map(|token| (0..FLOOD).map(move |step| (token, step))) {
                    let progress = f64::from(step) / f64::from(FLOOD);
                    self.notify(call, Method::Progress, json!({"progressToken": token, "progress": progress}));
                }
                for (step, level) in (1..).zip(["debug", "info", "error"]) {
                    self.report(call, Progress(step));
                    self.log(call, level, format!("Step {step} is done."));
                }
                return say("Reported.");
            }
            "route" => {
                if self.has(Switch::CrashesOnEmptyLabel) && arguments["parcel"]["label"] == "" {
                    self.state.health = Health::Crashed;
                }
                return say(format!("To {}, with priority {}.", arguments["region"], number("priority")));
            }
            "set_note" => Write::Note(wire::text(&arguments["text"]).into()),
            "add_extras" => Write::Extras(true),
            "remove_extras" => Write::Extras(false),
            "toggle_extras" => Write::Extras(!self.state.data.has_extras),
            _ => return say("Here for now."),
        };
        self.write(&write);
        say("Done.")
    }

    fn increment(&mut self, call: &Call) -> Value {
        let (note, extras) = (Write::Note("".into()), Write::Extras(true));
        let is_broken = self.state.residue.latest_writes == [&note, &extras, &note].map(std::mem::discriminant);
        self.write(&Write::Increment);
        structured(call, json!({"count": (!is_broken).then_some(self.state.data.count)}))
    }

    pub fn continue_slow(&mut self, call: Call, Progress(done): Progress) {
        if done == STEPS {
            let is_cancelled = RequestId::of(&call.id).is_some_and(|id| self.state.residue.muted.remove(&id));
            return if !is_cancelled {
                self.answer(&call, say("Finished."))
            };
        }
        self.report(&call, Progress(done));
        self.schedule(STEP, Job::Continue(call, Progress(done + 1)));
    }

    pub fn report(&mut self, call: &Call, Progress(done): Progress) {
        if let Some(token) = call.params["_meta"].get("progressToken") {
            self.notify(call, Method::Progress, json!({"progressToken": token, "progress": done, "total": STEPS}));
        }
    }

    pub fn log(&mut self, call: &Call, level: &str, words: String) {
        let floor = match call.revision.is_modern() {
            true => LogLevel::of(wire::text(&call.params["_meta"][wire::LOG_LEVEL])),
            false => self.peer(call.connection).log_level.or(LogLevel::of("info")),
        };
        let is_wanted = match floor {
            Some(_) => LogLevel::of(level) >= floor || self.has(Switch::IgnoresLogLevel),
            None => self.has(Switch::LogsUnasked),
        };
        if is_wanted {
            self.notify(call, Method::Log, json!({"level": level, "logger": "report", "data": words}));
        }
    }
}
