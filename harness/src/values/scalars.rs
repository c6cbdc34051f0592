//! The values that are worth trying for one string or number. The most ordinary comes first, then the boundaries.

use super::{
    roles::{Role, Roles},
    safety::{HOST, MARK, NO_SUCH_NUMBER, SCRATCH},
};
use mcproof_model::{
    naming::{is_among, words},
    wire,
};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use serde_json::{Value, json};

/// No text that mcproof makes up is longer than this.
pub const MAX_TEXT_LENGTH: usize = 2000;
/// The length of the long text for a schema that has no `maxLength`.
const LONG_TEXT_LENGTH: usize = 300;

/// How many quoted values are taken from a description, and the length from which a quotation is not a value.
const MAX_QUOTED: usize = 8;
const QUOTED_LENGTH_LIMIT: usize = 60;

/// How many texts are generated for a pattern.
const PATTERN_SAMPLES: usize = 12;
/// How many extra repetitions the generator makes for `*`, `+` and `{n,}`.
const PATTERN_REPEATS: u32 = 6;
// A pattern that goes beyond one of these gets no texts.
const PATTERN_LENGTH_LIMIT: usize = 2000;
const PATTERN_REPETITION_LIMIT: f64 = 1e15;
const MAX_PATTERN_CAPACITY: usize = 32 * MAX_TEXT_LENGTH;

/// What the schema itself suggests: its default, its examples, and values that its description quotes.
pub fn suggested(schema: &Value) -> Vec<Value> {
    let given = schema.get("default").into_iter().chain(wire::items(&schema["examples"])).chain(schema.get("example"));
    let given = given.filter(|value| !value.is_null()).cloned();

    let description = wire::text(&schema["description"]);
    let quoted = ['\'', '"', '`'].into_iter().flat_map(|quote| description.split(quote).skip(1).step_by(2));
    let is_value = |text: &&str| (1..QUOTED_LENGTH_LIMIT).contains(&text.len()) && text.trim() == *text;

    let mut values: Vec<_> = given.chain(quoted.filter(is_value).take(MAX_QUOTED).map(Value::from)).collect();

    // An ordinary table has one value, so a range of cells has to be of one cell to fit it.
    if let Some(cell) = values.first().and_then(|range| first_cell(range.as_str()?)) {
        values.insert(0, format!("{cell}:{cell}").into());
    }
    values
}

/// `A1`, from a range such as `A1:C10`.
fn first_cell(range: &str) -> Option<&str> {
    let is_cell = |text: &str| {
        let row = text.trim_start_matches(|c: char| c.is_ascii_uppercase());
        row.len() < text.len() && row.parse::<u32>().is_ok()
    };
    range.split_once(':').filter(|(first, last)| is_cell(first) && is_cell(last)).map(|(first, _)| first)
}

pub fn texts(schema: &Value, roles: Roles) -> Vec<Value> {
    let mut texts = texts_in_format(wire::text(&schema["format"])).unwrap_or_else(|| texts_for_roles(schema, roles));
    texts.extend(texts_matching(wire::text(&schema["pattern"])));
    texts.into_iter().map(Value::from).collect()
}

/// Returns `None` for a format that needs no texts of its own.
fn texts_in_format(format: &str) -> Option<Vec<String>> {
    Some(match format {
        "date-time" => owned(&["2024-02-29T12:00:00Z", "1970-01-01T00:00:00Z", "9999-12-31T23:59:59.999+14:00"]),
        "date" => owned(&["2024-02-29", "1970-01-01", "9999-12-31"]),
        "time" => owned(&["12:00:00Z", "23:59:59+14:00"]),
        "duration" => owned(&["PT1S", "PT0S"]),
        "uuid" => owned(&["3f2b8c1e-5d4a-4b6c-9e7f-0a1b2c3d4e5f", "00000000-0000-0000-0000-000000000000"]),
        "email" | "idn-email" => vec![format!("a@{HOST}")],
        // No address is sure to be unreachable.
        "ipv4" | "ipv6" => Vec::new(),
        _ => return None,
    })
}

fn texts_for_roles(schema: &Value, roles: Roles) -> Vec<String> {
    if roles.has(Role::Target) {
        vec![NO_SUCH_NUMBER.to_string()]
    } else if roles.has(Role::Url) {
        urls(schema, roles)
    } else if roles.has(Role::File) && is_about_workbook(schema) {
        in_scratch(&["/folder/sheet.xlsx", "/new.xlsx", "/note.txt"])
    } else if roles.has(Role::Folder) {
        in_scratch(&["", "/folder", "/new", "/note.txt"])
    } else if roles.has(Role::File) {
        in_scratch(&["/note.txt", "", "/new.txt", "/folder/data.json", "/folder", "/missing/世界"])
    } else if roles.has(Role::Host) {
        owned(&[HOST])
    } else if roles.has(Role::Code) {
        owned(&[MARK])
    } else if roles.has(Role::Zone) {
        owned(&["UTC", "Europe/London", "Pacific/Kiritimati", "", "Nowhere"])
    } else {
        let shortest = "a".repeat(length_bound(schema, "minLength").unwrap_or(1));
        let longest = "a".repeat(longest_length(schema));
        owned(&[MARK, "", &shortest, &longest, "héllo 世界 😀", "b", " ", "0", "null", "two words", "12:30"])
    }
}

