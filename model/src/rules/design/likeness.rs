//! Finds tools whose descriptions say the same.
//!
//! Sharing most words is not enough: "Create an issue" and "Create a branch" differ in the one word that counts.
//! So the shared words have to be in the same order, and the others few and of no weight.

use super::{DISTINCT, Profile, pass_or_advise};
use crate::{Digest, ListKind, naming, rules::Judge};
use foldhash::{HashMap, HashSet};
use std::sync::Arc;

/// Each tool is compared with this many others, which keeps the cost linear.
const NEIGHBOURS: usize = 64;
/// The words that only one of two descriptions has may be one in this many of the longer.
const TOLERANCE: usize = 6;

const FILLERS: &str = "a an the this that given specified specific tool please of for in is are will";
const NEGATIONS: &str = "not no non never without except only 不 非 逆 反 无";
/// Verbs that open a description, and mean the same as the first of their row.
const SYNONYMS: &[&str] = &[
    "get gets fetch fetches retrieve retrieves return returns",
    "search searches find finds query queries",
    "create creates",
    "delete deletes remove removes",
    "list lists",
    "update updates modify modifies",
    "获取 返回 取得",
    "搜索 查询 查找 检索",
];

#[derive(Debug, Default)]
pub(super) struct Wording {
    /// Distinct terms, in the order in which they first stand.
    terms: Vec<Digest>,
    /// The same in order of value, each with whether it would set the tool apart.
    sorted: Vec<(Digest, bool)>,
    /// It shares a word with its tool's name, so the name shows which of its words count.
    echoes_name: bool,
}

impl Wording {
    pub fn of(name: &str, description: &str) -> Self {
        let stem = |word: &str| word.chars().take(4).collect::<String>();
        let stems: HashSet<_> = naming::words(name).map(|word| stem(&word)).collect();
        let (mut wording, mut seen) = (Self::default(), HashSet::default());
        for term in terms(description) {
            let (digest, is_in_name) = (Digest::of(&term), stems.contains(&stem(&term)));
            if seen.insert(digest) {
                let is_telling = is_in_name || term.contains(char::is_numeric) || naming::is_among(&term, NEGATIONS);
                wording.terms.push(digest);
                wording.sorted.push((digest, is_telling));
                wording.echoes_name |= is_in_name;
            }
        }
        wording.sorted.sort_unstable();
        wording
    }

    fn has(&self, term: Digest) -> bool {
        self.sorted.binary_search_by_key(&term, |(own, _)| *own).is_ok()
    }

    /// How many of its terms the other lacks, unless they are more than this or one of them is telling.
    fn own_terms(&self, other: &Self, most: usize) -> Option<usize> {
        let mut own = self.sorted.iter().filter(|(term, _)| !other.has(*term));
        own.try_fold(0, |count, (_, is_telling)| (!is_telling && count < most).then_some(count + 1))
    }

    fn is_like(&self, other: &Self) -> bool {
        let most = self.terms.len().max(other.terms.len()) / TOLERANCE;
        let Some(ours) = self.own_terms(other, most) else { return false };
        let Some(theirs) = other.own_terms(self, most - ours) else { return false };
        let may_contrast = ours > 0 && theirs > 0 && !(self.echoes_name && other.echoes_name);
        let shared = self.terms.iter().filter(|term| other.has(**term));
        !may_contrast && shared.eq(other.terms.iter().filter(|term| self.has(**term)))
    }
}

/// Words, and in scripts that are written without spaces, pairs of characters.
fn terms(description: &str) -> Vec<String> {
    let is_unspaced = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    let mut text = description.trim().to_lowercase().replace(['的', '了'], "");
    for row in SYNONYMS {
        let opens = |verb: &&str| text.strip_prefix(verb).is_some_and(|rest| !verb.is_ascii() || rest.starts_with(' '));
        if let Some((verb, first)) = row.split(' ').find(opens).zip(row.split(' ').next()) {
            text.replace_range(..verb.len(), first);
        }
    }
    let characters: Vec<_> = text.chars().collect();
    let kind = |c: &char| (is_unspaced(*c), c.is_alphanumeric());
    let mut terms = Vec::new();
    for run in characters.chunk_by(|one, next| kind(one) == kind(next)) {
        match kind(&run[0]) {
            (true, _) => terms.extend(run.windows(run.len().min(2)).map(String::from_iter)),
            (false, true) => terms.push(String::from_iter(run)),
            (false, false) => {}
        }
    }
    terms.retain(|term| !naming::is_among(term, FILLERS));
    terms
}

pub(super) fn on_listed(judge: &mut Judge, tools: &[Arc<Profile>]) {
    let mut tools: Vec<_> = tools.iter().filter(|tool| !tool.wording.terms.is_empty()).collect();
    let mut uses: HashMap<Digest, u32> = HashMap::default();
    tools.iter().flat_map(|tool| &tool.wording.terms).for_each(|term| *uses.entry(*term).or_default() += 1);
    // In order of the rarest terms that they share with any other, descriptions that are alike stand close together.
    tools.sort_by_cached_key(|tool| {
        let counted = tool.wording.terms.iter().map(|term| (uses[term], *term));
        let mut shared: Vec<_> = counted.filter(|(uses, _)| *uses > 1).collect();
        shared.sort_unstable();
        shared
    });
    for (index, tool) in tools.iter().enumerate().skip(1) {
        let neighbours = &tools[index.saturating_sub(NEIGHBOURS)..index];
        match neighbours.iter().find(|other| other.wording.is_like(&tool.wording)) {
            Some(twin) => {
                let pair = format!("{} = {}", (&twin.name).min(&tool.name), (&twin.name).max(&tool.name));
                pass_or_advise(
                    judge,
                    ListKind::Tools,
                    &DISTINCT,
                    &pair,
                    Some("Two tools have nearly the same description."),
                );
            }
            None => judge.pass(&DISTINCT),
        }
    }
}
