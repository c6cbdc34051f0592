//! The words in which a server refuses odd requests. They come from its SDK, and so tell which one that is.

use crate::{Oddity, protocol::Response, wire, without_variables};
use std::collections::{BTreeMap, BTreeSet};

/// How many answers are read for each oddity, and how much of each.
const MAX_ANSWERS: u8 = 4;
const MAX_WORDING: usize = 80;

/// JSON-RPC suggests these, so anybody may use them.
const COMMON: [&str; 5] = ["parse error", "invalid request", "method not found", "invalid params", "internal error"];

#[derive(Clone, Debug, Default)]
pub struct Wordings {
    answers_read: BTreeMap<Oddity, u8>,
    /// Only checksums are kept, since a refusal may repeat a secret. They are the same in every build.
    pub checksums: BTreeSet<u32>,
}

impl Wordings {
    pub(crate) fn note(&mut self, response: &Response) {
        let Some(oddity) = response.request.oddity.filter(|oddity| *oddity != Oddity::InvalidArguments) else { return };
        let answers = self.answers_read.entry(oddity).or_default();
        let Some(complaint) = response.complaint().filter(|_| *answers < MAX_ANSWERS) else { return };
        *answers += 1;

        let words = without_variables(&wire::clip(complaint, MAX_WORDING)).to_lowercase();
        if !words.is_empty() && !COMMON.contains(&words.trim_end_matches('.')) {
            let wording = format!("{} {} {words}", oddity.name(), response.code().unwrap_or_default());
            self.checksums.insert(crc32fast::hash(wording.as_bytes()));
        }
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.checksums.extend(&other.checksums);
    }
}
