//! The filter of `subscriptions/listen`, which says what a subscription delivers.

use crate::{Method, wire};
use compact_str::CompactString;
use serde_json::{Map, Value};
use std::collections::BTreeSet;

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
        let mut filter = Map::new();

        for (key, method) in Self::LISTS {
            if self.lists.contains(&method) {
                filter.insert(key.into(), true.into());
            }
        }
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

    /// Whether it lets this kind of notification through.
    pub fn admits(&self, method: Method) -> bool {
        self.methods().any(|admitted| admitted == method)
    }

    /// Whether it asks for this notification, about exactly this URI if it has one.
    pub fn names(&self, method: Method, uri: &str) -> bool {
        if method == Method::ResourceUpdated { self.uris.contains(uri) } else { self.lists.contains(&method) }
    }
}
