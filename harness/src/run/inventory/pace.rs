//! How often a survey fetches what is large.
//!
//! A survey with a limit comes after every call. It takes a long list or a large result only now and then, or the time
//! would grow with the number of tools times that size.

use mcproof_model::{ListKind, Method, wire};
use serde_json::Value;
use std::collections::BTreeMap;

/// What one survey may spend on one list and on one result, on average.
const ITEMS_PER_SURVEY: usize = 100;
const BYTES_PER_SURVEY: usize = 256 << 10;

#[derive(Default)]
pub struct SurveyPace {
    /// For each kind of list, the items that surveys have saved up since they last fetched it.
    credit: [usize; ListKind::ALL.len()],
    /// The resources and tools with large results, and how many more surveys leave each out.
    surveys_to_skip: BTreeMap<String, usize>,
}

impl SurveyPace {
    pub fn note_result(&mut self, method: Method, params: &Value, bytes: usize) {
        if bytes >= BYTES_PER_SURVEY
            && let Some(key) = method.name_key()
        {
            self.surveys_to_skip.insert(wire::text(&params[key]).into(), bytes / BYTES_PER_SURVEY);
        }
    }

    pub fn knows_large_results(&self) -> bool {
        !self.surveys_to_skip.is_empty()
    }

    /// Whether the survey that is beginning fetches this list.
    pub fn is_list_due(&mut self, kind: ListKind, length: usize, is_full_survey: bool) -> bool {
        let credit = &mut self.credit[kind as usize];
        *credit += ITEMS_PER_SURVEY;

        let is_due = is_full_survey || *credit >= length;
        if is_due {
            *credit = 0;
        }
        is_due
    }

    /// Whether the survey that is beginning reads this resource or calls this tool.
    pub fn is_due(&mut self, name: &str) -> bool {
        match self.surveys_to_skip.get_mut(name) {
            None | Some(0) => true,
            Some(to_skip) => {
                *to_skip -= 1;
                false
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_result_sits_out_surveys_in_proportion_to_its_size() {
        let mut pace = SurveyPace::default();
        pace.note_result(Method::ReadResource, &json!({"uri": "a://large"}), 3 * BYTES_PER_SURVEY);
        pace.note_result(Method::ReadResource, &json!({"uri": "a://small"}), BYTES_PER_SURVEY - 1);
        pace.note_result(Method::CallTool, &json!({"name": "dump"}), BYTES_PER_SURVEY);

        let mut skipped = |name| (0..9).position(|_| pace.is_due(name));
        assert_eq!([skipped("a://large"), skipped("a://small"), skipped("dump")], [Some(3), Some(0), Some(1)]);
    }
}
