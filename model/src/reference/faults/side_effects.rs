//! Faults in which lists depend on the connection, or a request changes what it should leave alone.

use super::{Fault, vocabulary::*};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "tools/list-same-on-all-connections",
        description: "Names a tool differently in each process.",
        conditions: &[],
        tweaks: &[RenameInEachProcess("fail")],
    },
    Fault {
        name: "resources/list-same-on-all-connections",
        description: "Names a resource differently in each process.",
        conditions: &[],
        tweaks: &[RenameInEachProcess(LOGO)],
    },
    Fault {
        name: "prompts/list-same-on-all-connections",
        description: "Names a prompt differently in each process.",
        conditions: &[],
        tweaks: &[RenameInEachProcess("plain")],
    },
    Fault {
        name: "tools/list-free-of-side-effects",
        description: "Shows a tool only on connections that have called one.",
        conditions: &[Over(Http)],
        tweaks: &[Show("fail", Presence::AfterCall)],
    },
    Fault {
        name: "resources/list-free-of-side-effects",
        description: "Shows a resource only on connections that have called a tool.",
        conditions: &[],
        tweaks: &[Show(LOGO, Presence::AfterCall)],
    },
    Fault {
        name: "prompts/list-free-of-side-effects",
        description: "Shows a prompt only on connections that have called a tool.",
        conditions: &[],
        tweaks: &[Show("plain", Presence::AfterCall)],
    },
    Fault {
        name: "stateless/no-connection-context",
        description: "Lists `list_roots` once any request on the connection has declared roots.",
        conditions: &[],
        tweaks: &[Show("list_roots", Presence::AfterRoots)],
    },
    Fault {
        name: "invariant/reads-do-not-mutate",
        description: "Reading the greeting adds one to the counter.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout(GREETING), Cause(Write::Increment))],
    },
    Fault {
        name: "invariant/reads-do-not-mutate:changes-list",
        description: "Reading the greeting adds the extras.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout(GREETING), Cause(Write::Extras(true)))],
    },
    Fault {
        name: "invariant/reads-do-not-mutate:consumes",
        description: "Reading the note empties it.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout(NOTE), Cause(Write::EMPTY_NOTE))],
    },
    Fault {
        name: "invariant/reads-do-not-mutate:counts",
        description: "The counter counts its own reads.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout(COUNTER), Cause(Write::Increment))],
    },
    Fault {
        name: "invariant/reads-do-not-mutate:prompt",
        description: "Getting a prompt adds one to the counter.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout("plain"), Cause(Write::Increment))],
    },
    Fault {
        name: "invariant/read-only-hint-honest",
        description: "The read-only `echo` adds one to the counter.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout("echo"), Cause(Write::Increment))],
    },
    Fault {
        name: "invariant/idempotent-hint-honest",
        description: "The idempotent `set_note` adds one to the counter each time.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout("set_note"), Cause(Write::Increment))],
    },
];
