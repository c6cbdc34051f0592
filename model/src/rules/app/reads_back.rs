//! What was stored comes back as it was. [`super::presence`] checks that it comes back at all.

use super::{blaming, patience};
use crate::{
    rule::prelude::*,
    rules::Judge,
    things::{
        Exchange, Given, Story, field_of, leaves,
        marked::{self, Passage},
    },
    wire::{self, brief},
};
use serde_json::Value;

/// With one of these, a text says that it is cut short.
const ELLIPSES: [&str; 4] = ["…", "...", "truncated", "more char"];
/// Words by which a tool says that it sets every field, given or not.
const REPLACES: &[&str] = &["replace", "overwrit", "are cleared", "is cleared", "are reset", "is reset"];
/// Words by which it says that it keeps every field that is not given.
const KEEPS: &[&str] = &["kept", "keep", "merge", "unchanged", "partial", "only the"];
const MAX_QUOTED: usize = 80;

pub static READS_BACK: Rule = Rule {
    id: "app/reads-back",
    side: Side::Server,
    levels: &[(Level::App, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#calling-tools"),
    need: Need::Tool("stores text, and one that reads it"),
    summary: "What a tool has stored can be read back: text is not altered, an update leaves other fields alone, and \
              a new thing is in its list and its getter. Trimming, case, Unicode form and escaping do not count.",
    fix: "Store text as data, with no templates, `replace` patterns or lossy encodings. Update only the fields that \
          were given, and refresh each cache on a write.",
};

pub(super) fn on_look(judge: &mut Judge, story: &Story, look: &Exchange) {
    if !look.is_plain() || !look.answer.is_served() {
        return;
    }

    for token in look.answer.tokens.iter().filter(|token| look.shows_token(**token)) {
        let Some(write) = story.origin(*token).filter(|write| write.has_written()) else { continue };
        let Some(thing) = write.owner().and_then(|thing| story.get(thing)) else { continue };
        let Some(given) = write.given.iter().find(|given| given.token == *token) else { continue };

        if write.is_alone && story.is_undisturbed(thing, write, look) {
            check_text(judge, thing, write, given, look);
        }
    }

    let latest_write = story.all().rev().find(|exchange| exchange.has_written());
    if let Some(update) = latest_write.filter(|write| write.is_alone && !write.is_creation)
        && let [thing] = update.about[..]
        && let Some(thing) = story.get(thing)
        && let Some(before) = story.looks_before(update).find(|earlier| earlier.view == look.view)
        && before.shows(thing)
        && look.is_named_for(thing)
        && story.writes_between(before, update).is_empty()
    {
        let change = Change { story, thing, before, update, after: look };
        change.check_other_fields(judge);
        change.check_own_field(judge);
    }
}

fn check_text(judge: &mut Judge, thing: &Exchange, write: &Exchange, given: &Given, look: &Exchange) {
    let Some(Passage::Whole(sent)) = marked::passages(&given.text, given.token).pop() else { return };
    let is_getter = look.is_about(thing) && look.is_named_for(thing);

    // Elsewhere than in its getter or under its own name, a text may be there as a slug or a summary.
    let mut texts = vec![look.answer.text.as_str()];
    if !look.answer.json.is_null() {
        let places = leaves(&look.answer.json).into_iter();
        let places = places.filter(|(pointer, _)| is_getter || field_of(pointer) == given.field());
        texts = places.map(|(_, leaf)| wire::text(leaf)).collect();
    } else if !is_getter {
        return;
    }

    let mut difference = None;
    for passage in texts.into_iter().flat_map(|text| marked::passages(text, given.token)) {
        match passage {
            Passage::Whole(returned) if !returned.starts_with(char::is_whitespace) => {}
            Passage::Whole(returned) => match marked::first_loss(sent, returned) {
                None => return judge.pass(&READS_BACK),
                Some(lost) => difference = Some(format!("as {:?}, without {lost:?}", quote(returned))),
            },
            Passage::Unclosed(rest) if is_getter && rest.starts_with(' ') && !has_ellipsis(rest) => {
                difference.get_or_insert("cut short".into());
            }
            Passage::Unclosed(_) => {}
        }
    }

    if let Some(difference) = difference {
        let (writer, reader, field) = (&write.tool.name, &look.tool.name, given.field());
        let message =
            format!("{writer:?} stored {:?} in `{field}`, and {reader:?} gave it back {difference}.", quote(sent));
        let found = blaming(judge, write, message, [write, look]).facet(format!("{writer} alters"));
        judge.fail(&READS_BACK, found);
    }
}

fn quote(text: &str) -> String {
    wire::clip(text.trim(), MAX_QUOTED)
}

fn has_ellipsis(text: &str) -> bool {
    ELLIPSES.iter().any(|ellipsis| text.contains(ellipsis))
}

/// One write about a thing, between two looks that ask the same.
struct Change<'a> {
    story: &'a Story,
    thing: &'a Exchange,
    before: &'a Exchange,
    update: &'a Exchange,
    after: &'a Exchange,
}

impl<'a> Change<'a> {
    /// The thing's marked texts that the first look showed, each with the write that brought it.
    fn earlier_texts(&self) -> impl Iterator<Item = (&'a Exchange, &'a Given)> {
        let writes = self.story.all().filter(|write| write.has_written() && write.owner() == Some(self.thing.number));
        let texts = writes.flat_map(|write| write.given.iter().map(move |given| (write, given)));
        texts.filter(|(_, given)| self.before.shows_token(given.token))
    }

    /// Whether the update has a value for the field, under its own name or as `new_…`.
    fn gives(&self, field: &str) -> bool {
        let is_field = |step: &str| step == field || step.strip_prefix("new_") == Some(field);
        let has_member = |value: &Value| wire::members(value).any(|(name, _)| is_field(name));
        let arguments = &self.update.arguments;

        has_member(arguments)
            || wire::members(arguments).any(|(_, member)| has_member(member))
            || leaves(arguments).iter().any(|(pointer, _)| pointer.split('/').any(is_field))
    }

    /// Whether the update could have given what the creation had at this place, and has not.
    fn omits(&self, pointer: &str) -> bool {
        let tool = &self.update.tool;
        let steps: Vec<_> = pointer.split('/').skip(1).collect();

        // A list is given whole, and so is an object unless the tool says otherwise.
        let is_merged = tool.mentions(KEEPS) && steps.iter().all(|step| step.parse::<usize>().is_err());
        let is_wrapper = |step: &str| self.thing.kind().any(|noun| noun == step);
        let mut fields = steps.iter().filter(|step| step.parse::<usize>().is_err() && !is_wrapper(step));
        let Some(field) = (if is_merged { fields.next_back() } else { fields.next() }) else { return false };

        (tool.takes(field) || tool.takes(&format!("new_{field}"))) && !self.gives(field)
    }

    fn check_other_fields(&self, judge: &mut Judge) {
        let Self { thing, before, update, after, .. } = *self;
        let is_put = update.tool.mentions(REPLACES) && !update.tool.mentions(KEEPS);
        let is_in_place = after.shows_text_of(update) || update.given.is_empty() && after.is_about(thing);
        if !update.tool.updates() || is_put || !is_in_place {
            return;
        }

        // One new text can take the place of one field, whatever the two are called.
        let lost: Vec<_> = self.earlier_texts().filter(|(_, given)| !after.shows_token(given.token)).collect();
        let is_one_text = matches!(&update.given[..], [only] if only.pointer.matches('/').count() == 1);
        let loses_several =
            lost.iter().any(|(_, given)| given.pointer.split('/').nth(1) != lost[0].1.pointer.split('/').nth(1));
        let loses_too_much = is_one_text && loses_several && update.quoted.is_empty();

        let is_wiped = |given: &Given| self.omits(&given.pointer) || loses_too_much && !self.gives(given.field());
        if let Some((write, given)) = lost.iter().find(|(_, given)| is_wiped(given)) {
            return self.fail_as_wiped(judge, given.field(), "its text is gone", write);
        }

        let shown = if after.is_about(thing) { leaves(&before.answer.json) } else { Vec::new() };
        for (pointer, value) in leaves(&thing.arguments).into_iter().filter(|(pointer, _)| self.omits(pointer)) {
            let field = field_of(&pointer);
            let Some((place, _)) = shown.iter().find(|(at, was)| field_of(at) == field && *was == value) else {
                continue;
            };

            let now = after.answer.json.pointer(place);
            if now != Some(value) {
                let now = now.map_or("missing".into(), brief);
                return self.fail_as_wiped(judge, field, &format!("it was {} and is {now}", brief(value)), thing);
            }
        }
    }

    fn fail_as_wiped(&self, judge: &mut Judge, field: &str, how: &str, source: &Exchange) {
        let name = &self.update.tool.name;
        let message = format!("{name:?} was not given `{field}`, but {how} afterwards in {:?}.", self.after.tool.name);

        let found = blaming(judge, self.update, message, [source, self.before, self.update, self.after]);
        judge.fail(&READS_BACK, found.facet(format!("{name} wipes")));
    }

    /// A view that showed the old text of a field has to come to show the new one.
    fn check_own_field(&self, judge: &mut Judge) {
        let Self { thing, before, update, after, .. } = *self;
        let has_flag = wire::members(&update.arguments).any(|(_, value)| *value == true);
        if !update.tool.updates() && !update.tool.stores() || has_flag || after.shows_text_of(update) {
            return;
        }

        let is_replaced = |old: &Given| {
            let is_in_id = thing.new_id.as_ref().is_some_and(|id| marked::tokens(&id.text).any(|own| own == old.token));
            let is_same_field = |new: &Given| new.field().trim_start_matches("new_") == old.field();
            let is_in_list = old.pointer.split('/').any(|step| step.parse::<usize>().is_ok());
            !is_in_id && !is_in_list && update.given.iter().any(|new| is_same_field(new) && !self.omits(&old.pointer))
        };
        let mut stale = self.earlier_texts().filter(|(_, old)| is_replaced(old) && after.shows_token(old.token));

        if let Some((source, old)) = stale.next()
            && patience::has_run_out(judge, &READS_BACK, update, after)
        {
            let (writer, reader, field) = (&update.tool.name, &after.tool.name, old.field());
            let message = format!("{writer:?} accepted a new `{field}`, but {reader:?} goes on showing the old one.");
            let found = blaming(judge, update, message, [source, before, update, after]);
            let found = found.facet(format!("{writer} is not shown"));

            // A tool that only promises to create may mean to leave what exists alone.
            let only_creates =
                update.tool.mentions(&["create"]) && !update.tool.mentions(&["overwrit", "replace", "update"]);
            judge.fail(&READS_BACK, if only_creates { found.at_most(Level::Advice) } else { found });
        }
    }
}
