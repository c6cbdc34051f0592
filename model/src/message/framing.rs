//! Turns the lines of a server's stdout into frames.
//!
//! A message that is spread over several lines, or shares its line, is recovered and marked as misframed.
//! That way one fault gives one finding, and not also an unanswered request.

use crate::{Frame, Unreadable};
use bytes::Bytes;
use serde::de::IgnoredAny;

/// The most bytes that are held back in the hope that further lines complete them to a message.
const MAX_HELD_BYTES: usize = 4 << 20;
/// How often the held bytes are parsed before that hope is given up.
const MAX_PARSE_ATTEMPTS: u32 = 32;

#[derive(Debug, Default)]
pub struct Framer {
    /// The lines of a message that has begun and not yet ended.
    held: Vec<u8>,
    parse_attempts: u32,
}

impl Framer {
    /// Takes one line without its newline, and appends the frames that it completes.
    pub fn push(&mut self, line: Bytes, frames: &mut Vec<Frame>) {
        let frame = Frame::read(line);
        if is_message(&frame) {
            self.flush(frames);
            frames.push(frame);
        } else if !self.held.is_empty() {
            self.continue_held(&frame.bytes, frames);
        } else if frame.json != Err(Unreadable::NotJson) {
            frames.push(frame);
        } else if frame.bytes.starts_with(b"{") && is_unfinished(&frame.bytes) {
            self.held.extend_from_slice(&frame.bytes);
        } else if let Some(mut parts) = split(&frame.bytes) {
            frames.append(&mut parts);
        } else {
            frames.push(frame);
        }
    }

    fn continue_held(&mut self, line: &[u8], frames: &mut Vec<Frame>) {
        self.held.push(b'\n');
        self.held.extend_from_slice(line);

        // Pretty-printers indent all but the last line, so parsing only there keeps the cost linear.
        let may_be_last = line.trim_ascii_end().ends_with(b"}") && !line.starts_with(b"  ");
        if may_be_last {
            self.parse_attempts += 1;
        }

        let is_hopeless = self.held.len() > MAX_HELD_BYTES || self.parse_attempts > MAX_PARSE_ATTEMPTS;
        if is_hopeless || (may_be_last && !is_unfinished(&self.held)) {
            self.flush(frames);
        }
    }

    /// Makes a frame of whatever is held back, as at the end of the output.
    pub fn flush(&mut self, frames: &mut Vec<Frame>) {
        self.parse_attempts = 0;
        if !self.held.is_empty() {
            frames.push(Frame { is_misframed: true, ..Frame::read(std::mem::take(&mut self.held).into()) });
        }
    }
}

fn is_message(frame: &Frame) -> bool {
    frame.value().get("jsonrpc").is_some()
}

fn is_unfinished(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_err_and(|error| error.is_eof())
}

/// The parts of a line that holds several messages, or other text before a message. `None` for any other line.
fn split(line: &Bytes) -> Option<Vec<Frame>> {
    let start = line.windows(2).position(|pair| pair == b"{\"")?;
    // A log line that quotes a message is not that message, and usually ends its own words with a colon.
    if line[..start].trim_ascii_end().ends_with(b":") {
        return None;
    }

    let mut parts = Vec::new();
    let mut end = start;
    let mut values = serde_json::Deserializer::from_slice(&line[start..]).into_iter::<IgnoredAny>();
    while let Some(Ok(_)) = values.next() {
        let next_end = start + values.byte_offset();
        // Where other text comes first, that text is the one fault of the line.
        parts.push(Frame { is_misframed: start == 0, ..Frame::read(line.slice(end..next_end)) });
        end = next_end;
    }

    let has_trailing_text = !line[end..].trim_ascii().is_empty();
    if has_trailing_text || !parts.iter().all(is_message) {
        return None;
    }
    if start > 0 {
        parts.insert(0, Frame::read(line.slice(..start)));
    }
    Some(parts)
}
