//! What a server or client declares that it can do.

use crate::Revision;
use serde_json::Value;

macro_rules! capabilities {
    ($($variant:ident $path:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Capability { $($variant),* }

        impl Capability {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its dotted path in a capabilities object.
            pub fn path(self) -> &'static str {
                match self { $(Self::$variant => $path),* }
            }
        }
    };
}

capabilities! {
    Tools "tools",
    ToolsListChanged "tools.listChanged",
    Resources "resources",
    ResourcesListChanged "resources.listChanged",
    Subscribe "resources.subscribe",
    Prompts "prompts",
    PromptsListChanged "prompts.listChanged",
    Completions "completions",
    Logging "logging",
    Extensions "extensions",
    Roots "roots",
    RootsListChanged "roots.listChanged",
    Sampling "sampling",
    SamplingTools "sampling.tools",
    SamplingContext "sampling.context",
    Elicitation "elicitation",
    ElicitationForm "elicitation.form",
    ElicitationUrl "elicitation.url",
    Tasks "tasks",
    TasksList "tasks.list",
    TasksCancel "tasks.cancel",
    TaskCalls "tasks.requests.tools.call",
    TaskSampling "tasks.requests.sampling.createMessage",
    TaskElicitation "tasks.requests.elicitation.create",
    TasksExtension "extensions.io.modelcontextprotocol/tasks",
}

impl Capability {
    /// The keys that lead to it. The identifier of an extension is one key, dots and all.
    pub fn keys(self) -> impl Iterator<Item = &'static str> {
        self.path().splitn(if self == Self::TasksExtension { 2 } else { usize::MAX }, '.')
    }

    /// What stands for it in a revision: in the stateless era, one extension declares all that there is of tasks.
    pub fn during(self, revision: Revision) -> Self {
        match self {
            Self::Tasks | Self::TasksCancel | Self::TaskCalls if revision.is_modern() => Self::TasksExtension,
            other => other,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Capabilities(u32);

impl Capabilities {
    pub(crate) const ALL: Self = Self(u32::MAX);

    pub fn read(declared: &Value) -> Self {
        let set = Capability::ALL.iter().filter(|capability| {
            let value = capability.keys().try_fold(declared, |value, key| value.get(key));
            !matches!(value, None | Some(Value::Null | Value::Bool(false)))
        });
        set.copied().fold(Self::default(), Self::with)
    }

    pub fn with(self, capability: Capability) -> Self {
        Self(self.0 | 1 << capability as u32)
    }

    /// Whether a client takes elicitations in URL mode, or else in form mode. With no mode named, it takes forms.
    pub fn can_elicit(self, by_url: bool) -> bool {
        let [any, form, url] = [Capability::Elicitation, Capability::ElicitationForm, Capability::ElicitationUrl]
            .map(|mode| self.has(mode));
        if by_url { url } else { form || any && !url }
    }

    pub fn has(self, capability: Capability) -> bool {
        self.0 & 1 << capability as u32 != 0
    }
}
