//! What the name of a tool, resource or prompt says that it does.
//!
//! Each list of words here is one string, with spaces between the words.

const READS: &str = "get list search find describe show read view lookup retrieve count 获取 查看 搜索 读取 列出";
const DESTROYS: &str = "delete remove purge destroy wipe erase truncate drop kill 删除 清空";
const WRITES: &str = "reset clear shutdown restart reboot revoke create update write insert increment toggle send \
    deploy flush logout consume dequeue 重置";
/// These mean a write as the verb of a name, and mean little elsewhere in a name.
const WRITES_AS_VERB: &str =
    "set edit modify rename move save append publish unpublish upload 创建 新建 修改 写入 发送 添加 保存";
/// Whether these write depends on their arguments.
const RUNS: &str = "execute exec";
/// More verbs that end or undo something. They are too often meant in other ways to base advice on.
const ENDS: &str = "rm rmdir del unlink discard evict expire invalidate prune trash archive cancel abort terminate \
    stop close halt disable deactivate suspend ban unsubscribe unregister uninstall detach disconnect revert rollback \
    undo overwrite refund pop take drain";
/// The same for verbs that set something going.
const ACTS: &str = "pay charge buy sell transfer withdraw approve reject confirm submit trigger launch install enable \
    activate grant invite ack acknowledge claim acquire lock unlock rotate regenerate migrate restore";
/// Endings that turn a verb into a word about the action: `deleted`, `cancellation`, `updates`.
const SUFFIXES: &str = "s es d ed led ped ing ling ping r rs er ers or ors ion ions lation ation ations ment ments al \
    ance able ive";
/// Verbs among [`WRITES`] that also destroy.
const EMPTIES: &str = "clear reset flush revoke";
/// With one of these, a name may do more than its first verb says.
const CONJUNCTIONS: &str = "and or then";
/// Words that a description may have before its verb.
const OPENING_WORDS: &str = "this reading it permanently";
/// A verb is recognized with its object glued on only from this length. A shorter one begins too many other words.
const SHORTEST_GLUED_VERB: usize = 4;
const SHORTEST_GLUED_OBJECT: usize = 3;
/// As the last of several words these are nouns: `price_drop`, `weather_update`, `data_set`.
const ALSO_NOUNS: &str = "drop update set edit move deploy upload";
/// With one of these, a name is about an action and does not perform it.
const ABOUT: &str = "preview dry plan status history log logs stats time date last latest check validate help how \
    doc docs documentation guide guides tutorial example examples reference policy instructions template templates \
    schema schemas 已 记录 日志 历史 时间 指南 文档 说明 如何 教程";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Reads,
    Writes,
    Destroys,
}

/// The words of a name in any of the usual cases, in lower case.
pub fn words(name: &str) -> impl Iterator<Item = String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in name.chars() {
        if !character.is_alphabetic() || (character.is_uppercase() && follows_lower_case) {
            spaced.push(' ');
        }
        if character.is_alphabetic() {
            spaced.extend(character.to_lowercase());
        }
        follows_lower_case = character.is_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect::<Vec<_>>().into_iter()
}

/// Whether the word is in the list. Chinese has no spaces between words, so a Chinese entry may be part of the word.
pub fn is_among(word: &str, list: &str) -> bool {
    if word.is_ascii() {
        return list.as_bytes().split(|byte| *byte == b' ').any(|known| known == word.as_bytes());
    }
    list.split(' ').any(|known| !known.is_ascii() && word.contains(known))
}

/// Whether a word of the name is in the list.
pub fn says(name: &str, list: &str) -> bool {
    words(name).any(|word| is_among(&word, list))
}

/// Whether the name is of something that tells about an action, such as `delete_history` or `deploy_status`.
pub(crate) fn is_about(name: &str) -> bool {
    says(name, ABOUT)
}

/// What a name plainly says. `None` where it has no known verb, or can be read both ways.
pub fn intent(name: &str) -> Option<Intent> {
    let mut possible_verbs: Vec<_> = words(name).collect();
    if possible_verbs.len() > 1 {
        possible_verbs.pop_if(|last| is_among(last, ALSO_NOUNS));
    }

    let has_verb = |list| possible_verbs.iter().any(|word| is_among(word, list));
    let destroys = has_verb(DESTROYS);
    let writes = has_verb(WRITES) || has_verb(WRITES_AS_VERB);

    if has_verb(READS) {
        let only_reads = !destroys && !writes && !says(name, CONJUNCTIONS);
        if only_reads { Some(Intent::Reads) } else { None }
    } else if destroys && !is_about(name) {
        Some(Intent::Destroys)
    } else if writes && !is_about(name) {
        Some(Intent::Writes)
    } else {
        None
    }
}

/// Whether a resource's name, or a segment of its URI, is a command that writes.
pub(crate) fn commands_a_write(name: &str) -> bool {
    let begins_with_verb = words(name).next().is_some_and(|first| intent(&first).is_some());
    begins_with_verb && matches!(intent(name), Some(Intent::Writes | Intent::Destroys))
}

/// The segments of a URI or template, and the names and values in its query. Variables are left out.
pub(crate) fn segments(uri: &str) -> impl Iterator<Item = &str> {
    let literals = uri.split('{').map(|part| part.split_once('}').map_or(part, |(_, after)| after));
    literals.flat_map(|literal| literal.split(['/', ':', '?', '&', '='])).filter(|segment| !segment.is_empty())
}

/// Whether the word is one of the verbs, alone or glued to its object: `delete`, `deleteall`, `clearcache`.
fn is_verb_among(word: &str, verbs: &str) -> bool {
    let is_glued = |verb: &str| {
        let Some(rest) = word.strip_prefix(verb) else { return false };
        let is_long_enough = verb.len() >= SHORTEST_GLUED_VERB && rest.len() >= SHORTEST_GLUED_OBJECT;
        rest == "all" || (is_long_enough && !is_among(rest, SUFFIXES))
    };
    is_among(word, verbs) || verbs.split(' ').any(is_glued)
}

/// Whether a name gives any cause to think that its tool removes or ends something.
pub fn may_destroy(name: &str) -> bool {
    words(name).any(|word| [DESTROYS, ENDS, EMPTIES].iter().any(|verbs| is_verb_among(&word, verbs)))
}

/// Whether a name or URI gives any cause to think that reading it writes. It errs on the side of yes.
pub fn may_write(name: &str) -> bool {
    let has_writing_word =
        words(name).any(|word| [DESTROYS, WRITES, RUNS].iter().any(|list| is_verb_among(&word, list)));
    let begins_with_verb = |segment: &str| {
        let is_verb = |first: String| is_verb_among(&first, ENDS) || is_verb_among(&first, ACTS);
        words(segment).next().is_some_and(is_verb) && !is_about(segment)
    };
    has_writing_word || segments(name).any(|segment| commands_a_write(segment) || begins_with_verb(segment))
}

/// Whether a description begins by saying that its subject destroys: "Deletes all notes."
pub fn describes_destruction(description: &str) -> bool {
    let mut from_verb = words(description).skip_while(|word| is_among(word, OPENING_WORDS));
    from_verb.next().is_some_and(|first| may_destroy(&first) || first.strip_suffix('s').is_some_and(may_destroy))
}
