//! Takes the times out of a text, so that two texts can be compared for all else.

/// A number with this many digits is a time since 1970.
const EPOCH_DIGITS: usize = 10;

/// The text without its dates, times of day, and times since 1970.
pub(crate) fn without_times(text: &str) -> String {
    let is_in_time = |character: char| character.is_ascii_digit() || ":.-+TZ".contains(character);
    let mut timeless = String::with_capacity(text.len());
    let mut rest = text;

    while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
        let (before, from_digit) = rest.split_at(start);
        let (run, after) = from_digit.split_at(from_digit.find(|c| !is_in_time(c)).unwrap_or(from_digit.len()));

        timeless += before;
        if !is_time(run) {
            timeless += run;
        }
        rest = after;
    }
    timeless + rest
}

fn is_time(run: &str) -> bool {
    let digits = run.bytes().take_while(u8::is_ascii_digit).count();
    let is_date = digits == 4 && run.matches('-').count() >= 2;
    let is_time_of_day = digits <= 2 && run.matches(':').count() >= 2;

    is_date || is_time_of_day || digits >= EPOCH_DIGITS
}
