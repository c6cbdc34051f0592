//! Reads the `envFile` of a host's entry. As in VS Code, a value without quotes may have spaces in it, and `$` and `\`
//! are plain text. The dotenv crates follow the shell instead, and would cut a password short at its `$`.

use super::source::Source;
use mcproof_scenarios::Error;

const QUOTES: [char; 3] = ['"', '\'', '`'];

pub fn variables(source: &Source) -> Result<Vec<(String, String)>, Error> {
    let mut variables = Vec::new();
    let mut rest = source.text.as_str();
    loop {
        rest = rest.trim_start();
        if rest.is_empty() {
            return Ok(variables);
        }

        // Comments, and lines that set nothing, are skipped.
        let offset = source.text.len() - rest.len();
        let (line, later_lines) = split_line(rest);
        let is_comment = line.starts_with('#');
        let (Some(separator), false) = (line.find(['=', ':']), is_comment) else {
            rest = later_lines;
            continue;
        };

        let name = line[..separator].trim_end();
        let name = name.strip_prefix("export ").unwrap_or(name).trim_start();
        let (value, after) = split_value(&rest[separator + 1..]).map_err(|why| source.mistake(offset, why))?;
        if !name.is_empty() {
            variables.push((name.into(), value));
        }
        rest = after;
    }
}

/// Splits the text into the value at its start, and the lines after that value.
fn split_value(text: &str) -> Result<(String, &str), &'static str> {
    let trimmed = text.trim_start_matches([' ', '\t']);
    let Some(quote) = trimmed.chars().next().filter(|first| QUOTES.contains(first)) else {
        let (line, later_lines) = split_line(text);
        let comment = [" #", "\t#"].into_iter().filter_map(|start| line.find(start)).min();
        return Ok((line[..comment.unwrap_or(line.len())].trim().into(), later_lines));
    };

    let inside = &trimmed[1..];
    let end = closing_quote(inside, quote).ok_or("the quote of this value is not closed")?;

    let (trailer, later_lines) = split_line(&inside[end + 1..]);
    if !trailer.trim().is_empty() && !trailer.trim_start().starts_with('#') {
        return Err("this value goes on after its closing quote");
    }

    let value = inside[..end].replace("\r\n", "\n");
    Ok((if quote == '"' { unescape(&value) } else { value }, later_lines))
}

/// Only a double quote can be escaped, by an odd number of backslashes.
fn closing_quote(inside: &str, quote: char) -> Option<usize> {
    let backslashes_before = |index: usize| inside[..index].chars().rev().take_while(|c| *c == '\\').count();

    let mut quotes = inside.match_indices(quote).map(|(index, _)| index);
    quotes.find(|index| quote != '"' || backslashes_before(*index) % 2 == 0)
}

fn unescape(value: &str) -> String {
    let parts = value.split(r"\\").map(|part| part.replace(r"\n", "\n").replace(r"\r", "\r").replace("\\\"", "\""));
    parts.collect::<Vec<_>>().join(r"\")
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once(['\r', '\n']).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<(String, String)>, Error> {
        variables(&Source { path: ".env".into(), text: text.into() })
    }

    #[test]
    fn each_way_of_writing_a_value_is_read() {
        for (line, value) in [
            ("V='abc' # don't share", "abc"),
            ("V=\"abc\" # the \"real\" one", "abc"),
            ("V=\"one\r\ntwo\"", "one\ntwo"),
            (r#"V="one\ntwo \"three\" \\n""#, "one\ntwo \"three\" \\n"),
            (r"V='one\ntwo'", r"one\ntwo"),
            ("export V = two words\t# why", "two words"),
            ("V=pa$sword#1", "pa$sword#1"),
            (r"V=C:\Users\it's", r"C:\Users\it's"),
            ("V: a=b", "a=b"),
            ("V= # none", ""),
        ] {
            let expected = [("V".into(), value.into()), ("W".into(), "1".into())];
            assert_eq!(read(&format!("# V=no\r\n\r\n{line}\r\nW=1")).unwrap(), expected, "{line}");
        }
    }

    #[test]
    fn a_broken_quote_is_a_mistake_at_its_line() {
        for text in ["A=1\nV=\"abc\nW=1\n", "A=1\nV='abc\nW='1'\n", "A=1\nV='a'b"] {
            assert_eq!(read(text).unwrap_err().line, 2, "{text}");
        }
    }
}
