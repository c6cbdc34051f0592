//! Subscriptions, and the filters that say what each delivers.

use crate::{Mark, Method, wire};
use compact_str::CompactString;
use serde_json::{Map, Value};
use std::{collections::BTreeSet, time::Duration};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    /// The `list_changed` notifications asked for.
    pub lists: BTreeSet<Method>,
    pub uris: BTreeSet<CompactString>,
    pub tasks: BTreeSet<CompactString>,
}

impl Filter {
    pub const LISTS: [(&str, Method); 3] = [
        ("toolsListChanged", Method::ToolsChanged),
        ("resourcesListChanged", Method::ResourcesChanged),
        ("promptsListChanged", Method::PromptsChanged),
    ];
    pub const URIS: &str = "resourceSubscriptions";
    pub const TASKS: &str = "taskIds";

    pub fn read(filter: &Value) -> Self {
        let texts = |key| wire::items(&filter[key]).iter().filter_map(Value::as_str).map(Into::into).collect();
        Self {
            lists: Self::LISTS.iter().filter(|(key, _)| filter[key] == true).map(|(_, method)| *method).collect(),
            uris: texts(Self::URIS),
            tasks: texts(Self::TASKS),
        }
    }

    pub fn to_value(&self) -> Value {
        let lists = Self::LISTS.iter().filter(|(_, method)| self.lists.contains(method));
        let mut filter: Map<_, _> = lists.map(|(key, _)| ((*key).to_owned(), true.into())).collect();
        for (key, texts) in [(Self::URIS, &self.uris), (Self::TASKS, &self.tasks)] {
            if !texts.is_empty() {
                filter.insert(key.into(), texts.iter().map(CompactString::as_str).collect());
            }
        }
        filter.into()
    }

    /// The kinds of notification that it lets through.
    pub fn methods(&self) -> impl Iterator<Item = Method> {
        let named = [(&self.uris, Method::ResourceUpdated), (&self.tasks, Method::TaskChanged)];
        let named = named.into_iter().filter(|(names, _)| !names.is_empty()).map(|(_, method)| method);
        self.lists.iter().copied().chain(named)
    }

    /// Whether it asks for this notification, about exactly this URI if it has one.
    pub fn names(&self, method: Method, uri: &str) -> bool {
        if method == Method::ResourceUpdated { self.uris.contains(uri) } else { self.lists.contains(&method) }
    }
}

/// Whether an update of one URI can concern the other: it may name a sub-resource, or drop a query or a slash.
pub(crate) fn are_related(one: &str, other: &str) -> bool {
    let stem = |uri: &str| uri.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/').to_lowercase();
    let (one, other) = (stem(one), stem(other));
    // `note://12` is no part of `note://1`.
    let holds = |whole: &str, part: &str| {
        let splits_word =
            |rest: &str| whole.ends_with(char::is_alphanumeric) && rest.starts_with(char::is_alphanumeric);
        part.strip_prefix(whole).is_some_and(|rest| !splits_word(rest))
    };
    holds(&one, &other) || holds(&other, &one)
}

/// One `subscriptions/listen` request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subscription {
    pub mark: Mark,
    pub requested: Filter,
    /// The acknowledged filter, and when it came.
    pub granted: Option<(Filter, Duration)>,
    /// The order of the last message sent by then.
    pub granted_after: u32,
    /// The kinds of notification that it has delivered.
    pub delivered: BTreeSet<Method>,
    /// A notification that another subscription got and this one is owed too.
    pub missed: Option<(Method, Duration, Mark)>,
    /// When either side ended it, and the order of the last message sent by then.
    pub ended: Option<(Duration, u32, Mark)>,
}
