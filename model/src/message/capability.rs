//! What a server or client declares that it can do.

use crate::Revision;
use serde_json::Value;

/// Declares [`Capability`] from rows of a variant and its dotted path.
macro_rules! capabilities {
    ($($variant:ident = $path:literal,)*) => {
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
    Tools = "tools",
    ToolsListChanged = "tools.listChanged",
    Resources = "resources",
    ResourcesListChanged = "resources.listChanged",
    Subscribe = "resources.subscribe",
    Prompts = "prompts",
    PromptsListChanged = "prompts.listChanged",
    Completions = "completions",
    Logging = "logging",
    Extensions = "extensions",
    Roots = "roots",
    RootsListChanged = "roots.listChanged",
    Sampling = "sampling",
    SamplingTools = "sampling.tools",
    SamplingContext = "sampling.context",
    Elicitation = "elicitation",
    ElicitationForm = "elicitation.form",
    ElicitationUrl = "elicitation.url",
    Tasks = "tasks",
    TasksList = "tasks.list",
    TasksCancel = "tasks.cancel",
    TaskCalls = "tasks.requests.tools.call",
    TaskSampling = "tasks.requests.sampling.createMessage",
    TaskElicitation = "tasks.requests.elicitation.create",
    TasksExtension = "extensions.io.modelcontextprotocol/tasks",
    Skills = "extensions.io.modelcontextprotocol/skills",
}

impl Capability {
    /// The keys that lead to the capability in a capabilities object.
    pub fn keys(self) -> impl Iterator<Item = &'static str> {
        // The identifier of an extension is one key, although it has dots.
        let most_keys = if matches!(self, Self::TasksExtension | Self::Skills) { 2 } else { usize::MAX };
        self.path().splitn(most_keys, '.')
    }

    /// The capability that takes this one's place in a revision. In the stateless era, one extension declares all of
    /// tasks.
    pub fn during(self, revision: Revision) -> Self {
        match self {
            Self::Tasks | Self::TasksCancel | Self::TaskCalls if revision.is_modern() => Self::TasksExtension,
            other => other,
        }
    }
}

/// A set of capabilities, with one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Capabilities(u32);

impl Capabilities {
    pub(crate) const ALL: Self = Self(u32::MAX);

    /// Reads a capabilities object. Any value but null and false declares a capability.
    pub fn read(declared: &Value) -> Self {
        let mut capabilities = Self::default();
        for &capability in Capability::ALL {
            let value = capability.keys().try_fold(declared, |value, key| value.get(key));
            if !matches!(value, None | Some(Value::Null | Value::Bool(false))) {
                capabilities = capabilities.with(capability);
            }
        }
        capabilities
    }

    pub fn with(self, capability: Capability) -> Self {
        Self(self.0 | bit(capability))
    }

    pub fn has(self, capability: Capability) -> bool {
        self.0 & bit(capability) != 0
    }

    /// Whether a client takes elicitations in URL mode, or else in form mode.
    pub fn can_elicit(self, by_url: bool) -> bool {
        let takes_urls = self.has(Capability::ElicitationUrl);
        if by_url {
            return takes_urls;
        }
        // A client that names no mode takes forms.
        self.has(Capability::ElicitationForm) || (self.has(Capability::Elicitation) && !takes_urls)
    }
}

fn bit(capability: Capability) -> u32 {
    1 << capability as u32
}
