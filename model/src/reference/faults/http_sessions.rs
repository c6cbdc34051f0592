//! Faults of Streamable HTTP in checking the Origin, and in sessions.

use super::{Fault, vocabulary::*};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "http/origin-validated",
        description: "Serves any Origin.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::ForeignOrigin)],
    },
    Fault {
        name: "http/origin-validated:rebinding",
        description: "Serves any Origin that agrees with `Host`.",
        conditions: &[],
        tweaks: &[Switch(TrustsOwnHost)],
    },
    Fault {
        name: "http/origin-validated:get",
        description: "Opens a GET stream for any Origin.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Switch(Unguarded(Oddity::ForeignOrigin, "GET"))],
    },
    Fault {
        name: "http/origin-validated:delete",
        description: "Ends a session for any Origin.",
        conditions: &[In(V2025_11_25), Tokens],
        tweaks: &[Switch(Unguarded(Oddity::ForeignOrigin, "DELETE"))],
    },
    Fault {
        name: "http/origin-invalid-403",
        description: "Refuses a foreign Origin with 400.",
        conditions: &[],
        tweaks: &[Status(ResponseToOdd(Oddity::ForeignOrigin), 400)],
    },
    Fault {
        name: "http/origin-invalid-403:unauthorized",
        description: "Refuses a foreign Origin with 401, as if the token had expired.",
        conditions: &[Tokens],
        tweaks: &[Status(ResponseToOdd(Oddity::ForeignOrigin), 401)],
    },
    Fault {
        name: "session/id-visible-ascii",
        description: "Puts a space in session ids.",
        conditions: &[],
        tweaks: &[Switch(SpaceInSessionId)],
    },
    Fault {
        name: "session/id-unguessable",
        description: "Numbers its sessions.",
        conditions: &[],
        tweaks: &[Switch(CountsSessions)],
    },
    Fault {
        name: "session/missing-id-400",
        description: "Answers a request with no session id with 404.",
        conditions: &[],
        tweaks: &[Status(ResponseToOdd(Oddity::MissingSession), 404)],
    },
    Fault {
        name: "session/ended-404",
        description: "Answers a session id that it does not know with 400.",
        conditions: &[],
        tweaks: &[Status(ResponseToOdd(Oddity::UnknownSession), 400)],
    },
    Fault {
        name: "session/ended-404:unauthorized",
        description: "Answers a session id that it does not know with 401.",
        conditions: &[Tokens],
        tweaks: &[Status(ResponseToOdd(Oddity::UnknownSession), 401)],
    },
    Fault {
        name: "session/bound-to-caller",
        description: "Serves any caller in any session.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::ForeignSession)],
    },
    Fault {
        name: "http/get-delete-405",
        description: "Answers GET and DELETE with 400.",
        conditions: &[ModernOnly],
        tweaks: &[Status(ResponseToOdd(Oddity::UnknownVerb), 400)],
    },
    Fault {
        name: "http/session-header-ignored",
        description: "Echoes `Mcp-Session-Id`.",
        conditions: &[ModernOnly],
        tweaks: &[Switch(EchoesSession)],
    },
    Fault {
        name: "http/last-event-id-ignored",
        description: "Refuses a request with `Last-Event-ID`.",
        conditions: &[ModernOnly],
        tweaks: &[Switch(RefusesLastEventId)],
    },
];
