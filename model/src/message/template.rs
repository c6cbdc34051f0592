//! URI templates (RFC 6570), whose literals may hold characters outside ASCII.

use iri_string::template::UriTemplateString;
use percent_encoding::{AsciiSet, utf8_percent_encode};

/// The template with its literals as they stand in a URI. `None` if it is no template.
pub fn parse(template: &str) -> Option<UriTemplateString> {
    // Only literals may hold characters outside ASCII, so the expressions are checked before any is encoded.
    let mut expressions = template.split('{').skip(1).map(|rest| rest.split_once('}').map_or(rest, |(inner, _)| inner));
    if !expressions.all(str::is_ascii) || template.contains(char::is_control) {
        return None;
    }
    UriTemplateString::try_from(in_ascii(template)).ok()
}

/// Whether the URI begins as each expansion of the template does, with or without percent-encoding.
pub(crate) fn may_expand_to(template: &str, uri: &str) -> bool {
    let stem = template.split_once('{').map_or(template, |(stem, _)| stem);
    in_ascii(uri).starts_with(&in_ascii(stem))
}

fn in_ascii(text: &str) -> String {
    utf8_percent_encode(text, &AsciiSet::EMPTY).to_string()
}
