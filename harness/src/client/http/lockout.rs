//! Notices when a server has begun to turn the client away, so that the run ends and does not go on knocking.

/// This many refusals in a row are about the client, and not about one kind of request.
const MAX_REFUSALS: u32 = 3;

pub const RATE_LIMITED: &str = "the server keeps answering HTTP 429; try again later, or lower --rate";
const ACCESS_DENIED: &str = "the server has begun to refuse access (HTTP 401 or 403); a token may have expired";

#[derive(Default)]
pub struct Lockout {
    /// How many responses in a row were a 429 that could not be waited out.
    rate_limited: u32,
    /// How many checks for life in a row were answered with 401 or 403.
    denied: u32,
}

impl Lockout {
    pub(super) fn note_status(&mut self, status: u16, is_liveness_check: bool) {
        self.rate_limited = if status == 429 { self.rate_limited + 1 } else { 0 };
        if is_liveness_check {
            self.denied = if matches!(status, 401 | 403) { self.denied + 1 } else { 0 };
        }
    }

    /// Why nothing more should be sent, if that is so.
    pub fn reason(&self) -> Option<&'static str> {
        if self.rate_limited >= MAX_REFUSALS {
            Some(RATE_LIMITED)
        } else if self.denied >= MAX_REFUSALS {
            Some(ACCESS_DENIED)
        } else {
            None
        }
    }
}
