//! Writes an SVG badge. It contains no text from the server, so nothing in it needs escaping.

use crate::{
    Report,
    claim::{Claim, Standing},
};
use mcproof_model::Verdict;
use std::collections::BTreeSet;

/// The pixels on each side of a text.
const PADDING: usize = 6;
/// With more revisions than this, the label gives only their number.
const MAX_REVISIONS_NAMED: usize = 2;

const RED: &str = "#c5302c";
const GREY: &str = "#666d75";
const AMBER: &str = "#96660a";
const OLIVE: &str = "#5f7418";
const GREEN: &str = "#1f7a3a";

pub fn render(report: &Report) -> String {
    let claim = Claim::of(report);
    let label = label(report);
    let message = message(&claim);
    let colour = colour(&claim);

    let left = width(&label);
    let right = width(&message);
    let whole = left + right;
    let texts = text_element(&label, 0) + &text_element(&message, left);

    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{whole}\" height=\"20\" role=\"img\" \
         aria-label=\"{label}: {message}\">\n\
         <title>{label}: {message}</title>\n\
         <clipPath id=\"round\"><rect width=\"{whole}\" height=\"20\" rx=\"3\"/></clipPath>\n\
         <g clip-path=\"url(#round)\"><rect width=\"{left}\" height=\"20\" fill=\"#3d444d\"/>\
         <rect x=\"{left}\" width=\"{right}\" height=\"20\" fill=\"{colour}\"/></g>\n\
         <g fill=\"#fff\" font-family=\"Verdana,DejaVu Sans,sans-serif\" font-size=\"11\">{texts}</g>\n\
         </svg>\n"
    )
}

/// The left half of the badge.
fn label(report: &Report) -> String {
    let revisions: BTreeSet<_> = report.runs.iter().map(|run| run.revision.date()).collect();
    match revisions.len() {
        0 => "MCP".into(),
        1..=MAX_REVISIONS_NAMED => format!("MCP {}", Vec::from_iter(revisions).join(", ")),
        number => format!("MCP, {number} revisions"),
    }
}

/// The right half of the badge.
fn message(claim: &Claim) -> String {
    let word = claim.standing.word().to_owned();
    let score = format!("{}/{} MUST exercised", claim.musts.number(Verdict::Pass), claim.musts.total());
    let mut parts = match claim.standing {
        Standing::Failed => claim.failures.clone(),
        Standing::Unfinished => vec![word],
        Standing::Partial | Standing::Passed => vec![word, score],
    };

    parts.extend(claim.caveats.iter().map(|caveat| caveat.brief.clone()));
    parts.dedup();
    parts.join(" · ")
}

fn colour(claim: &Claim) -> &'static str {
    match claim.standing {
        Standing::Failed => RED,
        Standing::Unfinished => GREY,
        Standing::Partial => AMBER,
        Standing::Passed if claim.caveats.is_empty() => GREEN,
        Standing::Passed => OLIVE,
    }
}

fn text_element(text: &str, left_edge: usize) -> String {
    format!(r#"<text x="{}" y="14" textLength="{}">{text}</text>"#, left_edge + PADDING, width(text) - 2 * PADDING)
}

/// The width of a text in pixels, with its padding. An estimate is enough, because `textLength` makes any font fit it.
fn width(text: &str) -> usize {
    let pixels = |c: char| match c {
        ' ' | ',' | '·' | 'i' | 'l' | 'f' | 't' => 4,
        '-' | '/' | 'r' => 5,
        'a' | 'c' | 's' => 6,
        'M' | 'm' | 'w' => 10,
        _ => 7,
    };
    text.chars().map(pixels).sum::<usize>() + 2 * PADDING
}
