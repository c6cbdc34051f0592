//! The shapes of what clients answer.

use super::{META, OBJECT, Shape, Shape::*, TEXTS, client_features::MESSAGE, optional, required};
use crate::Method;

static ROOTS: Shape = Object(&[required("roots", &List(&Object(&[required("uri", &Text), optional("name", &Text)])))]);

static SAMPLE: Shape = All(&[&MESSAGE, &Object(&[required("model", &Text), optional("stopReason", &Text)])]);

static ELICITED: Shape = Object(&[
    required("action", &OneOf(&["accept", "decline", "cancel"])),
    optional("content", &Map(&Either(&[&Text, &Number, &Bool, &TEXTS]))),
    optional("_meta", &META),
]);

/// The shape of a client's result.
pub fn answer(method: Method) -> &'static Shape {
    match method {
        Method::ListRoots => &ROOTS,
        Method::CreateMessage => &SAMPLE,
        Method::Elicit => &ELICITED,
        _ => &OBJECT,
    }
}
