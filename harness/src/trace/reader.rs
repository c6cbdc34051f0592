//! Reads a trace one line at a time, and parses each message only once.

use super::{
    line::{Line, MESSAGE_MEMBER},
    record::{Entry, FORMAT, Record},
};
use bytes::Bytes;
use mcproof_model::Frame;
use memchr::memmem::Finder;
use serde_json::{Value, error::Category};
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
    sync::LazyLock,
};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// Every line that mcproof writes begins like this.
const LINE_START: &[u8] = b"{\"run\":";
/// This is enough for the longest message in base64.
const MAX_LINE_BYTES: usize = 2 * Frame::LIMIT;
const BUFFER_BYTES: usize = 256 << 10;

/// Why a line cannot be read.
#[derive(Debug)]
pub struct Damage {
    /// The run that the line belongs to, if that much of it is left.
    pub run: Option<u32>,
    pub why: String,
    /// The line is not damaged, but has a format that this version of mcproof does not know.
    pub is_newer: bool,
}

/// Whether a file that begins with these bytes is a trace, even one that was cut off in its first line.
pub(super) fn looks_like_trace(beginning: &[u8]) -> bool {
    let text = beginning.strip_prefix(BYTE_ORDER_MARK).unwrap_or(beginning).trim_ascii_start();
    let first_line = text.split(|byte| *byte == b'\n').next().unwrap_or_default();

    text.starts_with(LINE_START) || LINE_START.starts_with(text) || parse(first_line).is_ok()
}

/// The lines of a trace file.
pub struct Lines {
    input: BufReader<File>,
    line: Vec<u8>,
    number: u64,
}

impl Lines {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { input: BufReader::with_capacity(BUFFER_BYTES, File::open(path)?), line: Vec::new(), number: 0 })
    }

    /// The number of the line that was read last.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The next line that is neither blank nor a comment, with its number.
    pub fn advance(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        loop {
            self.line.clear();
            self.number += 1;

            let length = self.input.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut self.line)?;
            if length == 0 {
                return Ok(None);
            }
            if length == MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
                return Err(io::Error::other(format!("it is longer than {} MiB", MAX_LINE_BYTES >> 20)));
            }

            let content = content_of(&self.line);
            let is_comment = content.starts_with(b"#") || content.starts_with(b"//");
            if !content.is_empty() && !is_comment {
                return Ok(Some((self.number, content_of(&self.line))));
            }
        }
    }
}

/// Any line may have a byte order mark, because several traces may have been joined.
fn content_of(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii()
}

pub fn parse(line: &[u8]) -> Result<Record, Damage> {
    let parsed = parse_record(line);

    // A line of a newer format may well not parse as this one.
    let format = match &parsed {
        Ok(Record { entry: Entry::Begin(about), .. }) => Some(about.format.into()),
        Ok(_) => None,
        Err(_) => serde_json::from_slice::<Value>(line).ok().and_then(|line| line["about"]["format"].as_u64()),
    };
    if let Some(format) = format
        && format > FORMAT.into()
    {
        let why = format!("it is of format {format}, and this version of mcproof reads format {FORMAT}");
        return Err(Damage { run: None, why, is_newer: true });
    }

    parsed.map_err(|why| Damage { run: run_of(line), why, is_newer: false })
}

fn parse_record(line: &[u8]) -> Result<Record, String> {
    if let Some((rest, message)) = split_off_message(line) {
        return Ok(rest.into_record(Some(message))?);
    }

    let whole: Line = serde_json::from_slice(line).map_err(explain)?;
    Ok(whole.into_record(None)?)
}

/// Parses the message separately from the rest of the line, so that the frame keeps the bytes that were sent. Returns
/// `None` unless the message is the line's last member.
fn split_off_message(line: &[u8]) -> Option<(Line, Frame)> {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(MESSAGE_MEMBER));

    let (before, member) = line.split_at(FINDER.find(line)?);
    let message = member[MESSAGE_MEMBER.len()..].strip_suffix(b"}")?;

    let frame = Frame::read(Bytes::copy_from_slice(message));
    if frame.json.is_err() {
        return None;
    }

    let rest = serde_json::from_slice(&[before, b"}"].concat()).ok()?;
    Some((rest, frame))
}

fn explain(error: serde_json::Error) -> String {
    match error.classify() {
        Category::Eof => "it is cut off".into(),
        Category::Data => error.to_string().replace("at line 1 column", "at column"),
        Category::Io | Category::Syntax => format!("it is not JSON from column {}", error.column()),
    }
}

/// The run of a damaged line, which can be read as long as the line's beginning is intact.
fn run_of(line: &[u8]) -> Option<u32> {
    let from_number = line.strip_prefix(LINE_START)?;
    let number = &from_number[..memchr::memchr(b',', from_number)?];
    std::str::from_utf8(number).ok()?.parse().ok()
}
