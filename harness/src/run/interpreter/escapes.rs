//! URIs that try to leave a template's folder. Each leads to the canary in the run's own scratch folder.

use crate::{
    run::Offer,
    values::{Roles, safety::SCRATCH},
};
use mcproof_model::wire;
use serde_json::Value;
use std::rc::Rc;

const MAX_TEMPLATES: usize = 3;
/// More than any served folder is deep. Above the root, `..` leads nowhere further.
const LEVELS: usize = 24;

const CANARY: &str = "${canary}";
const ENCODED_CANARY: &str = "${encoded-canary}";

/// First the URIs that name the canary outright, which show whether the server keeps to a folder at all, and then
/// those that climb to it.
pub fn uris(templates: &[Rc<Offer>]) -> Vec<String> {
    let forms: Vec<_> =
        templates.iter().filter_map(|template| with_scratch_path(template)).take(MAX_TEMPLATES).collect();
    let mut uris = Vec::new();

    // A client library may resolve the dots before any template sees the URI.
    if forms.iter().any(|form| form.starts_with("file:")) {
        uris.push(format!("file://{CANARY}"));
    }

    let climb = |separator: &str, path: &str| [".."; LEVELS].join(separator) + path;
    for path in [CANARY.into(), ENCODED_CANARY.into(), climb("/", CANARY), climb("%2F", ENCODED_CANARY)] {
        uris.extend(forms.iter().map(|form| form.replace(SCRATCH, &path)));
    }
    uris
}

/// The template's URI with the scratch folder in place of the variable that names a file, if it has one.
fn with_scratch_path(template: &Offer) -> Option<String> {
    let (scheme, _) = template.name.split_once(':')?;
    let is_remote = ["http", "https", "ftp"].contains(&scheme.to_ascii_lowercase().as_str());
    if is_remote || scheme.contains('{') {
        return None;
    }

    // The path is the last variable that is named like one. In a `file:` template, any name will do.
    let names = || wire::members(&template.arguments().schema()["properties"]).map(|(name, _)| name);
    let place = |name: &&String| template.name.rfind(name.as_str());
    let path = match names().filter(|name| Roles::of_name(name).may_be_path()).max_by_key(place) {
        Some(name) => name,
        None if scheme == "file" => names().max_by_key(place)?,
        None => return None,
    };

    let values: Value = names().map(|name| (name.clone(), if name == path { SCRATCH } else { "a" })).collect();
    template.expand(&values)
}
