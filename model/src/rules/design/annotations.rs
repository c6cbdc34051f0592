//! A tool's hints: whether it has them, and whether they can all be true.

use super::{ANNOTATED, ANNOTATIONS_AGREE, pass_or_advise};
use crate::{ListKind::Tools, naming::Intent, rules::Judge};
use serde_json::Value;

pub(super) fn on_tool(judge: &mut Judge, name: &str, intent: Option<Intent>, annotations: &Value) {
    let [read_only, destructive] = ["readOnlyHint", "destructiveHint"].map(|hint| annotations[hint].as_bool());
    if read_only.or(destructive).is_none() {
        return pass_or_advise(judge, Tools, &ANNOTATED, name, Some("A tool does not say whether it writes."));
    }
    judge.pass(&ANNOTATED);
    let complaint = match (read_only == Some(true), destructive, intent) {
        (true, Some(true), _) => Some("A tool is marked both read-only and destructive."),
        (true, _, Some(Intent::Writes | Intent::Destroys)) => {
            Some("A tool is marked read-only, but its name says that it writes.")
        }
        (false, Some(true), Some(Intent::Reads)) => {
            Some("A tool is marked destructive, but its name says that it reads.")
        }
        (false, Some(false), Some(Intent::Destroys)) => {
            Some("A tool is marked as only adding, but its name says that it destroys.")
        }
        _ => None,
    };
    pass_or_advise(judge, Tools, &ANNOTATIONS_AGREE, name, complaint);
}
