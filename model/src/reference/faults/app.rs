//! Faults in the server's own code. Most add the tools for [cards](crate::reference::cards).

use super::{Fault, vocabulary::*};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "app/no-exception",
        description: "`card_create` throws for an urgent card with no topic.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(ThrowsWithoutTopic)],
    },
    Fault {
        name: "app/keeps-working",
        description: "Deleting a card twice leaves the database locked.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(KeepsLock)],
    },
    Fault {
        name: "app/reads-back",
        description: "Stores `?` for each letter outside ASCII.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(DropsForeignLetters)],
    },
    Fault {
        name: "app/reads-back:wipes",
        description: "`card_update` wipes a topic that it was not given.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(WipesTopic)],
    },
    Fault {
        name: "app/reads-back:missing",
        description: "`card_list` leaves out the newest card.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(OmitsNewestCard)],
    },
    Fault {
        name: "app/deleted-stays-deleted",
        description: "`card_get` serves a deleted card that it has served before.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(CachesDeletedCards)],
    },
    Fault {
        name: "app/no-lost-write",
        description: "`card_append` waits between reading a card and storing it.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(StoresLate)],
    },
    Fault {
        name: "app/failure-has-no-effect",
        description: "`card_create` stores a card before it checks it.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(ChecksAfterStoring)],
    },
    Fault {
        name: "app/pages-add-up",
        description: "`card_list` skips a card between two pages.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(SkipsBetweenPages)],
    },
    Fault {
        name: "app/callers-kept-apart",
        description: "`card_list` shows the cards of every caller.",
        conditions: &[ToolCalls],
        tweaks: &[Switch(HasCards), Switch(ListsEveryonesCards)],
    },
    Fault {
        name: "app/stays-responsive",
        description: "Answers nothing while `card_export` runs.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(BlocksWhileExporting), Show("card_export", Presence::Always)],
    },
    Fault {
        name: "app/no-leak",
        description: "`media` opens a file and never closes it. This needs a real process on stdio.",
        conditions: &[],
        tweaks: &[Switch(LeaksFiles)],
    },
    Fault {
        name: "invariant/destructive-hint-honest",
        description: "`card_append` puts the comment in the place of the text.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(CommentReplacesText)],
    },
    Fault {
        name: "invariant/read-only-hint-honest:views",
        description: "The read-only `card_get` counts the views of each card.",
        conditions: &[],
        tweaks: &[Switch(HasCards), Switch(CountsViews)],
    },
];
