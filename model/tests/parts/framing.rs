//! Lines of stdout in, frames out.

use bytes::Bytes;
use mcproof_model::framing::Framer;
use pretty_assertions::assert_eq;

const ONE: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;
const TWO: &str = r#"{"jsonrpc":"2.0","id":2,"result":{}}"#;

/// Each frame as its id or the reason why it has none, with `!` if it was misframed. `|` marks the end of the output.
fn framed(output: impl AsRef<[u8]>) -> String {
    let (mut framer, mut frames) = (Framer::default(), Vec::new());
    for line in output.as_ref().split(|byte| *byte == b'\n') {
        framer.push(Bytes::copy_from_slice(line), &mut frames);
    }
    let delivered = frames.len();
    framer.flush(&mut frames);
    let words = frames.iter().enumerate().map(|(index, frame)| {
        let what = frame.json.as_ref().map_or_else(|why| format!("{why:?}"), |json| json["id"].to_string());
        format!("{}{what}{}", if index == delivered { "|" } else { "" }, if frame.is_misframed { "!" } else { "" })
    });
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_line_is_a_message() {
    assert_eq!(framed(format!("{ONE}\n{TWO}\r")), "1 2");
}

#[test]
fn other_lines_pass_through_at_once() {
    assert_eq!(framed(b"Listening on 3000\n\n\xff\n{not json}"), "NotJson Blank NotUtf8 NotJson");
}

#[test]
fn a_pretty_printed_message_is_recovered_at_its_last_line() {
    let pretty = "{\n  \"jsonrpc\": \"2.0\",\n  \"result\": {\n    \"a\": {}\n  },\n  \"id\": 1\n}";
    assert_eq!(framed(pretty), "1!");
    assert_eq!(framed(format!("{}\n{TWO}", pretty.replace("  ", "\t"))), "1! 2");
}

#[test]
fn messages_that_share_a_line_are_split() {
    assert_eq!(framed(format!("{ONE}{TWO}")), "1! 2!");
}

#[test]
fn text_with_no_newline_does_not_take_the_next_message_with_it() {
    assert_eq!(framed(format!("loading...{ONE}")), "NotJson 1");
}

#[test]
fn a_log_line_that_quotes_a_message_is_not_that_message() {
    assert_eq!(framed(format!("sending: {ONE}\n{ONE} was sent")), "NotJson NotJson");
}

#[test]
fn an_unfinished_message_is_given_up_at_the_next_whole_one_or_at_the_end() {
    assert_eq!(framed(format!("{{\"id\":\n{TWO}\n{{\"id\":")), "NotJson! 2 |NotJson!");
}

#[test]
fn what_is_held_back_is_bounded() {
    let endless = format!("{{\"a\": [{}", format!("\n  \"{}\",", "x".repeat(1 << 20)).repeat(4));
    assert_eq!(framed(endless), "NotJson!");
}

#[test]
fn a_message_is_tried_only_so_often_and_only_where_it_may_end() {
    let with_lines = |line: &str, count| framed(format!("{{\"id\": 1, \"a\": [0{}\n]}}", line.repeat(count)));
    assert_eq!(with_lines("\n,{}", 31), "1!");
    assert_eq!(with_lines("\n,{}", 33), "NotJson! NotJson");
    assert_eq!([with_lines("\n  ,{}", 99), with_lines("\n,1", 99)], ["1!", "1!"]);
}
