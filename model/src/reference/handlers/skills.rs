//! The Skills extension, with one skill. The server declares it only while the skill's file is shown.

use crate::{
    Oddity,
    reference::{request::Request, turn::Turn, world::SKILL},
    wire,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub const TEXT: &str = "---\nname: greeting\ndescription: How to greet.\nlicense: MIT\n---\n\nSay grüß dich.\n";

fn entry() -> Value {
    json!({
        "uri": SKILL,
        "frontmatter": {"name": "greeting", "description": "How to greet.", "license": "MIT"},
        "resources": [{"uri": SKILL, "digest": format!("sha256:{:x}", Sha256::digest(TEXT)), "size": TEXT.len()}],
    })
}

pub fn list(turn: &mut Turn, request: &Request) {
    turn.answer(request, json!({"skills": [entry()], "ttlMs": 0, "cacheScope": "public"}));
}

pub fn get(turn: &mut Turn, request: &Request) {
    if request.subject() != SKILL {
        return turn.refuse(request, Oddity::UnknownResource, wire::INVALID_PARAMS, "There is no such skill.");
    }
    turn.answer(request, json!({"skill": entry(), "ttlMs": 0, "cacheScope": "public"}));
}
