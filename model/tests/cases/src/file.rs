//! From the text of a file to one script for each row of each case.

pub struct Case {
    pub line: usize,
    pub title: String,
    pub script: String,
}

pub fn cases(text: &str) -> Result<Vec<Case>, String> {
    let (mut cases, mut names) = (Vec::<Case>::new(), Vec::<(String, String)>::new());
    // The steps of the latest case, once its rows have begun.
    let mut outline: Option<Case> = None;
    for (line, text) in lines(text) {
        let text = names.iter().fold(text, |text, (name, value)| text.replace(name, value));
        if let Some((name, value)) = text.strip_prefix("let ").and_then(|rest| rest.split_once(" = ")) {
            names.push((format!("${name}"), value.into()));
            names.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        } else if let Some(title) = text.strip_prefix("# ") {
            outline = None;
            cases.push(Case { line, title: title.into(), script: String::new() });
        } else if let Some(row) = text.strip_prefix('?') {
            outline = outline.or_else(|| cases.pop());
            let Case { title, script, .. } = outline.as_ref().ok_or(format!("line {line}: a row needs a title"))?;
            let (cells, last) = row.split_once("=>").unwrap_or((row, ""));
            let fill = |script: String, (cell, number): (&str, u32)| script.replace(&format!("${number}"), cell.trim());
            let script = cells.split("::").zip(1..).fold(format!("{script};{last}"), fill);
            cases.push(Case { line, title: title.clone(), script });
        } else {
            let case = cases.last_mut().filter(|_| outline.is_none());
            case.ok_or(format!("line {line}: steps come after a title, and before rows"))?.script +=
                &format!("{text};");
        }
    }
    Ok(cases)
}

/// Numbered, with continuations joined and comments left out.
fn lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with("//")) {
        match lines.last_mut().filter(|_| line.starts_with(' ')) {
            Some((_, earlier)) => *earlier += &format!(" {}", line.trim()),
            None => lines.push((number, line.into())),
        }
    }
    lines
}
