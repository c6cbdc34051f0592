//! Legal behaviour that a careless checker would take for a fault.

use super::{Variation, extensions, vocabulary::*};

pub(super) static VARIATIONS: &[Variation] = &[
    Variation {
        name: "clock",
        description: "Has a resource that tells the time.",
        tweaks: &[Show(CLOCK, Presence::Always)],
    },
    Variation {
        name: "random",
        description: "Has a resource that differs at each read.",
        tweaks: &[Show(RANDOM, Presence::Always)],
    },
    Variation {
        name: "background-writer",
        description: "Adds one to the counter every 130 ms.",
        tweaks: &[Switch(WritesInBackground)],
    },
    Variation {
        name: "late-notifications",
        description: "Announces changes up to 100 ms late.",
        tweaks: &[Act(ChangeNotification, JitterMs(100))],
    },
    Variation {
        name: "coalesced-notifications",
        description: "Announces the changes of 40 ms as one.",
        tweaks: &[Act(ChangeNotification, CoalesceMs(40))],
    },
    Variation {
        name: "spurious-notifications",
        description: "Announces changes that did not happen.",
        tweaks: &[Act(ResponseAbout("echo"), AnnounceEverything)],
    },
    Variation {
        name: "reordered-responses",
        description: "Holds each response back for up to 3 ms.",
        tweaks: &[Act(AnyResponse, JitterMs(3))],
    },
    Variation {
        name: "ignored-cancellation",
        description: "Finishes and answers cancelled calls.",
        tweaks: &[Switch(IgnoresCancellation)],
    },
    Variation {
        name: "partial-acknowledgement",
        description: "Grants only a part of each subscription.",
        tweaks: &[Switch(GrantsInPart)],
    },
    Variation {
        name: "empty-cursor",
        description: "Uses the empty string as a cursor.",
        tweaks: &[Switch(EmptyCursor)],
    },
    Variation { name: "empty-page", description: "Has an empty page in each list.", tweaks: &[Switch(EmptyPage)] },
    Variation {
        name: "cards",
        description: "Has tools that create, read, list, change and delete cards.",
        tweaks: &[Switch(HasCards)],
    },
    Variation {
        name: "cards-tidied",
        description: "Trims and escapes the text of cards, and changes its case and Unicode form.",
        tweaks: &[Switch(HasCards), Switch(TidiesText)],
    },
    Variation {
        name: "cards-indexed-late",
        description: "Lists a card only 400 ms after it was created.",
        tweaks: &[Switch(HasCards), Switch(IndexesLate)],
    },
    Variation {
        name: "cards-deleted-softly",
        description: "Goes on serving a deleted card, and says that it is deleted.",
        tweaks: &[Switch(HasCards), Switch(DeletesSoftly)],
    },
    Variation {
        name: "cards-with-quota",
        description: "Has room for seven cards.",
        tweaks: &[Switch(HasCards), Switch(HasQuota)],
    },
    Variation {
        name: "extensions",
        description: "Has a skill, and a tool with a user interface.",
        tweaks: &[extensions::WITH_SKILL, extensions::WITH_INTERFACE, extensions::NAMING_INTERFACE],
    },
];
