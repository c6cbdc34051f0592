//! Tells the text of a runtime's own error from a refusal that an author wrote.

use crate::complaints::mentions;

/// What runtimes say of a mistake in the code, whatever its input was. These count wherever they stand.
const MISTAKES: &[&str] = &[
    // JavaScript.
    "Cannot read propert",
    "Cannot set propert",
    "Cannot destructure property",
    "Cannot convert undefined or null",
    "Cannot use 'in' operator",
    "Assignment to constant variable",
    "Converting circular structure",
    "Do not know how to serialize a BigInt",
    "Maximum call stack size exceeded",
    "Reduce of empty array",
    "Invalid array length",
    "Invalid string length",
    "before initialization",
    "is not a function",
    "is not a constructor",
    "is not iterable",
    // Python.
    "object has no attribute",
    "object is not subscriptable",
    "object is not callable",
    "object does not support item",
    "object cannot be interpreted as",
    "object is not a mapping",
    "' has no len()",
    "cannot unpack non-iterable",
    "values to unpack (expected",
    "unsupported operand type(s)",
    "not supported between instances of",
    "can only concatenate",
    "expected str instance,",
    "list index out of range",
    "tuple index out of range",
    "string index out of range",
    "indices must be integers",
    "pop from empty list",
    "x not in list",
    "unhashable type",
    "is not JSON serializable",
    "required positional argument",
    "got an unexpected keyword argument",
    "cannot access local variable",
    "referenced before assignment",
    "changed size during iteration",
    "maximum recursion depth exceeded",
    "arg is an empty sequence",
    "iterable argument is empty",
    "offset-naive and offset-aware",
    "int too large to convert",
    "must have magnitude <=",
    "unsupported format string passed",
    "not enough arguments for format string",
    "not all arguments converted during",
    "codec can't encode",
    "not 'NoneType'",
    "not NoneType",
    "Incorrect number of bindings",
    "Error binding parameter",
    // Go, Java, C# and Rust.
    "runtime error: ",
    "interface conversion: ",
    "assignment to entry in nil map",
    "NullPointerException",
    "IndexOutOfBoundsException",
    "ClassCastException",
    "Object reference not set to an instance",
    "called `Option::unwrap()`",
    "index out of bounds: the len",
    // An SDK has refused what the tool returned.
    "Output validation error",
    "Invalid structured content for tool",
    "Invalid tools/call result",
    "structured_content must be a dict",
];

/// Errors that an author may pass on to say that the input is wrong. They count only with no words of the author's
/// before them, and not for a tool that mentions one of the words beside them.
const UNCAUGHT: &[(&str, &[&str])] = &[
    ("Expecting value: line", JSON),
    ("Expecting property name enclosed", JSON),
    ("Expecting ',' delimiter", JSON),
    ("Extra data: line", JSON),
    ("Unterminated string", JSON),
    ("Unexpected token", JSON),
    ("Unexpected end of JSON", JSON),
    ("Unexpected non-whitespace character after JSON", JSON),
    ("Expected property name or", JSON),
    ("Expected ',' or", JSON),
    ("Invalid regular expression", PATTERN),
    ("unterminated subpattern", PATTERN),
    ("missing ), unterminated", PATTERN),
    ("unterminated character set", PATTERN),
    ("unbalanced parenthesis", PATTERN),
    ("bad escape", PATTERN),
    ("unrecognized token:", &[]),
    ("near \"", &[]),
    ("fts5: syntax error", &["syntax", "fts"]),
    ("NOT NULL constraint failed", &[]),
    ("URI malformed", &["uri", "url"]),
    ("division by zero", DIVISION),
    ("float division by zero", DIVISION),
    ("integer division or modulo by zero", DIVISION),
    ("date value out of range", &[]),
    ("Replacement index", &["template"]),
];
const JSON: &[&str] = &["json"];
const PATTERN: &[&str] = &["regex", "regular expression", "pattern"];
const DIVISION: &[&str] = &["divi", "calcul", "modul"];

/// Errors of a conversion that was given the caller's text. They do refuse that text, if in poor words.
const CONVERSIONS: &[&str] = &[
    "invalid literal for int()",
    "could not convert string to float",
    "Invalid isoformat string",
    "Invalid time value",
    "badly formed hexadecimal UUID",
];

/// No author raises these to refuse a request.
const ACCIDENTS: &[&str] =
    &["AttributeError", "NameError", "UnboundLocalError", "ZeroDivisionError", "OverflowError", "ReferenceError"];

/// These are mistakes if the language has raised them. An author may raise them too, to refuse a request.
const ACCIDENTS_OF_A_RUNTIME: &[&str] = &["TypeError", "IndexError", "KeyError", "RecursionError"];

