//! How much mcproof takes in from a server. Each limit is far above what real servers need, and keeps time and memory
//! bounded on one that is broken or hostile. `docs/limits.md` says what happens beyond each.

use std::time::Duration;

/// The greatest [`weight`] of one message, at which it takes about 160 MB once parsed.
pub const MESSAGE_WEIGHT: usize = 2_000_000;
/// A message of fewer bytes cannot be too heavy. A longer one is dropped as soon as it has been judged.
pub const BULKY: usize = 256 << 10;

/// The pages and the items of one list.
pub const PAGES: usize = 10_000;
pub const ITEMS: usize = 200_000;
/// The bytes of all the names or URIs of one list.
pub const KEY_BYTES: usize = 16 << 20;
/// How long mcproof follows the pages of one list.
pub const LISTING_TIME: Duration = Duration::from_secs(60);

/// The JSON values in one schema, its depth with references followed, and its patterns.
pub const SCHEMA_VALUES: usize = 100_000;
pub const SCHEMA_DEPTH: usize = 256;
pub const SCHEMA_PATTERNS: usize = 1000;
/// The size of one compiled pattern, and the backtracking steps that one match may take.
pub const PATTERN_BYTES: usize = 2 << 20;
pub const BACKTRACKING: usize = 100_000;

/// How many messages a server may send in a burst, not counting responses.
pub const BURST: u32 = 20_000;
/// How many more it may send for each second that passes, and for each message from the client.
pub const ALLOWANCE: u32 = 1000;

/// The bytes that a process may write to stderr.
pub const STDERR: u64 = 8 << 20;
/// How many more it may write for each message from the client.
pub const STDERR_ALLOWANCE: u64 = 16 << 10;

/// mcproof looks for keys that occur twice until it has sent a process this many messages. The search takes a second
/// pass over each message, and a server that repeats keys does so from the start.
pub const SEARCHED_MESSAGES: u32 = 2000;

/// The bytes of JSON text that are outside its strings.
pub(crate) fn punctuation(json: &[u8]) -> impl Iterator<Item = u8> {
    let mut bytes = json.iter();
    let mut is_in_string = false;
    std::iter::from_fn(move || {
        loop {
            match *bytes.next()? {
                b'"' => is_in_string = !is_in_string,
                b'\\' => {
                    // The escaped byte may be a quote.
                    bytes.next();
                }
                _ if is_in_string => {}
                byte => return Some(byte),
            }
        }
    })
}

/// A measure of the memory that JSON text takes once parsed: one for each value, and eight more for each object.
pub fn weight(json: &[u8]) -> usize {
    let weights = punctuation(json).map(|byte| match byte {
        b',' | b'[' => 1,
        b'{' => 9,
        _ => 0,
    });
    1 + weights.sum::<usize>()
}

/// The latest exceptions of a process that are kept, to be tied to its failures.
pub const EXCEPTIONS: usize = 16;
