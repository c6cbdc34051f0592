//! Turns the lines of a server's stdout into frames.
//!
//! A message that is spread over several lines, or shares its line, is recovered and marked as misframed.
//! That way one fault gives one finding, and not also an unanswered request.

use crate::{Frame, Unreadable};
use bytes::Bytes;
use serde::de::IgnoredAny;

/// The most that is held back in the hope that it ends as one message.
const MAX_HELD_BYTES: usize = 4 << 20;
/// How often it is parsed in that hope.
const MAX_TRIES: u32 = 32;

#[derive(Debug, Default)]
pub struct Framer {
    held: Vec<u8>,
    tries: u32,
}

impl Framer {
    /// Takes one line without its newline.
    pub fn push(&mut self, line: Bytes, frames: &mut Vec<Frame>) {
        let frame = Frame::read(line);
        if frame.value().get("jsonrpc").is_some() {
            self.flush(frames);
            frames.push(frame);
        } else if !self.held.is_empty() {
            self.held.push(b'\n');
            self.held.extend_from_slice(&frame.bytes);
            // Printers indent all but the last line, so parsing only there keeps the cost linear.
            let may_end = frame.bytes.trim_ascii_end().ends_with(b"}") && !frame.bytes.starts_with(b"  ");
            self.tries += u32::from(may_end);
            if self.held.len() > MAX_HELD_BYTES || self.tries > MAX_TRIES || may_end && !is_unfinished(&self.held) {
                self.flush(frames);
            }
        } else if frame.json != Err(Unreadable::NotJson) {
            frames.push(frame);
        } else if frame.bytes.starts_with(b"{") && is_unfinished(&frame.bytes) {
            self.held.extend_from_slice(&frame.bytes);
        } else {
            split(frame, frames);
        }
    }

    /// Gives up what is held, as at the end of the output.
    pub fn flush(&mut self, frames: &mut Vec<Frame>) {
        self.tries = 0;
        if !self.held.is_empty() {
            frames.push(Frame { is_misframed: true, ..Frame::read(std::mem::take(&mut self.held).into()) });
        }
    }
}

fn is_unfinished(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_err_and(|error| error.is_eof())
}

/// Finds the messages in a line that holds several, or other text before them.
fn split(line: Frame, frames: &mut Vec<Frame>) {
    let start = line.bytes.windows(2).position(|pair| pair == b"{\"").unwrap_or(line.bytes.len());
    let mut values = serde_json::Deserializer::from_slice(&line.bytes[start..]).into_iter::<IgnoredAny>();
    let (mut found, mut end) = (Vec::new(), start);
    while let Some(Ok(_)) = values.next() {
        let next = start + values.byte_offset();
        found.push(Frame { is_misframed: start == 0, ..Frame::read(line.bytes.slice(end..next)) });
        end = next;
    }
    // A log line that quotes a message is not that message, and usually ends its own words with a colon.
    let is_quotation = line.bytes[..start].trim_ascii_end().ends_with(b":");
    let is_whole = line.bytes[end..].trim_ascii().is_empty();
    if found.is_empty() || is_quotation || !is_whole || found.iter().any(|frame| frame.value().get("jsonrpc").is_none())
    {
        return frames.push(line);
    }
    frames.extend((start > 0).then(|| Frame::read(line.bytes.slice(..start))));
    frames.append(&mut found);
}
