//! The things that a server may do with a parameter, and the words that suggest each of them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    File,
    Folder,
    Url,
    Host,
    /// The server may run it as a command or a program.
    Code,
    /// The server may hand it to a database or an interpreter. Just as often it is a search for words.
    Query,
    /// A time zone.
    Zone,
    /// The server may wait this long.
    Time,
    /// The server may do or allocate this much.
    Amount,
    /// A process id, port or signal. The server may send something to it.
    Target,
}

/// The words that suggest one role, separated by spaces.
pub struct Vocabulary {
    pub role: Role,
    /// These count wherever they occur: in a description, or joined to another word, as in `workdir`.
    anywhere: &'static str,
    /// These have other meanings too, so they count only as a whole word of a name.
    in_names: &'static str,
}

pub const VOCABULARIES: [Vocabulary; 10] = [
    Vocabulary { role: Role::File, anywhere: "path file", in_names: "source destination src dest dst output out" },
    Vocabulary {
        role: Role::Folder,
        anywhere: "dir directory directories folder cwd",
        in_names: "root repo workspace",
    },
    Vocabulary { role: Role::Url, anywhere: "url uri href webhook", in_names: "link endpoint website" },
    Vocabulary { role: Role::Host, anywhere: "host", in_names: "domain server address addr ip" },
    Vocabulary {
        role: Role::Code,
        anywhere: "command cmd sql shell script",
        in_names: "args argv statement program executable binary",
    },
    Vocabulary { role: Role::Query, anywhere: "", in_names: "query queries expression expr code eval" },
    Vocabulary { role: Role::Zone, anywhere: "timezone", in_names: "tz zone" },
    Vocabulary {
        role: Role::Time,
        anywhere: "seconds secs millis milliseconds minutes hours duration timeout delay sleep wait interval",
        in_names: "ms sec min mins days ttl period",
    },
    Vocabulary {
        role: Role::Amount,
        anywhere: "count amount quantity size length limit iterations depth bytes",
        in_names: "n num qty max steps times repeat width height retries workers threads replicas",
    },
    Vocabulary { role: Role::Target, anywhere: "pid pgid port", in_names: "signal sig tid process proc" },
];

/// Words that only happen to begin or end like one of the above.
const LOOK_ALIKES: &str = "profile pathway pathology direct direction directive director dirty curl during ghost \
    hostel hostile transcript manuscript subscript superscript scripture account discount country countries county \
    counter counties waiter waitlist rapid stupid vapid lipid report support import export transport passport airport \
    sport portal portfolio portion portrait portable viewport emphasize";

impl Vocabulary {
    /// Whether this word of a name suggests the role.
    pub fn matches_in_name(&self, word: &str) -> bool {
        is_listed(word, self.in_names) || is_compound_of(word, self.anywhere)
    }

    /// Whether this word of a description suggests the role. `filename` counts as `file`.
    pub fn matches_in_prose(&self, word: &str) -> bool {
        is_listed(word.strip_suffix("name").unwrap_or(word), self.anywhere)
    }
}

/// Whether a word can only be about a file or a folder. `filepath` is such a word, and `output` is not.
pub fn is_path_word(word: &str) -> bool {
    let mut of_paths = VOCABULARIES.iter().filter(|vocabulary| matches!(vocabulary.role, Role::File | Role::Folder));
    of_paths.any(|vocabulary| is_compound_of(word, vocabulary.anywhere))
}

/// Whether the word, or its singular, is in a list of words that are separated by spaces.
pub fn is_listed(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word || word.strip_suffix('s') == Some(listed))
}

/// Whether the word begins or ends with a word of the list.
fn is_compound_of(word: &str, list: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word);
    let is_part = |listed: &str| word.starts_with(listed) || word.ends_with(listed) || singular.ends_with(listed);

    list.split_whitespace().any(is_part) && !is_listed(word, LOOK_ALIKES)
}
