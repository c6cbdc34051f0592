//! The shapes of tasks: those of 2025-11-25, and those of the extension that takes their place in 2026-07-28.

use super::{
    OBJECT, Requirement,
    Shape::{self, *},
    client_features::INPUT_REQUEST,
    optional, required,
};
use crate::{Revision::*, Span, TaskStatus};

static LIFETIME: Shape = Either(&[&Integer, &Null]);

pub static TASK_ID: Shape = Object(&[required("taskId", &Text)]);

pub static TASK_STATE: Shape = Object(&[
    required("taskId", &Text),
    required("status", &OneOf(TaskStatus::NAMES)),
    optional("statusMessage", &Text),
    required("createdAt", &Text).demanded_by(Requirement::TaskTimestamps),
    required("lastUpdatedAt", &Text).demanded_by(Requirement::TaskTimestamps),
    required("ttl", &LIFETIME).during(Span::only(V2025_11_25)).demanded_by(Requirement::TaskLifetime),
    optional("pollInterval", &Integer).during(Span::only(V2025_11_25)),
    required("ttlMs", &LIFETIME).since(V2026_07_28).demanded_by(Requirement::TaskLifetime),
    optional("pollIntervalMs", &Integer).since(V2026_07_28),
]);

/// What the extension adds to a task's state. The status decides which of these members has to be there.
pub static TASK_DETAILS: Shape = Object(&[
    optional("inputRequests", &Map(&INPUT_REQUEST)).since(V2026_07_28),
    optional("result", &OBJECT).since(V2026_07_28),
    optional("error", &Object(&[required("code", &Integer), required("message", &Text)])).since(V2026_07_28),
]);