/// The cause is outside the server. A page of HTML in place of JSON comes from upstream.
const ELSEWHERE: &[&str] =
    &["econn", "enotfound", "fetch failed", "connection refused", "upstream", "api key", "api_key", "token '<'"];

/// What SDKs and catch-all handlers put before the text of an exception.
const WRAPPERS: &[&str] =
    &["error executing tool", "error calling tool", "error reading resource", "error rendering prompt", "mcp error"];
const BARE_WRAPPERS: &[&str] = &["error", "internal error", "internal server error", "unexpected error"];

#[derive(Debug, PartialEq, Eq)]
pub enum Sign<'a> {
    /// A mistake in the code, shown by these words.
    Mistake(&'a str),
    /// An error that is a mistake unless the tool takes input of the kind that these words name.
    Uncaught {
        words: &'a str,
        unless: &'static [&'static str],
    },
    Conversion(&'a str),
}

impl<'a> Sign<'a> {
    pub fn words(&self) -> &'a str {
        match self {
            Self::Mistake(words) | Self::Uncaught { words, .. } | Self::Conversion(words) => words,
        }
    }
}

/// The text without the words that an SDK has put before it. It is empty if the SDK has withheld the rest.
pub fn unwrapped(text: &str) -> &str {
    let text = text.trim();
    let (head, rest) = text.split_once(": ").unwrap_or((text, ""));
    let head = head.to_lowercase();

    let is_wrapper = WRAPPERS.iter().any(|wrapper| head.starts_with(wrapper)) || BARE_WRAPPERS.contains(&head.as_str());
    if is_wrapper { unwrapped(rest) } else { text }
}

/// What in the [unwrapped] text of a failure shows that a runtime wrote it.
pub fn sign(text: &str) -> Option<Sign<'_>> {
    let (class, message) = split_class(text);
    let unquoted = |words: &&&str| text.find(**words).is_some_and(|start| !is_in_quotation(&text[..start]));

    let sign = if let Some(words) = MISTAKES.iter().find(unquoted) {
        Sign::Mistake(words)
    } else if ACCIDENTS.contains(&class) {
        Sign::Mistake(class)
    } else if is_undefined_name(message) {
        Sign::Mistake("is not defined")
    } else if matches!(class, "" | "KeyError") && is_missing_key(message, class) {
        Sign::Mistake("KeyError")
    } else if let Some((words, unless)) = UNCAUGHT.iter().find(|(words, _)| message.starts_with(words)) {
        Sign::Uncaught { words: if *unless == JSON { "JSON" } else { words }, unless }
    } else {
        Sign::Conversion(CONVERSIONS.iter().find(|words| message.starts_with(**words))?)
    };

    if mentions(text, ELSEWHERE) { None } else { Some(sign) }
}

/// What the class of an exception shows, where the language is known to have raised it on a line of the author's.
pub fn sign_of_class(text: &str) -> Option<Sign<'_>> {
    let (class, message) = split_class(text);
    let is_missing_setting = class == "KeyError" && message.contains('_') && message == message.to_uppercase();

    if is_missing_setting || mentions(text, ELSEWHERE) {
        None
    } else if class == "RangeError" {
        Some(Sign::Conversion(class))
    } else {
        ACCIDENTS_OF_A_RUNTIME.contains(&class).then_some(Sign::Mistake(class))
    }
}

/// Splits `json.JSONDecodeError: Extra data` into the name of the class and the message.
pub fn split_class(text: &str) -> (&str, &str) {
    match text.split_once(": ") {
        Some((head, message)) if !head.contains(' ') && (head.ends_with("rror") || head.ends_with("Exception")) => {
            (head.rsplit('.').next().unwrap_or(head), message)
        }
        _ => ("", text),
    }
}

/// Whether what follows this text is inside quotation marks, as a title that a refusal repeats is.
fn is_in_quotation(before: &str) -> bool {
    let opens = before.matches(" '").count() > before.matches("' ").count() + before.matches("':").count();
    opens || before.matches('"').count() % 2 == 1 || before.matches('“').count() > before.matches('”').count()
}

/// `name 'x' is not defined` in Python, and `x is not defined` in JavaScript. A setting that is not defined is missing.
fn is_undefined_name(message: &str) -> bool {
    let Some(name) = message.strip_suffix(" is not defined") else { return false };
    let name = name.strip_prefix("name ").unwrap_or(name).trim_matches('\'');
    !name.contains(' ') && name.starts_with(|first: char| first.is_ascii_lowercase())
}

/// All that Python says of a missing key is the key. One in capitals is a missing environment variable.
fn is_missing_key(message: &str, class: &str) -> bool {
    match message.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(key) => !key.contains([' ', '\'']) && key != key.to_uppercase(),
        None => !class.is_empty() && (message == "None" || message.parse::<i64>().is_ok()),
    }
}
