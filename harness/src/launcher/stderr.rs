//! Finds the error in what a server has written to stderr.

use mcproof_model::{CodeLine, Exception, rules::app::runtime_errors::split_class};

/// The signs of the frame that some loggers draw around a traceback.
const FRAME: &[char] = &[' ', '│', '╭', '╰', '╮', '╯', '─'];
/// Code below these folders is not the author's.
const LIBRARIES: [&str; 3] = ["site-packages", "/lib/python", "<frozen"];
const MAX_EXCEPTION: usize = 600;

/// Whether the line names an error, as `TypeError: x is not a function` and `panic: …` do.
pub fn names_error(line: &str) -> bool {
    let line = line.trim_matches(FRAME);
    !split_class(line).0.is_empty() || line.starts_with("panic: ") || line.contains("panicked at")
}

/// The text from the last line that names an error, without the digits that differ from run to run.
pub fn stack(stderr: &str) -> Option<String> {
    let lines: Vec<_> = stderr.lines().collect();
    let start = lines.iter().rposition(|line| names_error(line))?;
    Some(lines[start..].concat().replace(|character: char| character.is_ascii_digit(), ""))
}

/// The last exception of a Python traceback that is not an SDK's wrapper for another.
pub fn traceback(stderr: &str) -> Option<Exception> {
    let mut found = None;
    let mut place = None;

    for line in stderr.lines().map(|line| line.trim_matches(FRAME)) {
        if let Some(here) = place_in(line) {
            place = Some(here);
        }

        let (class, _) = split_class(line);
        let is_wrapper = ["ToolError", "ResourceError", "PromptError"].iter().any(|wrapper| class.ends_with(wrapper));
        if !class.is_empty() && !is_wrapper && line.len() <= MAX_EXCEPTION {
            found = Some(Exception { text: line.into(), code: place.take(), raiser: None, escaped: true });
        }
    }
    found
}

/// Reads `File "/app/notes.py", line 12, in get` or `/app/notes.py:12 in get`.
fn place_in(line: &str) -> Option<CodeLine> {
    let (path, rest) = match line.strip_prefix("File \"") {
        Some(rest) => rest.split_once("\", line ")?,
        None => line.split_once(':').filter(|(path, _)| path.starts_with('/') && path.ends_with(".py"))?,
    };
    if LIBRARIES.iter().any(|library| path.contains(library)) {
        return None;
    }

    let line = rest.split([',', ' ']).next()?.parse().ok()?;
    Some(CodeLine { file: path.into(), line, text: String::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_traceback_gives_the_authors_last_exception_and_line() {
        let stderr = r#"Traceback (most recent call last):
  File "/app/notes.py", line 7, in find
KeyError: 'a'
During handling of the above exception, another exception occurred:
  File "/app/notes.py", line 9, in find
  File "/usr/lib/python3.11/json/decoder.py", line 3, in decode
ValueError: no such note
mcp.server.UnexpectedToolError: Error executing tool find"#;

        let Exception { text, code, .. } = traceback(stderr).unwrap();
        assert_eq!((&*text, &*code.unwrap().place()), ("ValueError: no such note", "notes.py:9"));
        assert_eq!(traceback("INFO: listening"), None);
    }
}
