//! A mistake in a file, shown at its line.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// How alike two words have to be, from 0 to 1, for one to be taken for a misspelling of the other.
const LIKELY_TYPO: f64 = 0.8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub help: Option<String>,
    /// Both count from 1. The column counts characters.
    pub line: usize,
    pub column: usize,
}

impl Error {
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Suggests the nearest of the words that would have been right, or lists them.
    pub fn choose<'a>(self, found: &str, words: impl IntoIterator<Item = &'a str>) -> Self {
        let words: Vec<_> = words.into_iter().collect();
        let likeness = |word: &str| strsim::jaro_winkler(&found.to_lowercase(), &word.to_lowercase());

        match words.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other))) {
            Some(nearest) if likeness(nearest) > LIKELY_TYPO => self.help(format!("did you mean `{nearest}`?")),
            Some(_) => self.help(format!("use one of: {}", words.join(", "))),
            None => self,
        }
    }

    /// The message, with the line that it is about and a mark under the place.
    pub fn render(&self, path: &str, source: &str) -> String {
        let line = source.trim_start_matches('\u{feff}').lines().nth(self.line.saturating_sub(1)).unwrap_or_default();

        // The mark runs from the column to the end of the word there.
        let start = line.char_indices().nth(self.column.saturating_sub(1)).map_or(line.len(), |(index, _)| index);
        let length = line[start..].find([':', ',', ']', '}', ' ']).unwrap_or(line.len() - start);
        let mark = AnnotationKind::Primary.span(start..start + length).label(self.help.as_deref());

        let snippet = Snippet::source(line).line_start(self.line).path(path).annotation(mark);
        Renderer::plain().render(&[Level::ERROR.no_name().primary_title(&self.message).element(snippet)])
    }
}
