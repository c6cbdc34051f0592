//! How much of a server is taken in. Each limit is far above what real servers need, and keeps time and memory
//! bounded on one that is broken or hostile. `docs/limits.md` says what happens beyond each.

use std::time::Duration;

/// The weight of one message, at which it takes about 160 MB once parsed.
pub const MESSAGE_WEIGHT: usize = 2_000_000;
/// No shorter message can be too heavy, and nobody keeps a longer one for longer than it takes to judge it.
pub const BULKY: usize = 256 << 10;

pub const PAGES: usize = 10_000;
pub const ITEMS: usize = 200_000;
/// The bytes of all the names or URIs of one list.
pub const KEY_BYTES: usize = 16 << 20;
pub const LISTING_TIME: Duration = Duration::from_secs(60);

/// The JSON values in one schema, and how deep it leads through its references.
pub const SCHEMA_VALUES: usize = 100_000;
pub const SCHEMA_DEPTH: usize = 256;
pub const SCHEMA_PATTERNS: usize = 1000;
/// The size of one compiled pattern, and the steps back that one match may take.
pub const PATTERN_BYTES: usize = 2 << 20;
pub const BACKTRACKING: usize = 100_000;

/// How many messages that answer nothing a server may send in a burst, and how many more each second and each
/// message of the client's earns it.
pub const BURST: u32 = 20_000;
pub const ALLOWANCE: u32 = 1000;

/// The bytes that a process may write to stderr, and how many more each message of the client's earns it.
pub const STDERR: u64 = 8 << 20;
pub const STDERR_ALLOWANCE: u64 = 16 << 10;

/// Keys that occur twice are sought until a process has been sent so many messages. It takes a second pass, and a
/// server that writes them does so from the start.
pub const SEARCHED_MESSAGES: u32 = 2000;

/// The bytes of JSON text that are outside its strings.
pub(crate) fn punctuation(json: &[u8]) -> impl Iterator<Item = u8> {
    let (mut is_text, mut bytes) = (false, json.iter());
    std::iter::from_fn(move || {
        loop {
            match *bytes.next()? {
                b'"' => is_text = !is_text,
                b'\\' => _ = bytes.next(),
                _ if is_text => {}
                byte => return Some(byte),
            }
        }
    })
}

/// What JSON text will take once parsed: one for each value, and eight more for each object.
pub fn weight(json: &[u8]) -> usize {
    let weights = punctuation(json).map(|byte| match byte {
        b',' | b'[' => 1,
        b'{' => 9,
        _ => 0,
    });
    1 + weights.sum::<usize>()
}
