//! The results of tool calls.

use super::{Excess, check, listed};
use crate::{
    hosts::{Limit, ResultLimit},
    protocol::PendingRequest,
    rule::prelude::*,
    rules::Judge,
    things::leaves,
    wire,
};
use serde_json::Value;
use std::time::Duration;

pub static RESULT: Rule = Rule {
    id: "host/tool-result",
    side: Side::Server,
    levels: &[(Level::Host, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool-result"),
    need: Need::Call,
    summary: "A tool's result reaches the model whole. Hosts cut long ones, and some show only `content` or only \
              `structuredContent`.",
    fix: "Keep results short, and say the same in `content` as in `structuredContent`.",
};

/// No host objects to so short a text, or to so quick a call. Most results are both, and skip the table.
const SHORT_TEXT: usize = 200;
const QUICK_CALL: Duration = Duration::from_secs(60);

pub fn describe(limit: ResultLimit) -> String {
    match limit {
        ResultLimit::TextLength(most) => format!("A result of over {most} characters"),
        ResultLimit::HiddenContent { with_images: false } => "Prose beside `structuredContent`".into(),
        ResultLimit::HiddenContent { with_images: true } => "Prose or an image beside `structuredContent`".into(),
        ResultLimit::OnlyStructured => "`structuredContent` with no `content`".into(),
        ResultLimit::OddMedia => "Audio, or an SVG image".into(),
        ResultLimit::ImageType(types) => format!("An image that is not {}", listed(types, "or")),
        ResultLimit::DataUrl => "An image's `data` as a `data:` URL".into(),
        ResultLimit::CallSeconds(most) => format!("A call of over {most} s"),
    }
}

pub fn on_result(judge: &mut Judge, request: &PendingRequest, result: &Value) {
    judge.pass(&RESULT);

    let took = judge.now.saturating_sub(request.at);
    if let [only] = wire::items(&result["content"])
        && only["text"].as_str().is_some_and(|text| text.len() <= SHORT_TEXT)
        && took < QUICK_CALL
    {
        return;
    }

    check(judge, &request.name, &|| "/result".into(), |limit| match limit {
        Limit::Result(limit) => excess(limit, result, took),
        _ => None,
    });
}

fn excess(limit: ResultLimit, result: &Value, took: Duration) -> Option<Excess> {
    let blocks = wire::items(&result["content"]);
    let at_block = |is_one: &dyn Fn(&Value) -> bool| Some(format!("/content/{}", blocks.iter().position(is_one)?));
    let is_image = |block: &Value| block["type"] == "image";

    let (edit, what, pointer) = match limit {
        ResultLimit::TextLength(most) => {
            let texts = || blocks.iter().map(|block| wire::text(&block["text"]));
            if texts().map(str::len).sum::<usize>() <= most {
                return None;
            }

            let length = Some(texts().flat_map(str::chars).count()).filter(|length| *length > most)?;
            ("Return a page at a time, or a resource link.", format!("returned {length} characters"), "/content".into())
        }
        ResultLimit::HiddenContent { with_images } => {
            let structured = result.get("structuredContent")?;
            let pointer = at_block(&|block| with_images && is_image(block) || says_more(block, structured))?;
            let what = "returned content that its structuredContent lacks, and some hosts show only that";
            ("Put all that the model needs into `structuredContent`, or leave that out.", what.into(), pointer)
        }
        ResultLimit::OnlyStructured => {
            // An empty list is often written out as no blocks at all.
            result.get("structuredContent").filter(|value| blocks.is_empty() && !leaves(value).is_empty())?;
            ("Add the same JSON as a text block.", "returned only structuredContent".into(), "/content".into())
        }
        ResultLimit::OddMedia => {
            let pointer =
                at_block(&|block| block["type"] == "audio" || is_image(block) && subtype(block) == "svg+xml")?;
            (MEDIA_EDIT, ODD_MEDIA.into(), pointer)
        }
        ResultLimit::ImageType(types) => {
            (MEDIA_EDIT, ODD_MEDIA.into(), at_block(&|block| is_image(block) && !types.contains(&subtype(block)))?)
        }
        ResultLimit::DataUrl => {
            let pointer = at_block(&|block| is_image(block) && wire::text(&block["data"]).starts_with("data:"))?;
            ("Send the bare base64.", "returned an image as a data: URL".into(), pointer + "/data")
        }
        ResultLimit::CallSeconds(most) if took > Duration::from_secs(most) => {
            let edit = "Return at once with an id, and let the model ask for the outcome.";
            (edit, format!("took {} s to answer", took.as_secs()), String::new())
        }
        ResultLimit::CallSeconds(_) => return None,
    };
    Some(Excess::new(&RESULT, edit, what, pointer))
}

const ODD_MEDIA: &str = "returned a kind of media that models do not take";
const MEDIA_EDIT: &str = "Return PNG or JPEG, or say in a text block what the media holds.";

fn subtype(block: &Value) -> &str {
    wire::text(&block["mimeType"]).trim_start_matches("image/")
}

/// Whether a block is prose that is too long to be a summary, and longer than all that the structured content holds.
fn says_more(block: &Value, structured: &Value) -> bool {
    let text = wire::text(&block["text"]);
    text.len() > SHORT_TEXT && !text.starts_with(['{', '[']) && text.len() > 2 * structured.to_string().len()
}
