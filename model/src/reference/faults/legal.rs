//! Behaviour that a careless checker would take for a fault.

use super::{Variation, vocabulary::*};

const fn oddity(name: &'static str, description: &'static str, tweaks: &'static [Tweak]) -> Variation {
    Variation { name, description, tweaks }
}

pub(super) static ODDITIES: &[Variation] = &[
    oddity("clock", "Has a resource that tells the time.", &[Show(CLOCK, Presence::Always)]),
    oddity("random", "Has a resource that differs at each read.", &[Show(RANDOM, Presence::Always)]),
    oddity("background-writer", "Adds one to the counter every 130 ms.", &[Switch(WritesInBackground)]),
    oddity("late-notifications", "Announces changes up to 100 ms late.", &[Act(Change, Jitter(100))]),
    oddity("coalesced-notifications", "Announces the changes of 40 ms as one.", &[Act(Change, Coalesce(40))]),
    oddity("spurious-notifications", "Announces changes that did not happen.", &[Act(About("echo"), CryWolf)]),
    oddity("reordered-responses", "Holds each response back for up to 3 ms.", &[Act(Answer, Jitter(3))]),
    oddity("ignored-cancellation", "Finishes and answers cancelled calls.", &[Switch(IgnoresCancellation)]),
    oddity("partial-acknowledgement", "Grants only a part of each subscription.", &[Switch(GrantsInPart)]),
    oddity("empty-cursor", "Uses the empty string as a cursor.", &[Switch(EmptyCursor)]),
    oddity("empty-page", "Has an empty page in each list.", &[Switch(EmptyPage)]),
];
