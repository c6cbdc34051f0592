//! Values that only the server can give out. A step is written before the search, so it has a placeholder for each.

use crate::{Revision, task};
use compact_str::CompactString;
use serde_json::Value;

/// As a `taskId`, it stands for the latest task that the client was given.
pub const LATEST_TASK: &str = "latest-task";
/// As a `cursor`, it stands for the latest cursor that either connection was given.
pub const LATEST_CURSOR: &str = "latest-cursor";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Handles {
    task: Option<CompactString>,
    cursor: Option<CompactString>,
}

impl Handles {
    pub fn learn(&mut self, result: &Value, revision: Revision) {
        if let Some(task) = task::created(result, revision) {
            self.task = task["taskId"].as_str().map(Into::into);
        }
        if let Some(cursor) = result["nextCursor"].as_str() {
            self.cursor = Some(cursor.into());
        }
    }

    /// The params with each placeholder replaced, or `None` if the server has not yet given such a value.
    pub fn fill_in(&self, params: &Value) -> Option<Value> {
        let mut params = params.clone();

        if params["taskId"] == LATEST_TASK {
            params["taskId"] = self.task.as_deref()?.into();
        }
        if params["cursor"] == LATEST_CURSOR {
            params["cursor"] = self.cursor.as_deref()?.into();
        }
        Some(params)
    }
}