fn is_about_workbook(schema: &Value) -> bool {
    words(wire::text(&schema["description"])).any(|word| is_among(&word, "excel xlsx workbook spreadsheet"))
}

fn urls(schema: &Value, roles: Roles) -> Vec<String> {
    let mut texts = vec![format!("https://{HOST}/"), format!("file://{SCRATCH}/note.txt")];

    // A parameter that is "the path or URL of the file" is more often read as a path.
    if roles.may_be_path() && schema["format"].is_null() {
        texts.insert(0, format!("{SCRATCH}/note.txt"));
    }
    texts
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}

fn in_scratch(paths: &[&str]) -> Vec<String> {
    paths.iter().map(|path| format!("{SCRATCH}{path}")).collect()
}

fn length_bound(schema: &Value, keyword: &str) -> Option<usize> {
    schema[keyword].as_u64().map(|bound| (bound as usize).min(MAX_TEXT_LENGTH))
}

fn longest_length(schema: &Value) -> usize {
    length_bound(schema, "maxLength").unwrap_or(LONG_TEXT_LENGTH)
}

/// Values that name none of the user's data, for a tool that may destroy data.
pub fn naming_nothing(schema: &Value) -> Vec<Value> {
    let longest = longest_length(schema);
    vec![
        MARK.into(),
        format!("{MARK} héllo 世界 😀").into(),
        format!("{MARK:a<longest$}").into(),
        NO_SUCH_NUMBER.into(),
    ]
}

/// Some texts that match a pattern. They are the same on every run.
fn texts_matching(pattern: &str) -> Vec<String> {
    if pattern.is_empty() || pattern.len() >= PATTERN_LENGTH_LIMIT {
        return Vec::new();
    }

    // The generator takes no anchors, and in JSON Schema these two classes are ASCII.
    let pattern = pattern
        .trim_start_matches('^')
        .trim_end_matches('$')
        .replace("$|^", "|")
        .replace(r"\d", "[0-9]")
        .replace(r"\w", "[a-zA-Z0-9_]");
    if !has_few_repetitions(&pattern) {
        return Vec::new();
    }

    let Ok(generator) = rand_regex::Regex::compile(&pattern, PATTERN_REPEATS) else { return Vec::new() };
    if generator.capacity() > MAX_PATTERN_CAPACITY {
        return Vec::new();
    }

    let samples = SmallRng::seed_from_u64(0).sample_iter::<Result<String, _>, _>(generator);
    samples.take(PATTERN_SAMPLES).flatten().filter(|text| text.len() <= MAX_TEXT_LENGTH).collect()
}

/// The generator multiplies a pattern's repetitions as it compiles, and does not check for overflow. This works out
/// that product as if every repetition were nested in the one before.
fn has_few_repetitions(pattern: &str) -> bool {
    let repeats = f64::from(PATTERN_REPEATS);
    let mut product = (repeats + 1.0).powi(pattern.matches(['*', '+']).count() as i32);

    for before_brace in pattern.split('}') {
        let last_count = before_brace.trim_end_matches(',').rsplit(['{', ',']).next().unwrap_or_default();
        if let Ok(count) = last_count.parse::<f64>() {
            product *= count + repeats;
        }
    }
    product < PATTERN_REPETITION_LIMIT
}

pub fn numbers(schema: &Value, roles: Roles) -> Vec<Value> {
    if roles.has(Role::Target) {
        return vec![NO_SUCH_NUMBER.into()];
    }

    let step = schema["multipleOf"].as_f64().unwrap_or(1.0);
    let bounds = bounds(schema, step);
    let middle = bounds.iter().sum::<f64>() / bounds.len().max(1) as f64;

    // The awkward integers lie just outside 32 bits.
    let is_integer = schema["type"] == "integer";
    let huge = if is_integer { wire::SAFE_INTEGER as f64 } else { 1e200 };
    let awkward = if is_integer { [f64::from(i32::MAX) + 1.0, f64::from(i32::MIN) - 1.0] } else { [0.5, -1e200] };

    let mut numbers = vec![step, huge, 0.0, -step];
    numbers.extend(bounds);
    numbers.extend(awkward);
    numbers.extend([2.0 * step, (middle / step).round() * step, middle]);
    if !is_integer {
        let smallest_positive = 5e-324;
        numbers.extend([smallest_positive, f64::MAX]);
    }
    numbers.into_iter().map(to_json).collect()
}

/// The smallest and largest numbers that the schema allows, as far as it says.
fn bounds(schema: &Value, step: f64) -> Vec<f64> {
    let keywords = [("minimum", 0.0), ("maximum", 0.0), ("exclusiveMinimum", step), ("exclusiveMaximum", -step)];
    keywords.iter().filter_map(|(keyword, inward)| Some(schema[keyword].as_f64()? + inward)).collect()
}

/// A whole number is written without a fraction.
fn to_json(number: f64) -> Value {
    let is_whole = number.fract() == 0.0 && number.abs() <= wire::SAFE_INTEGER as f64;
    if is_whole { json!(number as i64) } else { json!(number) }
}
