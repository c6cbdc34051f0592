//! Progress notifications and log messages.

use crate::{
    LogLevel, Method,
    reference::{request::Request, switch::Switch, turn::Turn, tweak::FLOOD_MESSAGES},
    wire,
};
use serde_json::json;

/// Every tool and task that reports progress has this many steps.
pub const TOTAL_STEPS: u8 = 3;

/// The level of a session that has not set one.
const DEFAULT_LEVEL: &str = "info";

/// Sends progress, if the request asked for it.
pub fn progress(turn: &mut Turn, request: &Request, steps_done: u8) {
    if let Some(token) = request.progress_token() {
        let params = json!({"progressToken": token, "progress": steps_done, "total": TOTAL_STEPS});
        turn.notify(request, Method::Progress, params);
    }
}

/// Sends the progress of the first step in a flood of tiny parts.
pub fn flood_progress(turn: &mut Turn, request: &Request) {
    let Some(token) = request.progress_token() else { return };
    for part in 0..FLOOD_MESSAGES {
        let progress = f64::from(part) / f64::from(FLOOD_MESSAGES);
        turn.notify(request, Method::Progress, json!({"progressToken": token, "progress": progress}));
    }
}

pub fn set_level(turn: &mut Turn, request: &Request) {
    turn.client_mut(request.connection).log_level = LogLevel::of(wire::text(&request.params["level"]));
    turn.answer(request, json!({}));
}

/// Logs that a step is done, if the client wants messages of this level.
pub fn log_step(turn: &mut Turn, request: &Request, level: &str, step: u8) {
    let lowest_wanted = if request.revision.is_modern() {
        LogLevel::of(wire::text(&request.params["_meta"][wire::LOG_LEVEL]))
    } else {
        turn.client(request.connection).log_level.or(LogLevel::of(DEFAULT_LEVEL))
    };
    let is_sent = match lowest_wanted {
        Some(lowest) => LogLevel::of(level) >= Some(lowest) || turn.has(Switch::IgnoresLogLevel),
        None => turn.has(Switch::LogsUnasked),
    };

    if is_sent {
        let params = json!({"level": level, "logger": "report", "data": format!("Step {step} is done.")});
        turn.notify(request, Method::Log, params);
    }
}
