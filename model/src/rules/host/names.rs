//! The names of tools.

use super::{Excess, length_over, listed};
use crate::{hosts::NameLimit, rule::prelude::*};

pub static TOOL_NAME: Rule = Rule {
    id: "host/tool-name",
    side: Side::Server,
    levels: &[(Level::Host, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Offer(Capability::Tools),
    summary: "Hosts take a tool's name as it is. Many allow fewer characters than MCP does, and put the server's \
              name first.",
    fix: "Use at most 48 letters, digits, `_` and `-`, and put the readable name in `title`.",
};

pub fn describe(limit: NameLimit) -> String {
    match limit {
        NameLimit::Length(most) => format!("A name of over {most} characters"),
        NameLimit::Characters(signs) => format!("A name with anything but ASCII letters, digits and `{signs}`"),
        NameLimit::FirstCharacter => "A name that begins with anything but a letter or `_`".into(),
        NameLimit::Taken(names) => format!("The name {}, when it runs without a terminal", listed(names, "or")),
    }
}

pub fn excess(limit: NameLimit, name: &str) -> Option<Excess> {
    let (edit, what) = match limit {
        NameLimit::Length(most) => {
            let length = length_over(name, most)?;
            ("Shorten the name to 48 characters.", format!("has a name of {length} characters"))
        }
        NameLimit::Characters(signs) => {
            let odd =
                name.chars().find(|character| !character.is_ascii_alphanumeric() && !signs.contains(*character))?;
            ("Write the name with only letters, digits, `_` and `-`.", format!("has {odd:?} in its name"))
        }
        NameLimit::FirstCharacter => {
            let first = name.chars().next().filter(|first| first.is_ascii_digit() || ".:-".contains(*first))?;
            ("Begin the name with a letter.", format!("has a name that begins with {first:?}"))
        }
        NameLimit::Taken(names) if names.contains(&name) => {
            let what = "has the name of a host's own tool, which that holds back when it runs without a terminal";
            ("Give the name a prefix of your own.", what.into())
        }
        NameLimit::Taken(_) => return None,
    };
    Some(Excess::new(&TOOL_NAME, edit, what, "/name"))
}
