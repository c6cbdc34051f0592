//! Faults of the stdio transport.

use super::{Fault, vocabulary::*};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "stdio/stdout-only-mcp",
        description: "Prints a log line to stdout.",
        conditions: &[],
        tweaks: &[Act(TEMPLATE_LIST, SendBefore(r#""Listing templates...""#))],
    },
    Fault {
        name: "stdio/one-message-per-line",
        description: "Indents a response over several lines.",
        conditions: &[],
        tweaks: &[Act(TEMPLATE_LIST, Deliver(Delivery::Indented))],
    },
    Fault {
        name: "transport/utf8",
        description: "Writes a response in Latin-1.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout(GREETING), Deliver(Delivery::Latin1))],
    },
    Fault {
        name: "stdio/exit-on-eof",
        description: "Keeps running after its input ends.",
        conditions: &[],
        tweaks: &[Switch(OutlivesInput)],
    },
];
