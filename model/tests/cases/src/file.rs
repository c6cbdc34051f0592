//! Turns the text of a `.case` file into one script for each row of each case.

use std::cmp::Reverse;

pub struct Case {
    pub line: usize,
    pub title: String,
    pub script: String,
}

pub fn cases(text: &str) -> Result<Vec<Case>, String> {
    let mut cases: Vec<Case> = Vec::new();
    let mut definitions: Vec<(String, String)> = Vec::new();
    // The latest case, once its rows have begun. Each row makes a case of its own from it.
    let mut outline: Option<Case> = None;

    for (line, mut text) in lines(text) {
        for (name, value) in &definitions {
            text = text.replace(name, value);
        }

        if let Some((name, value)) = text.strip_prefix("let ").and_then(|rest| rest.split_once(" = ")) {
            // The longest name goes first, since another may be its beginning.
            definitions.push((format!("${name}"), value.into()));
            definitions.sort_by_key(|(name, _)| Reverse(name.len()));
        } else if let Some(title) = text.strip_prefix("# ") {
            outline = None;
            cases.push(Case { line, title: title.into(), script: String::new() });
        } else if let Some(row) = text.strip_prefix('?') {
            outline = outline.or_else(|| cases.pop());
            let outline = outline.as_ref().ok_or(format!("line {line}: a row needs a title"))?;
            cases.push(Case { line, title: outline.title.clone(), script: fill(&outline.script, row) });
        } else if let (Some(case), None) = (cases.last_mut(), &outline) {
            case.script += &format!("{text};");
        } else {
            return Err(format!("line {line}: steps come after a title, and before rows"));
        }
    }
    Ok(cases)
}

/// The script with the row's last steps added, and with its cells in place of `$1`, `$2` and so on.
fn fill(script: &str, row: &str) -> String {
    let (cells, last_steps) = row.split_once("=>").unwrap_or((row, ""));

    let mut script = format!("{script};{last_steps}");
    for (number, cell) in (1..).zip(cells.split("::")) {
        script = script.replace(&format!("${number}"), cell.trim());
    }
    script
}

/// The lines with their numbers. An indented one is joined to the one before, and comments are left out.
fn lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();

    for (number, line) in (1..).zip(text.lines()) {
        match lines.last_mut() {
            _ if line.is_empty() || line.starts_with("//") => {}
            Some((_, earlier)) if line.starts_with(' ') => *earlier += &format!(" {}", line.trim()),
            _ => lines.push((number, line.into())),
        }
    }
    lines
}
