//! Faults in the extensions Skills and MCP Apps, which the server has only with these and their variations.

use super::{Fault, vocabulary::*};
use crate::reference::{
    tweak::Tweak,
    world::{INTERFACE, Presence, SKILL},
};

pub(super) const WITH_SKILL: Tweak = Show(SKILL, Presence::Always);
pub(super) const WITH_INTERFACE: Tweak = Show(INTERFACE, Presence::Always);
pub(super) const NAMING_INTERFACE: Tweak =
    Redefine("echo", Set("/_meta", r#"{"ui": {"resourceUri": "ui://interface"}}"#));

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "skills/methods-served",
        description: "Lacks `skills/get`.",
        conditions: &[],
        tweaks: &[WITH_SKILL, Patch(ResponseTo(Method::GetSkill), ErrorCode(-32601))],
    },
    Fault {
        name: "skills/name-matches-uri",
        description: "Gives a skill another name than its folder has.",
        conditions: &[],
        tweaks: &[WITH_SKILL, Patch(ResponseTo(Method::GetSkill), Set("/result/skill/frontmatter/name", r#""other""#))],
    },
    Fault {
        name: "skills/manifest-valid",
        description: "Lists no file of a skill.",
        conditions: &[],
        tweaks: &[WITH_SKILL, Patch(ResponseTo(Method::ListSkills), Set("/result/skills/0/resources", "[]"))],
    },
    Fault {
        name: "skills/within-limits",
        description: "Has a skill of 20 MB.",
        conditions: &[],
        tweaks: &[
            WITH_SKILL,
            Patch(ResponseTo(Method::ListSkills), Set("/result/skills/0/resources/0/size", "20000000")),
        ],
    },
    Fault {
        name: "skills/files-match-manifest",
        description: "Counts the characters of a file, and not its bytes.",
        conditions: &[],
        tweaks: &[WITH_SKILL, Patch(ResponseTo(Method::ListSkills), Set("/result/skills/0/resources/0/size", "76"))],
    },
    Fault {
        name: "skills/frontmatter-matches",
        description: "Leaves a field of the frontmatter out of the entry.",
        conditions: &[],
        tweaks: &[WITH_SKILL, Patch(ResponseTo(Method::ListSkills), Remove("/result/skills/0/frontmatter/license"))],
    },
    Fault {
        name: "skills/unknown-skill-code",
        description: "Answers an unknown skill with -32603.",
        conditions: &[],
        tweaks: &[WITH_SKILL, Patch(ResponseToOddUse(Oddity::UnknownResource, Method::GetSkill), ErrorCode(-32603))],
    },
    Fault {
        name: "apps/tool-meta-valid",
        description: "Has a string for `visibility`.",
        conditions: &[],
        tweaks: &[WITH_INTERFACE, NAMING_INTERFACE, Redefine("echo", Set("/_meta/ui/visibility", r#""app""#))],
    },
    Fault {
        name: "apps/resource-exists",
        description: "Names an interface that it lacks.",
        conditions: &[],
        tweaks: &[NAMING_INTERFACE],
    },
    Fault {
        name: "apps/resource-is-html",
        description: "Serves an interface as plain HTML.",
        conditions: &[],
        tweaks: &[WITH_INTERFACE, NAMING_INTERFACE, Redefine(INTERFACE, Set("/mimeType", r#""text/html""#))],
    },
    Fault {
        name: "apps/csp-valid",
        description: "Has a string for `connectDomains`.",
        conditions: &[],
        tweaks: &[
            WITH_INTERFACE,
            NAMING_INTERFACE,
            Patch(ResponseAbout(INTERFACE), Set("/result/contents/0/_meta/ui/csp/connectDomains", r#""*""#)),
        ],
    },
];
