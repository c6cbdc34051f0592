//! Finds tools whose descriptions say the same.
//!
//! Sharing most words is not enough: "Create an issue" and "Create a branch" differ in the one word that counts.
//! So the shared words have to be in the same order, and the others few and of no weight.

use super::{Listed, Profile};
use crate::{Digest, naming, rule::prelude::*, rules::Judge};
use foldhash::{HashMap, HashSet};
use std::sync::Arc;

/// Each tool is compared with this many others, which keeps the cost linear.
const NEIGHBOURS: usize = 64;
/// The words that only one of two descriptions has may be one in this many of the longer.
const TOLERANCE: usize = 6;
/// A word of a description echoes a word of the tool's name if they begin with this many of the same characters.
const STEM_LENGTH: usize = 4;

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

pub static DISTINCT: Rule = Rule {
    id: "design/descriptions-distinct",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::ServerThat("describes two tools"),
    summary: "No two tools have the same description, or nearly. The model would pick between them by chance.",
    fix: "Say what sets each apart, or merge them.",
};

pub(super) fn on_listed(judge: &mut Judge, tools: &[Arc<Profile>]) {
    let mut tools: Vec<_> = tools.iter().map(Arc::as_ref).filter(|tool| !tool.wording.terms.is_empty()).collect();
    bring_alike_together(&mut tools);

    for (index, tool) in tools.iter().enumerate().skip(1) {
        let neighbours = &tools[index.saturating_sub(NEIGHBOURS)..index];
        match neighbours.iter().find(|other| other.wording.is_like(&tool.wording)) {
            Some(twin) => {
                let pair = format!("{} = {}", (&twin.name).min(&tool.name), (&twin.name).max(&tool.name));
                Listed::tool(&pair).advise(judge, &DISTINCT, "Two tools have nearly the same description.");
            }
            None => judge.pass(&DISTINCT),
        }
    }
}

/// Sorts tools by the rarest terms that they share with any other, so that alike descriptions stand close together.
fn bring_alike_together(tools: &mut [&Profile]) {
    let mut uses: HashMap<Digest, u32> = HashMap::default();
    for term in tools.iter().flat_map(|tool| &tool.wording.terms) {
        *uses.entry(*term).or_default() += 1;
    }

    tools.sort_by_cached_key(|tool| {
        let counted = tool.wording.terms.iter().map(|term| (uses[term], *term));
        let mut shared: Vec<_> = counted.filter(|(uses, _)| *uses > 1).collect();
        shared.sort_unstable();
        shared
    });
}

/// A description, in the form in which it is compared.
#[derive(Debug, Default)]
pub(super) struct Wording {
    /// Distinct terms, in the order in which they first stand.
    terms: Vec<Digest>,
    /// The same terms, sorted for searching.
    sorted: Vec<Term>,
    /// The description shares a word with its tool's name, so the name shows which of its words count.
    echoes_name: bool,
}

#[derive(Debug)]
struct Term {
    digest: Digest,
    /// It sets the tool apart from one that lacks it: it is in the tool's name, has a number, or negates.
    is_telling: bool,
}

impl Wording {
    pub fn of(name: &str, description: &str) -> Self {
        let stem = |word: &str| word.chars().take(STEM_LENGTH).collect::<String>();
        let name_stems: HashSet<_> = naming::words(name).map(|word| stem(&word)).collect();

        let mut wording = Self::default();
        let mut seen = HashSet::default();
        for term in terms(description) {
            let digest = Digest::of(&term);
            if !seen.insert(digest) {
                continue;
            }
            let is_in_name = name_stems.contains(&stem(&term));
            let is_telling = is_in_name || term.contains(char::is_numeric) || naming::is_among(&term, NEGATIONS);
            wording.terms.push(digest);
            wording.sorted.push(Term { digest, is_telling });
            wording.echoes_name |= is_in_name;
        }

        wording.sorted.sort_unstable_by_key(|term| term.digest);
        wording
    }

    fn has(&self, digest: Digest) -> bool {
        self.sorted.binary_search_by_key(&digest, |term| term.digest).is_ok()
    }

    /// How many of these terms the other wording lacks. `None` if they are more than `most`, or one is telling.
    fn own_terms(&self, other: &Self, most: usize) -> Option<usize> {
        let mut count = 0;
        for term in self.sorted.iter().filter(|term| !other.has(term.digest)) {
            if term.is_telling || count == most {
                return None;
            }
            count += 1;
        }
        Some(count)
    }

    fn is_like(&self, other: &Self) -> bool {
        let most = self.terms.len().max(other.terms.len()) / TOLERANCE;
        let Some(ours) = self.own_terms(other, most) else { return false };
        let Some(theirs) = other.own_terms(self, most - ours) else { return false };

        // Where each has a word of its own, only the names can show that those words do not count.
        let may_contrast = ours > 0 && theirs > 0 && !(self.echoes_name && other.echoes_name);
        let shared = self.terms.iter().filter(|term| other.has(**term));
        !may_contrast && shared.eq(other.terms.iter().filter(|term| self.has(**term)))
    }
}

/// Words, and in scripts that are written without spaces, pairs of characters.
fn terms(description: &str) -> Vec<String> {
    let mut text = description.trim().to_lowercase().replace(['的', '了'], "");
    replace_opening_synonym(&mut text);

    let characters: Vec<_> = text.chars().collect();
    let class = |character: char| (is_unspaced(character), character.is_alphanumeric());
    let mut terms = Vec::new();
    for run in characters.chunk_by(|one, next| class(*one) == class(*next)) {
        if is_unspaced(run[0]) {
            terms.extend(run.windows(run.len().min(2)).map(String::from_iter));
        } else if run[0].is_alphanumeric() {
            terms.push(String::from_iter(run));
        }
    }

    terms.retain(|term| !naming::is_among(term, FILLERS));
    terms
}

fn replace_opening_synonym(text: &mut String) {
    for row in SYNONYMS {
        let opens = |verb: &&str| text.strip_prefix(verb).is_some_and(|rest| !verb.is_ascii() || rest.starts_with(' '));
        if let Some(verb) = row.split(' ').find(opens)
            && let Some(first) = row.split(' ').next()
        {
            text.replace_range(..verb.len(), first);
        }
    }
}

/// Thai, Lao, Japanese and Chinese.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}')
}
